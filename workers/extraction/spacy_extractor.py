"""The rules, and beyond them what spaCy's dependency parse and named entities show."""

import bisect
import functools
import importlib
from collections.abc import Iterator, Sequence
from typing import Any

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import ExtractionError
from mnemolog.projections.semantic import english
from mnemolog.workers.extraction import clauses, predicates, reading, vocabulary
from mnemolog.workers.extraction.base import Extraction, Statement, Utterance
from mnemolog.workers.extraction.findings import Findings
from mnemolog.workers.extraction.predicates import Claim, Verb
from mnemolog.workers.extraction.reading import Passage

_CONFIDENCE = 0.8
_ENTITY_TYPES = {
    **dict.fromkeys(("GPE", "LOC", "FAC"), "place"),
    **dict.fromkeys(("PRODUCT", "WORK_OF_ART"), "thing"),
    "PERSON": "person",
    "ORG": "organisation",
    "EVENT": "event",
}
# Verbs of attitude and light verbs, whose object alone makes no fact.
_EMPTY_VERBS = english.words(
    """be have do get go make take give keep put let need want hope wish try plan mean appreciate thank feel
    find see hear say tell ask think know consider decide miss bring show help seem look sound bet agree
    understand remember forget realize realise catch hit face spend set turn leave"""
)
_STATE_VERBS = frozenset(wording.split()[0] for wording in vocabulary.STATES)


class SpacyExtractor:
    """Finds what `RuleExtractor` finds, and also facts with other verbs or a distant subject.

    `model` is the name of an installed English pipeline, or its folder.
    """

    name = "spacy"

    def __init__(self, model: str = "en_core_web_sm") -> None:
        self._model = checks.label(model, "model")

    def load(self) -> None:
        _pipeline(self._model)

    def extract(self, utterances: Sequence[Utterance], /) -> list[Extraction]:
        parser_for = functools.partial(_TreeParser, _pipeline(self._model))
        return [reading.read(utterance, _CONFIDENCE, parser_for) for utterance in utterances]


@functools.cache
def _pipeline(model: str) -> Any:
    try:
        spacy = importlib.import_module("spacy")
    except ImportError as error:
        raise ExtractionError(
            'The spaCy extractor needs spaCy. In Mnemolog\'s source folder, run: pip install ".[nlp]"'
        ) from error
    try:
        pipeline = spacy.load(model)
    except OSError as error:
        raise ExtractionError(
            f"spaCy's model {model!r} is not installed. Run: python -m spacy download {model}"
        ) from error
    if pipeline.lang != "en" or not pipeline.has_pipe("parser"):
        raise ExtractionError(f"spaCy's model {model!r} has no dependency parser for English")
    return pipeline


class _TreeParser:
    def __init__(self, pipeline: Any, findings: Findings) -> None:
        self._pipeline = pipeline
        self._findings = findings
        self._rules = clauses.ClauseParser(findings)

    def __call__(self, passage: Passage) -> list[Statement]:
        found = self._rules(passage)
        # One sentence a call: in a batch, rounding could depend on the other sentences.
        tree = self._pipeline(" ".join(passage.said.tokens))
        starts = [0]
        for token in passage.said.tokens:
            starts.append(starts[-1] + len(token) + 1)
        places = [bisect.bisect_right(starts, token.idx) - 1 for token in tree]
        for entity in tree.ents:
            name = passage.reader.name(places[entity.start])
            is_name = name and name.text == entity.text and name.text.lower() not in english.NOT_NAMES
            if is_name and entity.label_ in _ENTITY_TYPES:
                self._findings.mention(entity.text, _ENTITY_TYPES[entity.label_])
        for token in tree:
            for statement in self._statements(passage, places, token):
                if not any(statement.object == known.object for known in found):
                    found.append(statement)
        return found

    def _statements(self, passage: Passage, places: list[int], token: Any) -> Iterator[Statement]:
        reader, place = passage.reader, places[token.i]
        if place >= passage.asserted or reader.tokens[place] != token.text:
            return
        verb = _verb(token, place)
        actor = _actor(token) if verb else None
        subject = None if actor is None else _subject(passage, places, actor)
        if verb is None or subject is None:
            return
        claims = predicates.claims(reader, verb) or _open_claims(passage, token, verb, subject)
        claims = [claim for claim in claims if clauses.fits(reader, subject, verb, claim)]
        end = max((claim.end for claim in claims), default=verb.end)
        start = min(place, places[token.left_edge.i])
        yield from self._rules.statements(passage, subject, claims, start, end)


def _verb(token: Any, place: int) -> Verb | None:
    """A verb that the sentence itself asserts, as opposed to one under "want to" or "when"."""
    if token.pos_ not in ("VERB", "AUX") or any(c.dep_ in ("mark", "auxpass") for c in token.children):
        return None
    helpers = [child.lemma_.lower() for child in token.children if child.dep_ == "aux"]
    if token.dep_ == "conj":
        # The first verb's "will" or "not" may cover this one too.
        is_covered = any(child.dep_ in ("aux", "neg", "xcomp") for child in token.head.children)
        if token.head.dep_ != "ROOT" or (is_covered and _child(token, "nsubj") is None):
            return None
    elif token.dep_ != "ROOT" and not (token.dep_ == "relcl" and token.head.pos_ == "PROPN"):
        return None
    adverbs = {child.lower_ for child in token.children if child.dep_ in ("advmod", "neg")}
    if not adverbs <= english.ADVERBS | english.NEGATORS:  # "almost", "hardly", "when"
        return None
    tense = {
        ("VBD",): "past",
        ("VBP",): "present",
        ("VBZ",): "present",
        ("VBN", "have"): "perfect",
    }.get((token.tag_, *helpers))
    if tense is None or not adverbs.isdisjoint(english.NEGATORS):
        return None
    return Verb(token.lemma_.lower(), tense, False, place + 1)


def _child(token: Any, relation: str) -> Any:
    return next((child for child in token.children if child.dep_ == relation), None)


def _actor(verb: Any) -> Any:
    actor = _child(verb, "nsubj")
    if verb.dep_ == "relcl":
        return verb.head if actor is not None and actor.lower_ in ("who", "which") else None
    return _child(verb.head, "nsubj") if actor is None and verb.dep_ == "conj" else actor


def _subject(passage: Passage, places: list[int], actor: Any) -> clauses.Subject | None:
    reader, start = passage.reader, places[actor.left_edge.i]
    if actor.lower_ == "we":
        return clauses.Subject((reader.speaker,), start + 1, "we")
    subject = clauses.party(reader, start)
    name = reader.name(start) if actor.pos_ == "PROPN" else None
    if subject and subject.kind == "thing" and name and name.end == places[actor.i] + 1:
        return clauses.Subject((name.text,), name.end, "name")  # the rules took its verb for a noun
    if subject is None or subject.end <= places[actor.i]:
        return None
    return None if subject.kind == "name" and actor.pos_ != "PROPN" and not subject.implied else subject


def _open_claims(passage: Passage, token: Any, verb: Verb, subject: clauses.Subject) -> list[Claim]:
    """A verb outside the vocabulary is its own predicate: "Ana repaired a bicycle"."""
    target = _child(token, "dobj")
    if target is None or target.left_edge.i != token.i + 1 or target.pos_ not in ("NOUN", "PROPN"):
        return []
    if verb.lemma in _EMPTY_VERBS or verb.lemma in _STATE_VERBS or not verb.lemma.isalpha():
        return []
    if any(child.dep_ in ("prt", "oprd", "xcomp", "ccomp", "dative") for child in token.children):
        return []
    if verb.tense == "present" and subject.kind == "we":
        return []
    is_event = verb.tense != "present"
    predicate = token.lower_ if is_event else english.inflect(verb.lemma, "third")
    found = predicates.objects(passage.reader, predicate, verb.end, False)
    return [claim._replace(is_event=is_event) for claim in found]
