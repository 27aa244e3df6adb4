"""The trained reader, with its checker."""

from datetime import UTC, datetime

import pytest

from mnemolog import Memory, UnlearnTarget
from mnemolog.workers.encoding import encoders
from mnemolog.workers.extraction.base import Turn, Utterance
from mnemolog.workers.extraction.reader.checker import FACTS_AT_ONCE, STATES, worded
from mnemolog.workers.extraction.reader.reader import ModelReader


@pytest.fixture(scope="module")
def reader():
    return ModelReader(encoders.of_store("minilm").model)


def facts(reader, text):
    (found,) = reader.read([Turn(Utterance(text, "Ana", datetime(2025, 1, 1, tzinfo=UTC)))])
    return {(one.subject, one.predicate, one.object) for one in found.statements}


def test_a_role_keeps_its_hyphens(reader):
    found = facts(reader, "My father-in-law Walt has Parkinson's and lives alone in Pueblo.")
    assert ("Ana", "has_father_in_law", "Walt") in found


@pytest.mark.parametrize(
    "text",
    [
        "Mein Bruder heißt Jonas und wohnt in Bremen.",
        "Ich habe keine Katze.",
        "Mi hermana se llama Inés y vive en Málaga.",
        "Mon frère habite à Lyon.",
        "Jag bor inte i Malmö.",
    ],
)
def test_another_language_gives_no_facts(reader, text):
    assert facts(reader, text) == set()


@pytest.mark.parametrize("text", ["I live in Bor", "I live in Köln, und ich liebe es, but it rains"])
def test_a_foreign_name_or_phrase_leaves_a_turn_english(reader, text):
    assert "lives_in" in {predicate for _, predicate, _ in facts(reader, text)}


def test_facts_are_worded_from_the_speakers_point_of_view():
    assert worded("Ana", "works_at", "Brill", True, "ana") == "me not works at : Brill"
    assert worded("Ana's sister", "age", 9, False, "Ana") == "my sister age : 9"
    assert worded("Joel's sister", "age", 9, False, "Ana") == "Joel's sister age : 9"


def test_the_checker_reads_the_part_of_a_long_turn_that_has_the_object(reader):
    checks = reader.checker_of("The weather has been dull all week. " * 30 + "I drive a Skoda.")
    stated, unsaid = checks.logits(STATES, ["me drives : Skoda", "me lives in : Skoda"], "skoda")
    assert stated > 0 > unsaid


@pytest.mark.parametrize("text", ["", "```\ncode\n```", "\u200b"])
def test_the_checker_answers_for_each_fact_even_of_a_turn_without_words(reader, text):
    asked = [f"me likes : thing {number}" for number in range(FACTS_AT_ONCE + 1)]
    assert len(reader.checker_of(text).logits(STATES, asked, "thing")) == len(asked)


def test_an_ending_is_not_put_down_to_other_news_in_its_turn(tmp_path):
    with Memory.open(tmp_path) as db:
        db.observe("My assistant Imogen does the invoices.", session="1")
        db.observe("I love jazz. Imogen quit, she's a pilot now.", session="2")
        db.flush()
        (ended,) = db.query_knowledge("user", predicate="has_assistant", history=True)
        assert ended.superseded_by in [one.id for one in db.query_knowledge("Imogen")]


def test_a_turn_about_someone_else_ends_a_fact_until_it_is_unlearned(tmp_path):
    with Memory.open(tmp_path) as db:
        db.observe("My assistant Imogen does the invoices.", session="1")
        left = db.observe("Imogen has left us, she's a pilot now.", session="2")
        db.flush()
        assert db.query_knowledge("user", predicate="has_assistant") == []
        db.unlearn(UnlearnTarget.episode(left), "mistake")
        db.flush()
        assert [one.object for one in db.query_knowledge("user", predicate="has_assistant")] == ["Imogen"]


def test_a_guess_that_the_rules_cannot_parse_is_no_fact_and_moves_with_later_talk(tmp_path):
    with Memory.open(tmp_path) as db:
        db.observe("I think my assistant is Imogen", session="1")
        db.flush()
        (guess,) = db.what_do_i_believe()
        assert (guess.predicate, db.query_knowledge("user")) == ("has_assistant", [])
        db.observe("My assistant Imogen booked it.", session="2")
        db.flush()
        assert db.what_do_i_believe()[0].confidence > guess.confidence


@pytest.mark.parametrize(
    "text", ["How do you say I live in Bath in German?", "what's the French for I have two cats"]
)
def test_a_phrase_that_is_only_asked_about_states_nothing(reader, text):
    assert facts(reader, text) == set()
    assert ("Ana", "works_at", "Brill") in facts(reader, f"{text}\nI work at Brill.")


def test_a_change_holds_from_the_day_that_its_clause_names(reader):
    said = "yesterday was my first day at Brill, and I've played the oboe for years"
    (found,) = reader.read([Turn(Utterance(said, "Ana", datetime(2025, 3, 10, 9, tzinfo=UTC)))])
    starts = {one.object: one.valid_from for one in found.statements}
    assert starts == {"Brill": datetime(2025, 3, 9, tzinfo=UTC), "oboe": None}
