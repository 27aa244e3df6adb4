"""The extraction worker: it runs an extractor, checks what comes back, and drafts the events."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mnemolog.eventlog import checks, events, times
from mnemolog.eventlog.errors import ExtractionError, InvalidInputError
from mnemolog.projections.semantic.concepts import ConceptType
from mnemolog.projections.semantic.english import FIRST_PERSON
from mnemolog.projections.semantic.triples import NEGATION, StoredValue, Triple, opposite, predicate_key
from mnemolog.workers.batches import Failure, each_or_failure
from mnemolog.workers.extraction.base import (
    Change,
    Extraction,
    Extractor,
    Reader,
    Reading,
    StatedBelief,
    Statement,
    Turn,
    Utterance,
)
from mnemolog.workers.extraction.vocabulary import SINGLE_VALUED

CALLER = "caller"  # stands for the extractor where the caller passed the triples
_MAX_ITEMS = 1000  # of each kind from one episode
_CONCEPT_TYPES = frozenset(kind.value for kind in ConceptType)


class EpisodeText(NamedTuple):
    """What the worker needs of an episode."""

    text: str
    speaker: str | None
    at: int
    confidence: float
    utc_offset_minutes: int | None = None

    @classmethod
    def of(cls, event: events.Observed) -> "EpisodeText":
        confidence = 1.0 if event.confidence is None else event.confidence
        return cls(event.text, event.speaker, event.at, confidence, event.utc_offset_minutes)

    @property
    def utterance(self) -> Utterance:
        return Utterance(self.text, self.speaker, times.to_datetime(self.at, self.utc_offset_minutes))


class EpisodeInContext(NamedTuple):
    episode: EpisodeText
    context: list[EpisodeText]


class Drafted(NamedTuple):
    """What a reader made of an episode."""

    findings: list[events.Event]
    answer_vectors: bytes | None


class ExtractionWorker:
    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor

    def load(self) -> None:
        _load(self._extractor)

    def read(self, episodes: Sequence[EpisodeText]) -> list[list[events.Event] | Failure]:
        """For each episode, the events that are to cite it."""
        return each_or_failure(self._read, episodes)

    def _read(self, episodes: Sequence[EpisodeText]) -> list[list[events.Event]]:
        found = self._extractor.extract([one.utterance for one in episodes])
        return _drafted(list(found), episodes, self._extractor.name)


class ReadingWorker:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def load(self) -> None:
        _load(self._reader)

    def read(self, items: Sequence[EpisodeInContext]) -> list[Drafted | Failure]:
        """For each episode, what was found. Each goes alone, so that a failure repeats no other's work."""
        return [found for item in items for found in each_or_failure(self._read, [item])]

    def _read(self, items: Sequence[EpisodeInContext]) -> list[Drafted]:
        turns = [Turn(episode.utterance, [one.utterance for one in context]) for episode, context in items]
        read = list(self._reader.read(turns))
        drafted = _drafted(read, [item.episode for item in items], self._reader.name)
        vectors = (one.answer_vectors if isinstance(one, Reading) else None for one in read)
        return list(map(Drafted, drafted, vectors))


def _load(extractor: Extractor | Reader) -> None:
    try:
        getattr(extractor, "load", lambda: None)()
    except ExtractionError:
        raise
    except Exception as error:
        raise ExtractionError(f"extractor {extractor.name!r} could not be loaded: {error}") from error


def _drafted(found: list[Extraction], episodes: Sequence[EpisodeText], name: str) -> list[list[events.Event]]:
    if len(found) != len(episodes) or not all(isinstance(one, Extraction) for one in found):
        raise ExtractionError(f"extractor {name!r} must return one Extraction for each utterance")
    try:
        return [events_of(one, episode, name) for one, episode in zip(found, episodes, strict=True)]
    except InvalidInputError as error:
        raise ExtractionError(f"extractor {name!r} returned something unusable: {error}") from None


def events_of(found: Extraction, episode: EpisodeText, extractor: str) -> list[events.Event]:
    drafted: list[events.Event] = []
    if found.concepts or found.dates:
        concepts = [concept_fields(m.name, m.concept_type, m.aliases) for m in found.concepts[:_MAX_ITEMS]]
        dates = [times.to_micros(day, "a date") for day in found.dates[:_MAX_ITEMS]]
        drafted.append(events.Mentioned(concepts, dates or None, extractor))
    drafted += [_learned(statement, episode, extractor) for statement in found.statements[:_MAX_ITEMS]]
    return drafted + [_believed(belief, episode, extractor) for belief in found.beliefs[:_MAX_ITEMS]]


def given(triples: Sequence[Triple], episode: EpisodeText) -> list[events.Event]:
    """The events for triples that a caller passed with an episode."""
    if len(triples) > _MAX_ITEMS:
        raise InvalidInputError(f"an episode takes at most {_MAX_ITEMS:,} triples")
    statements = (
        Statement(
            t.subject_name,
            t.predicate,
            t.object,
            False,
            t.confidence,
            None,
            predicate_key(t.predicate) in SINGLE_VALUED,
        )
        for t in triples
    )
    return events_of(Extraction(statements=tuple(statements)), episode, CALLER)


def concept_fields(name: object, concept_type: object, aliases: object) -> tuple[str, str, list[str]]:
    known = type(concept_type) is str and concept_type in _CONCEPT_TYPES
    kind = concept_type if known else checks.member(concept_type, "concept_type", ConceptType).value
    return (
        checks.label(name, "a concept's name"),
        str(kind),
        [] if aliases == () else checks.labels(aliases, "aliases", "an alias"),
    )


def triple_of(statement: Statement) -> Triple:
    predicate = checks.label(statement.predicate, "predicate")
    return Triple(
        statement.subject,
        opposite(predicate) if statement.negated else predicate,
        statement.object,
        statement.confidence,
    )


def triple_fields(triple: Triple) -> dict[str, Any]:
    """A triple in the fields that events have for one."""
    return {
        "subject": triple.subject,
        "predicate": triple.predicate,
        **StoredValue.of(triple.object)._asdict(),
    }


def _learned(statement: Statement, episode: EpisodeText, extractor: str) -> events.Learned:
    triple, start = triple_of(statement), times.optional_micros(statement.valid_from, "valid_from")
    return events.Learned(
        **triple_fields(triple),
        valid_from=episode.at if start is None else start,
        supersede=bool(statement.single_valued) and not triple.predicate.startswith(NEGATION),
        confidence=triple.confidence * episode.confidence,
        extractor=extractor,
        attribute=checks.optional_label(statement.attribute, "attribute"),
        change=None if statement.change is None else checks.member(statement.change, "change", Change).value,
    )


def _believed(belief: StatedBelief, episode: EpisodeText, extractor: str) -> events.BeliefAsserted:
    claim = checks.text(belief.claim, "a claim")
    if episode.speaker and FIRST_PERSON.search(claim):
        claim = f"{episode.speaker}: {claim}"  # the same words from someone else are another claim
    return events.BeliefAsserted(
        text=claim,
        confidence=checks.fraction(belief.confidence, "confidence") * episode.confidence,
        valid_from=episode.at,
        extractor=extractor,
        **({} if belief.statement is None else triple_fields(triple_of(belief.statement))),
    )
