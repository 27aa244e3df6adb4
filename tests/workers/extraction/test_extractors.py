"""One contract for the rule and spaCy extractors, and what only spaCy does."""

import importlib.util
import pickle
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import ExtractionError
from mnemolog.projections.semantic import english
from mnemolog.projections.semantic.triples import Triple
from mnemolog.workers.extraction import predicates, vocabulary
from mnemolog.workers.extraction.base import Extraction, Extractor, Mention, Utterance
from mnemolog.workers.extraction.rules import RuleExtractor
from mnemolog.workers.extraction.spacy_extractor import SpacyExtractor

AT = datetime(2023, 5, 24, 15, tzinfo=UTC)  # a Wednesday
RULES = RuleExtractor()
needs_spacy = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ["spacy", "en_core_web_sm"])),
    reason="needs the nlp extra and spaCy's en_core_web_sm",
)


@pytest.fixture(scope="module", params=["rules", pytest.param("spacy", marks=needs_spacy)])
def extractor(request):
    return RULES if request.param == "rules" else SpacyExtractor()


def read(extractor, text, speaker="Eva"):
    return extractor.extract([Utterance(text, speaker, AT)])[0]


def facts(extractor, text):
    found = read(extractor, text).statements
    return "; ".join(f"{s.subject} {'!' * s.negated}{s.predicate} {s.object}" for s in found)


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "Sarah recommended Bawri": "Sarah recommends Bawri",
        "Ana works at Acme": "Ana works_at Acme",
        "Acme uses Postgres": "Acme uses Postgres",
        "Ana lives in Oslo. She speaks Norwegian.": "Ana lives_in Oslo; Ana speaks Norwegian",
        "I moved to Lima": "Eva lives_in Lima",
        "I'm based in Lima these days": "Eva lives_in Lima",
        "i live in lima": "Eva lives_in lima",
        "I've lived in New York for years": "Eva lives_in New York",
        "Tom doesn’t like jazz": "Tom !likes jazz",
        "My sister Ana is a nurse": "Eva has_sister Ana; Ana is_a nurse",
        "My mum loves the opera": "Eva's mother likes opera",
        "I'm allergic to peanuts": "Eva allergic_to peanuts",
        "Dogs are allowed": "Dogs is allowed",
        "Dogs are not allowed": "Dogs !is allowed",
        "Dogs are forbidden": "Dogs !is allowed",
        "I no longer work at Acme": "Eva !works_at Acme",
        "I never eat meat": "Eva !eats meat",
        "I like tea, jazz and chess": "Eva likes tea; Eva likes jazz; Eva likes chess",
        "I like jazz, Tom!": "Eva likes jazz",
        "I like Tom and Ana likes jazz": "Eva likes Tom; Ana likes jazz",
        "I live in Oslo but work at Acme": "Eva lives_in Oslo; Eva works_at Acme",
        "The user prefers dark mode": "user likes dark mode",
        "Remember that Ana lives in Oslo": "Ana lives_in Oslo",
        "I enjoy listening to jazz": "Eva likes jazz",
        "I love action and horror films": "Eva likes horror films",
        "I use Python 3 at work": "Eva uses Python 3",
        "I am 34 years old": "Eva age 34",
        "My name is Evita": "Eva name Evita",
        "I have a dog named Rex": "Eva has dog; Eva has_dog Rex",
        "Dr. Lee works at Acme. Do you?": "Dr. Lee works_at Acme",
    }.items(),
)
def test_plain_sentences(extractor, text, expected):
    assert facts(extractor, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *(
            "I like jazz",
            "I really love jazz!",
            "I enjoy jazz a lot",
            "I adore jazz",
            "I prefer jazz to rock",
        ),
        *("I'm a big fan of jazz", "I am into jazz", "Jazz is my favourite", "My favorite music is jazz"),
        *("I've always loved jazz", "I'm a jazz fan"),
    ],
)
def test_rewordings_give_one_triple(extractor, text):
    assert facts(extractor, text).lower() == "eva likes jazz"


@pytest.mark.parametrize("verb", ["hate", "dislike", "can't stand", "don't like", "am not a fan of"])
def test_opposites_give_that_triple_negated(extractor, verb):
    assert facts(extractor, f"I {verb} jazz.") == "Eva !likes jazz"


@pytest.mark.parametrize(
    "text",
    [
        *("Does Ana live in Oslo", "Ana lives in Oslo?", "If I get the job, I live in Oslo"),
        *("I wish I lived in Oslo", "I would love a dog", "I'm moving to Lima", "I will move to Lima"),
        *("I work at Acme from next month", "Tom, use Postgres", "Move to Lima", "I almost bought a car"),
        *("Tom said that Ana lives in Oslo", "Ana lives in Oslo, Tom says", "Ana likes tea, I hope"),
        *('He wrote: "Hi. I live in Oslo. Bye."', "```\nAna lives in Oslo\n```", "I doubt Tom likes jazz"),
        *("When I was young, I moved to Oslo", "My favourite is not jazz"),
        *("We can play chess", "I love caring for them", "I have a great time doing nothing"),
        *("I used to live in Oslo", "I lived in Oslo", "Ana worked at Acme", "I was a nurse"),
        *("I don't hate jazz", "I don't drink coffee at night", "I live in a small flat", "I love it"),
        *("Sounds like a plan", "Cities like Oslo", "Nobody likes jazz", "Ana wohnt in Oslo", "我住在北京。"),
    ],
)
def test_no_fact_is_taken_from(extractor, text):
    assert facts(extractor, text) == ""


def test_a_dated_change_holds_from_its_day(extractor):
    (moved,) = read(extractor, "Yesterday I moved to Lima", speaker=None).statements
    assert (moved.subject, moved.single_valued) == ("user", True)
    assert moved.valid_from == datetime(2023, 5, 23, tzinfo=UTC)
    assert read(extractor, "Today I moved to Lima").statements[0].valid_from is None


@pytest.mark.parametrize("text", ["I like tea", "I don't live in Oslo"])
def test_many_valued_and_denied_facts_end_no_others(text):
    assert not read(RULES, text).statements[0].single_valued


@pytest.mark.parametrize(
    ("text", "days"),
    {
        "yesterday I moved": "2023-05-23",
        "the day after tomorrow": "2023-05-26",
        "two weeks ago": "2023-05-10",
        "last Wednesday": "2023-05-17",
        "we met on Friday": "2023-05-19",
        "see you on Friday": "2023-05-26",
        "last month and in 2019": "2023-04-24 2019-01-01",
        "It opened on 3 June": "2022-06-03",
        "due March 1st, 2025 or 2025-04-02": "2025-03-01 2025-04-02",
        "all 3 may fail on 30 February, 9999 years ago": "",
    }.items(),
)
def test_dates(text, days):
    assert [day.isoformat() for day in read(RULES, text).dates] == [
        f"{d}T00:00:00+00:00" for d in days.split()
    ]


def test_aliases_and_types(extractor):
    found = read(extractor, "Robert, also known as Bob, lives in Oslo. Call me Evie.").concepts
    expected = (
        Mention("Robert", "person", ("Bob",)),
        Mention("Oslo", "place"),
        Mention("Eva", "person", ("Evie",)),
    )
    assert set(found) == set(expected)


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("I think that Tom likes jazz", False),
        ("Tom likes jazz, I believe.", False),
        ("I don't think Tom likes jazz", True),
    ],
)
def test_an_opinion_is_a_belief_and_no_fact(extractor, text, negated):
    found = read(extractor, text)
    (belief,) = found.beliefs
    assert found.statements == ()
    assert belief.claim.endswith("Tom likes jazz")
    assert (belief.statement.predicate, belief.statement.negated) == ("likes", negated)


@pytest.mark.parametrize(
    ("wording", "expected"),
    {
        "loves": ("likes", False),
        "is a fan of": ("likes", False),
        "can't stand": ("likes", True),
        "does_not_like": ("likes", True),
        "Moved To": ("lives_in", False),
        "no longer works at": ("works_at", True),
        "lived in": ("lived_in", False),
        "tunes": ("tunes", False),
    }.items(),
)
def test_canonical(wording, expected):
    assert vocabulary.canonical(wording) == expected


def test_a_copy_gives_the_same_alone_and_in_a_batch(extractor):
    batch = [Utterance(text, None, AT) for text in ("Ana lives in Oslo", "She likes tea")]
    copy = pickle.loads(pickle.dumps(extractor))
    assert isinstance(copy, Extractor)
    assert copy.extract(batch) == [extractor.extract([utterance])[0] for utterance in batch]


@pytest.mark.parametrize("unit", ["a", ".", '"', "a-", " ", "I like a b of ", "A and ", "'", "“"])
def test_a_long_repetitive_text_gives_nothing(unit):
    assert read(RULES, unit * (200_000 // len(unit))) == Extraction()


WORDS = sorted(english.FUNCTION_WORDS | predicates.VERB_WORDS | set(english.MONTHS))
PIECES = [
    "I",
    "my",
    "Ana",
    "is",
    "'s",
    "jazz",
    "sister",
    "think",
    "3",
    "²",
    ",",
    ".",
    '"',
    '" "',
    "\x1c",
    "and",
]
PROSE = st.lists(st.sampled_from(WORDS) | st.sampled_from(PIECES) | st.text(max_size=2), max_size=12)
OPENINGS = st.sampled_from(["", "I ", "I like ", "I am ", "Ana has ", "My name is ", "I think ", "call me "])
TEXTS = st.text() | st.builds(lambda opening, words: opening + " ".join(words), OPENINGS, PROSE)


@settings(max_examples=300)
@given(TEXTS, st.none() | st.text(max_size=3), st.datetimes(timezones=st.just(UTC)))
@example('I like "A\ud800"', " ", AT)
@example("My sister likes tea", "x" * checks.MAX_NAME_CHARS, AT)
def test_any_input_gives_only_valid_triples(extractor, text, speaker, at):
    (found,) = extractor.extract([Utterance(text, speaker, at)])
    for statement in [*found.statements, *(b.statement for b in found.beliefs if b.statement)]:
        assert Triple(statement.subject, statement.predicate, statement.object, statement.confidence).key
        assert vocabulary.canonical(statement.predicate) == (statement.predicate, False)
    for concept in found.concepts:
        assert all(checks.label(name, "name") for name in (concept.name, *concept.aliases))


@needs_spacy
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tom repaired a bicycle.", "Tom repaired bicycle"),
        ("Tom, who lives in Oslo, called.", "Tom lives_in Oslo"),
    ],
)
def test_the_parse_finds_what_the_rules_miss(text, expected):
    assert (facts(RULES, text), facts(SpacyExtractor(), text)) == ("", expected)


@needs_spacy
def test_a_missing_model_names_its_install_command():
    with pytest.raises(ExtractionError, match="python -m spacy download no_such_model"):
        SpacyExtractor("no_such_model").load()


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(ExtractionError, match=r'pip install "\.\[nlp\]"'):
        SpacyExtractor("never_loaded").load()
