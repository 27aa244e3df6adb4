"""What the rules take as the speaker's own, and which statements end earlier ones."""

from datetime import UTC, datetime

import pytest

from mnemolog.workers.extraction.base import Utterance
from mnemolog.workers.extraction.rules import RuleExtractor


def read(text):
    return RuleExtractor().extract([Utterance(text, "Mira", datetime(2024, 3, 10, tzinfo=UTC))])[0]


@pytest.mark.parametrize(
    "frame",
    [
        *("Translate into French: {}", "Joel: {}", "joel: hi! {}", "**Joel:** {}", "[10:32] Joel: {}"),
        *("Translate this note: {}", "Fix this email:\n\nHi Tom,\n\n{}", "From: Joel\nTo: me\n\n{}"),
        *("> Hi. {}", 'He wrote "Hi.\n{}\nBye"', "Proofread 'Hi. {}'", "Fix «Hi. {}»", '"""\n{}\n"""'),
    ],
)
def test_words_that_are_passed_on_give_nothing(frame):
    found = read(frame.format("I live in Derry. I think Tom likes jazz. Call me Jo."))
    assert (found.statements, found.beliefs) == ((), ())
    assert not any(concept.aliases for concept in found.concepts)


@pytest.mark.parametrize(
    "lead",
    [
        *("Mira: ", "Quick update: ", "FYI: ", "P.S.: ", "city: Oslo\n", "> I live in Derry.\n"),
        *(
            "Joel: I live in Derry.\nMira: ",
            "Translate: I live in Derry.\n\n",
            "I need two things: a and b. ",
        ),
    ],
)
def test_the_speaker_goes_on_after(lead):
    assert [statement.object for statement in read(f"{lead}I live in Cork.").statements] == ["Cork"]


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "I work at McDonald's.": "works_at McDonald's",
        "I study at King's College": "studies_at King's College",
        "I work at Tom's shop": "",
        "I'm Maya.": "name Maya",
        "I'm Italian.": "",
        "I'm Tom's sister": "",
        "I quit Stripe": "not works_at Stripe",
        "I left Oslo": "",
        "I've given up coffee": "not drinks coffee",
        "I gave up eating meat": "not eats meat",
    }.items(),
)
def test_names_and_endings(text, expected):
    found = read(text).statements
    assert "; ".join(f"{'not ' * s.negated}{s.predicate} {s.object}" for s in found) == expected


@pytest.mark.parametrize(
    ("then", "holding"),
    {
        "I also work at Brill on weekends.": "Brill Halden Tom",
        "On Sundays, I work at Brill.": "Brill Halden Tom",
        "I work at Brill, too.": "Brill Halden Tom",
        "I'm working at Starbucks today.": "Halden Tom",
        "I started working at Brill today.": "Brill Tom",
        "I work at Brill nowadays.": "Brill Tom",
        "My manager is Alice now.": "Alice Halden",
        "Alice is my manager now.": "Alice Halden",
        "My old manager is Alice.": "Halden Tom",
        "My manager is Italian.": "Halden Tom",
    }.items(),
)
def test_what_a_later_statement_ends(db, clock, then, holding):
    db.observe("I work at Halden. My manager is Tom.")
    clock.advance(days=1)
    db.observe(then)
    assert sorted(fact.object for fact in db.query_knowledge("user")) == holding.split()
