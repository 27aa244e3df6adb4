"""People who share a label and give their names in other words than "My name is"."""

import pytest

from mnemolog import UnlearnTarget

ANAS = ["My name is Ana Ruiz.", "I like tea."]


def going(db, name, **keywords):
    plan = db.plan_unlearn(UnlearnTarget.concept(name), **keywords)
    return [change.excerpt for change in plan.changes if change.kind == "episode"]


def say(db, turns, **keywords):
    db.observe_many([{"text": turn, "speaker": "user", **keywords} for turn in turns])


@pytest.mark.parametrize("session", ["first", "second"])
@pytest.mark.parametrize(
    ("opening", "name"),
    [
        ("I'm Bo Chen.", "Bo Chen"),
        ("Hi, I am Bo Chen and I need help.", "Bo Chen"),
        ("Hello! I\u2019m Émile de la Tour, a new client.", "Émile de la Tour"),
        ("Good morning, this is Dara O'Shea calling.", "Dara O'Shea"),
    ],
)
def test_each_of_two_customers_loses_only_their_own_turns(db, opening, name, session):
    say(db, ANAS, session="first")
    say(db, [opening, "I like rum."], session=session)
    assert going(db, "Ana Ruiz") == ANAS
    assert going(db, name) == [opening, "I like rum."]


@pytest.mark.parametrize(
    "turn",
    [
        "I'm South African.",
        "I'm Irish.",
        "I'm Bo Chen's sister.",
        "This is Bo Chen.",
        "Hi, this is Bo Chen, my boss.",
        'He said "I\'m Bo Chen."',
        "I'm Ana Ruiz, as I said.",
    ],
)
def test_what_introduces_no_one_else_stays_the_speakers(db, turn):
    say(db, [*ANAS, turn, "I like rum."])
    assert going(db, "Ana Ruiz") == [*ANAS, turn, "I like rum."]
    assert "I like rum." not in going(db, "Bo Chen")


@pytest.mark.parametrize("opening", ["I'm Bo Chen.", "I\u2019m Bo Chen."])
def test_an_introduction_is_found_among_many_scopes(open_local, opening):
    office = open_local(partitions=1)
    for number in range(70):
        say(office.scope(f"other-{number}"), ["It broke."])
    say(office, [opening, "I like rum."])
    assert going(office, "Bo Chen", scopes="all") == [opening, "I like rum."]


def test_other_spellings_of_the_name_are_listed_as_left(db):
    ids = db.observe_many(["Jose Nunez called.", "Ticket by JoséNúñez", "josenunez@example.org", "Fog."])
    plan = db.plan_unlearn(UnlearnTarget.concept("José Núñez"))
    assert (plan.episodes_removed, [change.id for change in plan.left]) == (0, ids[:3])


def test_a_short_form_is_listed_until_it_is_defined(db):
    greeting = db.observe("Hey Mel! Good to see you!", speaker="Caroline")
    db.observe("I painted a lake.", speaker="Melanie")
    db.observe("Send me a melon.", speaker="Caroline")
    assert [change.id for change in db.plan_unlearn(UnlearnTarget.concept("Melanie")).left] == [greeting]
    db.define_concept("Melanie", aliases=["Mel"])
    assert going(db, "Melanie") == ["Hey Mel! Good to see you!", "I painted a lake."]


def test_a_name_is_found_across_emphasis_and_a_quoted_line(db):
    turns = ["**Ana** Ruiz called.", "> Thanks, Ana\r\n> Ruiz"]
    db.observe_many(turns)
    assert going(db, "Ana Ruiz") == turns
