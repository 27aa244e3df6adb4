"""Erasing a person takes what is theirs: labels, false aliases, namesakes, and the spellings of a name."""

import pytest
from answers import DAWN, DUSK

from mnemolog import InvalidInputError, UnlearnTarget
from mnemolog.workers.extraction.base import Extraction, Mention

ANA = UnlearnTarget.concept("Ana Ruiz")


def texts(db):
    return [episode.text for episode in db.between(DAWN, DUSK)]


def say(db, speaker, *turns, **keywords):
    return [db.observe(turn, speaker=speaker, **keywords) for turn in turns]


class Credulous:
    """Takes whatever follows "call me" for an alias, as the logs of older stores may show."""

    name = "credulous"

    def extract(self, utterances):
        found = [(one.speaker, one.text.partition("Call me ")[2].rstrip(".")) for one in utterances]
        return [Extraction((Mention(who, "person", (alias,)),) if alias else ()) for who, alias in found]


@pytest.mark.parametrize("label", ["user", "Customer", "agent_7", "Speaker 1", "Patient", "Anrufer", "q"])
def test_a_label_takes_its_bearers_turns_in_one_scope_and_is_not_searched_for(open_local, label):
    office = open_local()
    a, b, c = (office.scope(name) for name in "abc")
    notice = f"Reset the {label} password first."
    say(a, label, "My name is Ana Ruiz.", "I live in Oslo.", "It broke again.")
    say(a, "helper", notice)
    a.learn(label, "plan", "gold")
    say(b, label, "My name is Bo Chen.", "I live in Lima.")
    say(c, label, "Where is the parcel?", notice)
    before = b.state_digest(), c.state_digest()
    office.purge(office.unlearn(ANA, "asked", scopes="all").audit_id)
    assert (texts(a), a.query_knowledge(label)) == ([notice], [])
    assert (b.state_digest(), c.state_digest()) == before


def test_without_a_speaker_only_what_is_in_the_first_person_goes(db):
    db.observe_many(["My name is Ana Ruiz.", "I feel ill.", "Reset the user password first.", "Fog today."])
    db.unlearn(ANA, "asked")
    assert texts(db) == ["Reset the user password first.", "Fog today."]


@pytest.mark.parametrize("label", ["customer", "Anrufer"])
def test_a_label_that_was_defined_as_an_alias_is_still_a_label(open_local, label):
    a, b = (open_local().scope(name) for name in "ab")
    a.define_concept("Ana Ruiz", aliases=[label])
    for scope in (a, b):
        say(scope, label, "It broke.")
        say(scope, "helper", f"Each {label} gets a refund.")
    a.unlearn(ANA, "asked", scopes="all")
    assert (texts(a), len(texts(b))) == ([f"Each {label} gets a refund."], 2)


@pytest.mark.parametrize("label", ["user", "Anrufer"])
@pytest.mark.parametrize("by", ["label", "id"])
def test_a_label_or_its_id_means_one_scopes_person(open_local, label, by):
    office = open_local()
    a, b = office.scope("a"), office.scope("b")
    say(a, label, "My name is Ana Ruiz.", "It broke.")
    say(a, "helper", "Ana Ruiz rang.", f"Reset the {label} password.")
    say(b, label, "My name is Bo Chen.")
    target = UnlearnTarget.concept(label if by == "label" else a.get_concept("Ana Ruiz").id)
    with pytest.raises(InvalidInputError, match="label in 2 scopes"):
        office.unlearn(target, "asked", scopes="all")
    a.unlearn(target, "asked", scopes="all" if by == "id" else None)
    assert (texts(a), texts(b)) == ([f"Reset the {label} password."], ["My name is Bo Chen."])


def test_a_label_that_two_people_share_is_split_by_session_and_introduction(db):
    say(db, "user", "Hello.", "My name is Ana Ruiz.", "It broke.", session="1")
    say(db, "user", "My name is Bo Chen.", "Call me Bobo.", "I live in Lima.", session="1")
    say(db, "user", "Me again.", "My name is Ana.", session="2")
    say(db, "user", "Who am I?", session="3")
    left = ["My name is Bo Chen.", "Call me Bobo.", "I live in Lima.", "Who am I?"]
    assert [near.excerpt for near in db.plan_unlearn(ANA).left] == left
    with pytest.raises(InvalidInputError, match="several people"):
        db.unlearn(UnlearnTarget.concept("user"), "asked")
    db.unlearn(ANA, "asked")
    assert (texts(db), "Lima" in [fact.object for fact in db.query_knowledge("user")]) == (left, True)


@pytest.mark.parametrize("defined", [False, True])
def test_a_first_name_is_hers_only_where_it_was_given_to_her(open_local, defined):
    a, b = (open_local().scope(name) for name in "ab")
    for scope, name in ((a, "Ana Ruiz"), (b, "Ana Silva")):
        if defined:
            scope.define_concept(name, aliases=["Ana"])
        else:
            say(scope, "Ana", f"My name is {name}.")
        say(scope, "helper", "Ana wants a refund.")
    before = b.state_digest()
    a.unlearn(ANA, "asked", scopes="all")
    assert (texts(a), b.state_digest()) == ([], before)


def test_aliases_do_not_chain_from_one_person_to_another(open_local):
    a, b, c = (open_local().scope(name) for name in "abc")
    a.define_concept("Ana Ruiz", aliases=["Nita"])
    a.observe_many(
        ["Ana Ruiz, also known as Red, rang.", "Bo Chen, also known as Red, rang.", "Bo Chen paid."]
    )
    say(b, "caller", "My name is Ana Ruiz.", "It broke.")
    c.observe("Red paint is in stock.")
    a.unlearn(UnlearnTarget.concept("Nita"), "asked", scopes="all")
    assert (texts(a), texts(b), texts(c)) == (["Bo Chen paid."], [], ["Red paint is in stock."])


def test_a_teams_alias_holds_for_its_members_and_a_members_label_not_for_the_team(open_local):
    member, stranger = (open_local().scope(name) for name in "ab")
    member.join_team("crew")
    team = member.team("crew")
    team.observe("Ana Ruiz, also known as Nita, rang.")
    say(team, "user", "The rota is out.")
    say(member, "user", "My name is Ana Ruiz.")
    for scope in (member, stranger):
        say(scope, "helper", "Nita is ill.")
    member.unlearn(ANA, "asked", scopes="all")
    assert (texts(member), texts(team), texts(stranger)) == ([], ["The rota is out."], ["Nita is ill."])


FALSE = ["Noon", "March", "Christmas Eve", "ASAP", "Tues", "EOD", "Mondays", "Crazy", "First Thing"]


@pytest.mark.parametrize("word", [*FALSE, "Pacific time", "Ana's way"])
def test_the_rules_make_no_alias_of_a_time_or_a_manner(db, word):
    say(
        db,
        "Marta",
        f"Call me {word}.",
        f"I go by {word}.",
        "I am Tired.",
        "My name is Misspelled.",
        "I like tea.",
    )
    assert db.get_concept("Marta").aliases == []


@pytest.mark.parametrize("word", [*FALSE, "Mardi Gras", "Diwali"])
def test_a_false_alias_that_a_store_already_holds_is_not_followed(open_local, word):
    db = open_local(extractor=Credulous())
    say(db, "Marta", f"Call me {word}.")
    say(db, "Otto", f"We close at {word}.")
    db.flush()
    assert db.get_concept("Marta").aliases == [word]
    target = UnlearnTarget.concept("Marta")
    (near,) = db.plan_unlearn(target).left
    assert near.why == f"{word.lower()!r} is in its text, but too little shows that it is an alias"
    db.unlearn(target, "asked")
    assert texts(db) == [f"We close at {word}."]


def test_erasing_a_false_alias_leaves_its_speaker(open_local):
    db = open_local(extractor=Credulous())
    say(db, "Marta", "Call me Christmas.", "It broke.")
    db.flush()
    db.unlearn(UnlearnTarget.concept("Christmas"), "asked")
    assert texts(db) == ["It broke."]


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        ("Call me Robbie.", "Robbie rang."),
        ("My friends call me Bob.", "Bob rang."),
        ("Call me Bob.", "Hi Bob!"),
    ],
)
def test_a_nickname_that_is_borne_out_is_followed(db, said, reply):
    say(db, "Robert", said)
    say(db, "Otto", reply)
    db.unlearn(UnlearnTarget.concept("Robert"), "asked")
    assert texts(db) == []


def test_a_groups_name_is_not_its_speakers(db):
    say(db, "Marta", "Our name is Acme.")
    say(db, "Otto", "Acme is hiring.")
    db.unlearn(UnlearnTarget.concept("Marta"), "asked")
    assert texts(db) == ["Acme is hiring."]


def test_a_plan_lists_other_scopes_uses_of_an_account_label(open_local):
    a, b = (open_local().scope(name) for name in "ab")
    say(a, "cust_8841", "My name is Ana Ruiz.")
    quoted = b.observe("refund cust_8841")
    assert [(near.scope, near.id) for near in a.plan_unlearn(ANA, scopes="all").left] == [("b", quoted)]


def test_a_plan_says_which_name_matched_in_which_field(db):
    db.define_concept("Ana Ruiz", aliases=["Nita"])
    _, turn = say(db, "user", "My name is Ana Ruiz.", "It broke.")
    expected = {
        turn: "its speaker is 'user', which stands for the concept in this scope",
        db.observe("ANA RUIZ rang"): "the name 'ana ruiz' is in its text",
        db.observe("a call", metadata={"from": ["Nita"]}): "the alias 'nita' is in its metadata",
        db.observe("a note", source="ana.ruiz@example.org"): "the name 'ana ruiz' is in its source",
        db.learn("Otto", "knows", "Nita"): "the alias 'nita' is in its object",
        db.set_goal("ring Nita"): "the alias 'nita' is in its text",
    }
    near = say(db, "helper", "Reset the user password.", "Mr Ruiz rang.")
    plan = db.plan_unlearn(ANA)
    assert {change.id: change.why for change in plan.changes if change.id in expected} == expected
    assert [(one.id, one.action) for one in plan.left] == [(one, "leave") for one in near]


@pytest.mark.parametrize(
    "spellings",
    [
        ("Dara O’Shea", "Dara O'Shea", "dara oʼshea", "Dara O´Shea"),
        ("Jean‑Luc Roy", "Jean-Luc Roy", "Jean‐Luc\u00a0Roy"),
        ("Mar\u00adta Kos", "Marta Kos", "Marta\u200e Kos"),
        ("İpek Işık", "ipek IŞIK"),
    ],
)
def test_a_name_is_stored_asked_for_and_erased_in_any_spelling(db, spellings):
    for asked in spellings:
        db.observe(f"{spellings[0]} lives in Cork.")
        db.learn(spellings[-1], "age", 40)
        assert {fact.object for fact in db.query_knowledge(asked)} == {"Cork", 40}
        db.unlearn(UnlearnTarget.concept(asked), "asked")
        assert (texts(db), db.concepts()) == ([], [])
