"""What a new statement does to an earlier one, with the real encoder's idea of nearness."""

import pytest

from mnemolog.eventlog import events
from mnemolog.projections.semantic.candidates import Case
from mnemolog.workers.consolidation.consolidator import Consolidator, Hearing
from mnemolog.workers.encoding import encoders
from mnemolog.workers.extraction.reader.reader import ModelReader


def statement(words):
    """From "subject > predicate/attribute: object (change)". The subject is Ana unless it is given."""
    subject, _, words = words.rpartition(" > ")
    head, _, rest = words.partition(": ")
    predicate, _, attribute = head.partition("/")
    value, _, change = rest.removesuffix(")").partition(" (")
    attribute = attribute or predicate.removeprefix("not_")
    return events.Learned(
        subject or "Ana", predicate, value, 0, False, 0.8, attribute=attribute, change=change or None
    )


@pytest.fixture(scope="module")
def judge():
    consolidator = Consolidator(ModelReader(encoders.of_store("minilm").model))
    consolidator.load()

    def verdicts(own, earlier, text="", speaker="Ana"):
        said = [*own, *earlier]
        (found,) = consolidator.judge(
            [Hearing(Case([], list(map(statement, said)), len(own)), text, speaker)]
        )
        return [(str(one.relation), said[one.old]) for one in found]

    return verdicts


@pytest.mark.parametrize(
    ("old", "new", "relation"),
    [
        ("likes: dog", "likes: dogs", "same"),
        ("likes: green tea", "likes: drinking green tea", "same"),
        ("likes: green tea", "likes: black tea", None),
        ("uses: C++", "uses: C#", None),
        ("works_at: Stripe", "not_works_at: Stripe (ended)", "contradicts"),
        ("works_at: Stripe", "not_works_at: job (ended-any)", "ends"),
        ("is_a/job: barista", "not_works_at: job (ended-any)", "ends"),
        ("likes: coffee", "not_drinks: coffee (ended)", "ends"),
        ("likes: coffee", "not_likes: instant coffee", None),
        ("drinks: instant coffee", "not_likes: coffee", "contradicts"),
        ("choir_time/when: Tuesdays", "not_member_of: choir (ended)", "ends"),
        ("choir_time/when: Tuesdays", "choir_time/when: Thursdays", "replaces"),
        ("choir_time/when: Tuesdays", "choir_time/when: 7pm", None),
        ("choir_time/when: Tuesdays", "not_gym_time/when: Tuesdays (ended)", None),
        ("allergic_to: nuts", "allergic_to: penicillin (new)", None),
        ("drives: Skoda", "drives: Honda", "replaces"),
        ("drives: Skoda", "drives: Honda (also)", None),
        ("is_a/job: nurse", "is_a/job: ward manager (new)", "replaces"),
        ("is_a/diet: vegan", "is_a/job: ward manager (new)", None),
        ("has_dentist/has: Dr Roy", "has_dentist/has: Dr Okafor", "replaces"),
        ("has_sister/has: Priya", "has_sister/has: Meena (new)", None),
        ("has_rent/has: 900", "has_rent/has: 1050", "replaces"),
        ("lives_at: Mill Lane", "lives_in: Derry (new)", "replaces"),
        ("visited: Lisbon", "not_lives_in: Lisbon (ended)", None),
        ("not_does: rowing (ended)", "member_of: rowing club", "contradicts"),
    ],
)
def test_a_pair(judge, old, new, relation):
    assert judge([new], [old]) == ([] if relation is None else [(relation, old)])


@pytest.mark.parametrize(
    ("old", "new", "text", "ends"),
    [
        ("takes: omeprazole", "not_takes: tablets (ended)", "I'm off the tablets", True),
        ("takes: ramipril", "takes: amlodipine (new)", "The GP switched me to amlodipine", True),
        ("has_boyfriend/has: Sam", "has_husband/has: Sam (new)", "Sam is my husband now", True),
        ("has_manager/has: Tom", "works_at: Brill (new)", "First week at Brill", True),
        ("takes: ramipril", "takes: amlodipine", "I take amlodipine with breakfast", False),
        ("does: yoga", "not_does: running (ended)", "I've given up running", False),
        ("uses: Python", "uses: Postgres", "We keep it all in Postgres", False),
        ("has_dog/has: Rex", "not_has: cat (ended-any)", "Our cat died", False),
    ],
)
def test_a_pair_that_is_left_to_the_networks(judge, old, new, text, ends):
    assert [how in ("replaces", "ends") for how, _ in judge([new], [old], text)] == [True] * ends


@pytest.mark.parametrize(
    ("text", "speaker", "ends"),
    [
        ("Imogen has left us, she's a pilot now.", "Ana", True),
        ("Imogen used to be a pilot, so she books all our flights", "Ana", False),
        ("Imogen has left us, she's a pilot now.", "Joel", False),
    ],
)
def test_news_of_someone_can_end_their_role_in_the_speakers_life(judge, text, speaker, ends):
    old = "has_assistant/has: Imogen"
    assert judge(["Imogen > is_a/job: pilot"], [old], text, speaker) == [("outdates", old)] * ends


def test_speaking_to_someone_ends_nothing_of_theirs(judge):
    own, old = ["Joel > not_does: tennis (ended)"], ["Mira > plays: tennis"]
    assert ("outdates", old[0]) not in judge(own, old, "Mira, I've given up tennis.", "Joel")


def test_another_number_is_not_the_same_statement(judge):
    assert ("same", "has: 2 cats") not in judge(["has: 3 cats"], ["has: 2 cats"])


def test_a_turn_that_names_the_old_value_leaves_nothing_to_guess(judge):
    found = judge(
        ["not_takes: ramipril (ended)", "takes: amlodipine (new)"], ["takes: metformin", "takes: ramipril"]
    )
    assert ("contradicts", "takes: ramipril") in found
    assert all(old != "takes: metformin" for _, old in found)


def test_a_value_that_the_turn_repeats_is_not_replaced(judge):
    assert judge(["gym_time/when: Mondays", "gym_time/when: Fridays"], ["gym_time/when: Mondays"]) == []
