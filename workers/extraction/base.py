"""The `Extractor` protocol, and what goes into and comes out of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, Protocol, runtime_checkable

from mnemolog.projections.semantic.triples import Value


class Utterance(NamedTuple):
    """A text for an extractor to read, with who said it and when."""

    text: str
    speaker: str | None  # whom "I" means; None is "user"
    at: datetime  # in the speaker's UTC offset; what "yesterday" is relative to


class Turn(NamedTuple):
    """An utterance, with the ends of the few that came before it, earliest first."""

    utterance: Utterance
    context: Sequence[Utterance] = ()


class Change(StrEnum):
    """What a text says of how a statement stands to earlier ones."""

    New = "new"  # it is in place of an earlier value
    Also = "also"  # it is beside one
    Ended = "ended"
    EndedAny = "ended-any"  # its object is only the common noun for what has ended: "my job"


@dataclass(frozen=True, slots=True)
class Mention:
    """A concept that the text names."""

    name: str
    concept_type: str = "other"  # person, place, organisation, thing, event or other
    aliases: tuple[str, ...] = ()  # other names that the text itself gives it


@dataclass(frozen=True, slots=True)
class Statement:
    """A subject, predicate and object that an extractor found in a text."""

    subject: str
    predicate: str
    object: Value
    negated: bool = False  # "Ana does not like tea" is (Ana, likes, tea), negated
    confidence: float = 1.0
    valid_from: datetime | None = None  # if the text dates it; else it holds from the episode's time
    single_valued: bool = False  # a subject has one such object at a time, so this ends the others
    attribute: str | None = None  # the reader's label for it
    change: Change | None = None


@dataclass(frozen=True, slots=True)
class StatedBelief:
    """What the speaker holds to be so without asserting it: "I think that Tom likes jazz"."""

    claim: str
    statement: Statement | None = None  # the claim as a triple, where it is one
    confidence: float = 0.7


@dataclass(frozen=True, slots=True)
class Extraction:
    """What an extractor found in one utterance."""

    concepts: tuple[Mention, ...] = ()
    statements: tuple[Statement, ...] = ()
    beliefs: tuple[StatedBelief, ...] = ()
    dates: tuple[datetime, ...] = ()  # the days that the text refers to, each at midnight UTC


@dataclass(frozen=True, slots=True)
class Reading(Extraction):
    """With the answer vectors of the turn's words, end to end."""

    answer_vectors: bytes = b""


@runtime_checkable
class Extractor(Protocol):
    """An utterance's result must not depend on the others in its call, or unlearning is not exact.

    A `load()` method is called before first use, where there is one.
    """

    @property
    def name(self) -> str:
        """The name that is recorded with its extractions."""

    def extract(self, utterances: Sequence[Utterance], /) -> Sequence[Extraction]:
        """Return one extraction for each utterance, in order."""


class Reader(Protocol):
    """An extractor that sees context. A turn's result must not depend on the others in its call."""

    @property
    def name(self) -> str: ...

    def wants(self, speaker: str | None) -> bool:
        """Whether this speaker's turns are to be read at all."""

    def read(self, turns: Sequence[Turn], /) -> Sequence[Extraction]: ...
