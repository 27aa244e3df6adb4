"""From the network's spans to statements, in the vocabulary that all extractors share."""

import functools
import math
import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from mnemolog.projections.search.terms import telling_terms
from mnemolog.projections.semantic import english, names, roles
from mnemolog.projections.semantic.triples import Value, in_words, name_key, predicate_key
from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder
from mnemolog.workers.extraction import dates, languages, quoting, sentences, vocabulary
from mnemolog.workers.extraction.base import Change, Extraction, Reading, Statement, Turn
from mnemolog.workers.extraction.clauses import FOR_NOW
from mnemolog.workers.extraction.findings import Findings
from mnemolog.workers.extraction.reader import answering, base_model, checker, labels, network
from mnemolog.workers.extraction.reader.checker import Checker, TurnChecker
from mnemolog.workers.extraction.reader.network import Network, Span
from mnemolog.workers.extraction.reader.windows import MAX_CHARS, windows
from mnemolog.workers.extraction.rules import RuleExtractor

_CONFIDENCE = 0.85  # at most, and so below that of the rules
_SURE_IF_SHORT, _SURE_IF_LONG, _SURE_IF_DATED, _SURE_TO_REPLACE = 0.2, 0.7, 0.75, 0.3
_SHORT_WORDS, _LONG_WORDS = 20, 32
_SURE_IF_UNASKED = 0.5  # to take back what an earlier turn said, without naming it
_SMALL_TALK_WORDS = 12  # what a turn to another person counts for beyond its length
_MAY_BE_FOR_NOW = 0.03  # is enough, in a turn that says "today" or "this week"
_NEW_SHARE = 0.2  # a change that is missed leaves a wrong fact standing
_LABEL_WEIGHT = 0.5  # a fact under a neighbouring label is often still true
_MAX_OBJECT_WORDS = 6
_PREDICATES = {
    "job": "is_a",
    "diet": "is_a",
    "marital": "is",
    "condition": "has_condition",
    "reading": "reads",
    "watching": "watches",
    "goal": "works_toward",
}
_PLACES = english.words("lives_in lives_at comes_from works_at studies_at")  # which fill no role
_NAMES = english.words("name goes_by")
_NO_OBJECTS = english.FUNCTION_WORDS | english.words("one ones thing things stuff something everything")
_FIRST_PERSON = english.words("i my we")
_QUOTATION = re.compile(r'["“][^"“”]*["”]')
# A phrase that is only asked about, up to the end of its clause.
_AS_A_PHRASE = re.compile(
    r"\b(?:how (?:(?:do|would|can) (?:you|i|we)|to) (?:say|spell)|(?:correct|right|wrong) to (?:say|write)"
    r"|what(?:['’]?s| is) (?:the )?\w+(?:ish|ese|ian|man|ean|nch|tch|bic|eek) for),? (?:i|my|we)\b[^.,?!\n]*",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[.!?;,]\s|\n|\s(?:and|but|so|because|after|before|when)\s")
_loading = threading.Lock()


class ModelReader:
    """Reads what people say, and not what an assistant or a tool does."""

    name = "reader"

    def __init__(self, encoder: OnnxEncoder) -> None:
        self.encoder = encoder

    def load(self) -> tuple[Any, Network, Checker]:
        with _loading:
            loaded = self.encoder.load()
            return loaded.tokenizer, *_networks(loaded.files.model)

    def checker_of(self, text: str) -> TurnChecker:
        tokenizer, _, second = self.load()
        return TurnChecker(second, tokenizer, text)

    def wants(self, speaker: str | None) -> bool:
        return not roles.is_program(speaker)

    def read(self, turns: Sequence[Turn], /) -> list[Extraction]:
        return [self._read(turn) for turn in turns]

    def _read(self, turn: Turn) -> Extraction:
        tokenizer, first, _ = self.load()
        said = turn.utterance
        context = [(one.speaker == said.speaker, one.text) for one in turn.context]
        spans, vectors = list[Span](), list[bytes]()
        for window in windows(tokenizer, said.text, context):
            spans += first.spans(window, words := first.words(window))
            vectors.append(answering.vectors_of(words[window.own :]).tobytes())
        if languages.is_foreign(said.text):
            spans = []
        found = extraction_of(turn, spans, self.checker_of(said.text))
        return Reading(found.concepts, found.statements, found.beliefs, found.dates, b"".join(vectors))


def extraction_of(turn: Turn, spans: list[Span], checks: TurnChecker | None) -> Extraction:
    places = {span.object for span in spans if span.label in _PLACES and span.sureness_of_rest > 0.5}
    in_roles = [span for span in spans if span.label == labels.ROLE and span.object not in places]
    named = {span.object for span in in_roles if vocabulary.relation(span.key.lower()) in roles.PEOPLE}
    statements = _Statements(turn, checks)
    for span in in_roles:
        statements.add(span)
    for span in spans:  # the "Ana" of "my sister Ana" is nobody else's name
        if span.label == "goes_by" and not names.can_be_nickname(name_key(span.object)):
            continue
        if span.label != labels.ROLE and not (span.label in _NAMES and span.object in named):
            statements.add(span)
    return statements.findings.extraction()


@functools.cache
def _networks(model: Any) -> tuple[Network, Checker]:
    """One copy serves every store in the process. The checker's update goes on top of the reader's."""
    tensors = base_model.tensors(model)
    return Network(tensors, network.WEIGHTS), Checker(tensors, checker.WEIGHTS)


class _Statements:
    def __init__(self, turn: Turn, checks: TurnChecker | None) -> None:
        self._checks = checks
        self.findings = Findings(turn.utterance, _CONFIDENCE)
        self._turn = turn
        self._length = len(turn.utterance.text[:MAX_CHARS].split()) + _SMALL_TALK_WORDS * bool(self._listener)
        self._replaced: set[tuple[str, str]] = set()

    @functools.cached_property
    def _listener(self) -> str | None:
        """The other person in the talk, if it is with a person."""
        others = [one.speaker for one in self._turn.context if one.speaker != self._turn.utterance.speaker]
        return others[-1] if others and not roles.is_program(others[-1]) else None

    @functools.cached_property
    def _by_rules(self) -> Extraction:
        return RuleExtractor().extract([self._turn.utterance])[0]

    @functools.cached_property
    def _voices(self) -> tuple[str, str]:
        """The speaker's own words, and those of others that they pass on."""
        text, own, passed_on = self._turn.utterance.text[:MAX_CHARS], [], []
        quoted = [found for found in _QUOTATION.findall(text) if english.FIRST_PERSON.search(found)]
        quoted += _AS_A_PHRASE.findall(text)
        for quotation in quoted:
            text = text.replace(quotation, "")
        for said, length in quoting.own_lengths(sentences.split(text), self.findings.speaker):
            own += said.words[:length]
            passed_on += said.words[length:]
        if _FIRST_PERSON.isdisjoint(passed_on):  # "Allergies: nuts" is only a form
            own, passed_on = own + passed_on, []
        return " ".join(own), " ".join([*passed_on, *quoted]).lower()

    def _is_passed_on(self, span: Span) -> bool:
        own, passed_on = self._voices
        return (word := span.object.lower().split()[-1]) in passed_on and word not in own

    def _was_asked_about(self, span: Span) -> bool:
        """Whether its object is in another speaker's turn just before. What was said earlier is not news."""
        asked = (one for one in self._turn.context[-1:] if one.speaker != self._turn.utterance.speaker)
        return any(span.object in " ".join(one.text.split()) for one in asked)

    def add(self, span: Span) -> None:
        for_now = span.statuses["temp"] > _MAY_BE_FOR_NOW and FOR_NOW.search(self._voices[0])
        if for_now or self._is_passed_on(span):
            return
        holds, denies = (sum(span.statuses[one] for one in side) for side in (labels.HOLDING, labels.DENYING))
        group = labels.HOLDING if holds > denies else labels.DENYING
        status, sureness = max(sorted(group), key=span.statuses.__getitem__), max(holds, denies)
        if status == "asserted" and span.statuses["new"] > _NEW_SHARE * holds:
            status = "new"
        if span.statuses["think"] > sureness:
            status, sureness = "think", span.statuses["think"]
        subject, value, negated = self._subject(span), _value(span), status in labels.DENYING
        unasked = span.in_context and not self._was_asked_about(span)
        if unasked and not negated:
            return
        sureness *= span.sureness * span.sureness_of_rest**_LABEL_WEIGHT
        least = max(_least_sureness(span, self._length), _SURE_IF_UNASKED * unasked)
        if sureness < least or subject is None or value is None or (negated and span.label in labels.DEEDS):
            return
        if (predicate := predicate_of(span.label, span.key)) is None or name_key(subject) == name_key(
            str(value)
        ):
            return
        since = self._day_of(span) if status == "new" or span.label in labels.DEEDS else None
        statement = self.findings.statement(subject, predicate, value, negated, since)
        if span.label in labels.LABELS[: -len(labels.KEYED)]:  # "prefers" is not to become "likes"
            statement = replace(statement, predicate=predicate)
        beliefs = self._by_rules.beliefs
        if hedged := next((one for one in beliefs if span.object in one.claim), None):
            if hedged.statement is None:  # without a triple, no later evidence could move it
                self.findings.believe(hedged.claim, statement)
            return
        if status == "think":
            if not beliefs:
                self.findings.believe(in_words(subject, statement.predicate, value), statement)
            return
        if (sureness := self._checked(span, statement, sureness)) < least:
            return
        statement = self._as_the_rules_word_it(statement)
        slot = name_key(subject), statement.predicate
        sure = status == "new" or (status == "asserted" and sureness > _SURE_TO_REPLACE)
        ends_others = statement.single_valued and sure and slot not in self._replaced
        if ends_others:
            self._replaced.add(slot)
        self.findings.state(
            replace(
                statement,
                confidence=round(_CONFIDENCE * sureness, 2),
                single_valued=ends_others,
                attribute=span.label.rstrip(":"),
                change=Change(status) if status in list(Change) else None,
            )
        )
        if not negated and isinstance(value, str):
            self._link(span, subject, value)

    @functools.cached_property
    def _clauses(self) -> list[str]:
        return _CLAUSE_END.split(self._turn.utterance.text[:MAX_CHARS])

    def _day_of(self, span: Span) -> datetime | None:
        """The one day that is named in the clause of its object."""
        clause = next((one for one in self._clauses if span.object in one), "")
        found = dates.find(sentences.sentence(clause).words, self.findings.at)
        return found[0].day if len(found) == 1 else None

    def _checked(self, span: Span, statement: Statement, sureness: float) -> float:
        """Lowered by the checker's doubt. Its assent adds nothing: it shares the reader's mistakes."""
        # It sees no context, on which a short turn may lean.
        text, named = self._turn.utterance.text, span.subject_kind in ("named", "my:")
        alone = not span.in_context and (not named or span.subject in text)
        if self._checks is None or self._length <= _SHORT_WORDS or not alone:
            return sureness
        subject = "you" if span.subject_kind == "you" else statement.subject
        fact = checker.worded(
            subject, statement.predicate, statement.object, statement.negated, self.findings.speaker
        )
        (logit,) = self._checks.logits(checker.STATES, [fact], span.object)
        borne_out = sureness * math.exp(min(logit, 0))
        return borne_out / (borne_out + 1 - sureness)

    def _subject(self, span: Span) -> str | None:
        speaker = self.findings.speaker
        if span.subject_kind == "you":
            return self._listener
        if span.subject_kind in ("me", "?"):
            return speaker if span.subject_kind == "me" else None
        if not _is_phrase(span.subject):
            return None
        role = vocabulary.relation(span.subject.lower())
        is_role = role in roles.PEOPLE or (span.subject_kind == "my:" and span.subject.islower())
        return f"{speaker}'s {role}" if is_role else span.subject

    def _as_the_rules_word_it(self, statement: Statement) -> Statement:
        """So that a fact which both find is one fact, with the rules' date."""
        words = set(telling_terms(str(statement.object)))
        for other in self._by_rules.statements:
            theirs = set(telling_terms(str(other.object)))
            if (
                (other.subject, other.negated) == (statement.subject, statement.negated)
                and (words <= theirs or theirs <= words)
                and (roles.of_predicate(other.predicate) is None)
                == (roles.of_predicate(statement.predicate) is None)
            ):
                return other
        return statement

    def _link(self, span: Span, subject: str, name: str) -> None:
        """Say that "my sister" and "Priya", or the speaker and the name they give, are one."""
        if not names.can_be_name(name_key(name)):
            return
        role = vocabulary.relation(span.key.lower())
        if span.label == labels.ROLE and role in roles.LINKED:
            self.findings.mention(name, "other" if role in roles.PETS else "person", f"{subject}'s {role}")
        elif span.label in _NAMES and "'s " in subject:
            self.findings.mention(name, "person", subject)
        elif span.label in _NAMES and names.can_be_nickname(name_key(name)):  # not "call me ASAP"
            self.findings.mention(subject, "person", name)


def _least_sureness(span: Span, words: int) -> float:
    if span.label == "when:" and not set(span.object.lower().split()).isdisjoint(english.MONTHS):
        return _SURE_IF_DATED  # most dates in talk are of nothing lasting
    # A long turn is full of incidental detail, as is small talk, so a doubtful span is less often a fact.
    return float(np.interp(words, (_SHORT_WORDS, _LONG_WORDS), (_SURE_IF_SHORT, _SURE_IF_LONG)))


def _is_phrase(text: str) -> bool:
    return any(map(str.isalnum, text)) and not _NO_OBJECTS.issuperset(text.lower().split())


def _value(span: Span) -> Value | None:
    words = span.object.strip(" ,;:!?\"'“”‘’(-").split()
    while len(words) > 1 and words[0] in ("a", "an", "the", "my", "our"):
        del words[0]
    while words and words[-1].lower() in ("and", "or", "the", "a", "of", "in", "at", "for", "to", "with"):
        del words[-1]
    text = " ".join(words)
    if len(words) > _MAX_OBJECT_WORDS or not _is_phrase(text):
        return None
    return int(text) if span.label == "age" and text.isdecimal() and len(text) < 4 else text


def predicate_of(label: str, key: str) -> str | None:
    if label not in labels.KEYED:
        return _PREDICATES.get(label, label)
    if not _is_phrase(key := key.lower().strip(" .,;:!?").replace("-", " ")):
        return None
    if label == "verb:" and vocabulary.relation(key) not in roles.PEOPLE:
        return predicate_key(key)
    if label in (labels.ROLE, "verb:"):
        return vocabulary.ATTRIBUTES.get(key) or predicate_key(f"has {vocabulary.relation(key)}")
    return predicate_key(f"{key} {'time' if label == 'when:' else 'place'}")
