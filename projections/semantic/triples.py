"""Triples: when two are the same statement, and their structured signatures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from numbers import Integral
from typing import NamedTuple

import numpy as np
import regex

from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.caches import TextCache
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.unicode import normalize

Value = str | int | float | bool | datetime

NEGATION = "not_"
StatementKey = tuple[str, str, str]
NameOf = Callable[[int], str]  # from a concept's id to its name

INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_SIGNS = regex.compile(r"[™℠\p{No}]")
_ALIKE = str.maketrans("’‘ʼ′“”‐–ı", "''''\"\"--i")
_ROLES = np.stack([bits.expand(b"mnemolog/role/" + role) for role in (b"subject", b"predicate", b"object")])
_ROTATIONS = [np.roll(np.arange(bits.WORDS), role) for role in range(len(_ROLES))]


@dataclass(frozen=True, slots=True)
class Triple:
    """A statement. Its subject is a name, or the id of a concept in the scope to which it is given."""

    subject: str | int
    predicate: str
    object: Value
    confidence: float = 1.0
    source_episode: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.subject, Integral) and not isinstance(self.subject, bool):
            object.__setattr__(self, "subject", checks.identifier(self.subject, "subject"))
        else:
            checks.label(self.subject, "subject")
        checks.label(self.predicate, "predicate")
        object.__setattr__(self, "object", checked_value(self.object))
        object.__setattr__(self, "confidence", checks.fraction(self.confidence, "confidence"))

    @property
    def subject_name(self) -> str:
        """The subject, which must be a name by now: only a scope knows the concept behind an id."""
        if not isinstance(self.subject, str):
            raise InvalidInputError(f"subject must be a name here, not the concept id {self.subject}")
        return self.subject

    @property
    def key(self) -> StatementKey:
        """The normalised subject, predicate and object. Triples that say the same have the same key."""
        return name_key(self.subject_name), predicate_key(self.predicate), value_key(self.object)


class TriplePattern(NamedTuple):
    """A triple in which None stands for anything."""

    subject: str | None = None
    predicate: str | None = None
    object: Value | None = None

    def checked(self) -> "TriplePattern":
        return TriplePattern(
            checks.optional_label(self.subject, "subject"),
            checks.optional_label(self.predicate, "predicate"),
            None if self.object is None else checked_value(self.object),
        )

    @property
    def words(self) -> str:
        return " ".join(str(part).replace("_", " ") for part in self if part is not None)


def checked_triples(values: object, name: str) -> tuple[Triple, ...]:
    """Triples, from `Triple`s or from (subject, predicate, object) tuples."""
    triples = (_checked_triple(value, name) for value in checks.items(values, name))
    return tuple(checks.bounded(triples, name, _chars, checks.MAX_TRIPLES_CHARS))


def _checked_triple(value: object, name: str) -> Triple:
    if isinstance(value, tuple | list) and len(value) == 3:
        return Triple(*value)
    if not isinstance(value, Triple):
        raise InvalidInputError(f"{name} must hold Triples or (subject, predicate, object) tuples")
    return value


def _chars(triple: Triple) -> int:
    return len(str(triple.subject)) + len(triple.predicate) + len(str(triple.object))


def named(triples: Sequence[Triple], name_of: NameOf | None) -> tuple[Triple, ...]:
    """With a name in place of each concept's id. Without `name_of`, an id is refused."""
    return tuple(
        triple
        if isinstance(triple.subject, str)
        else replace(triple, subject=triple.subject_name if name_of is None else name_of(triple.subject))
        for triple in triples
    )


def checked_value(value: object) -> Value:
    if isinstance(value, str):
        return checks.text(value, "object")
    if isinstance(value, date):
        return times.to_datetime(times.to_micros(value, "object"))
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not isinstance(value, Integral | float | np.floating):
        raise InvalidInputError(
            f"object must be a string, a number or a datetime, not {type(value).__name__}"
        )
    number = checks.number(value, "object")
    return int(value) if isinstance(value, Integral) else number


class StoredValue(NamedTuple):
    """A value in the two fields that an event has for it."""

    object: str | float | bool
    object_is_time: bool | None

    @classmethod
    def of(cls, value: Value) -> "StoredValue":
        return (
            cls(times.to_micros(value, "object"), True) if isinstance(value, datetime) else cls(value, None)
        )

    @property
    def value(self) -> Value:
        return times.to_datetime(int(self.object)) if self.object_is_time else self.object


def opposite(predicate: str) -> str:
    return predicate.removeprefix(NEGATION) if predicate.startswith(NEGATION) else NEGATION + predicate


def in_words(subject: str, predicate: str, value: Value) -> str:
    return f"{subject} {predicate.replace('_', ' ')} {value}"


def name_key(name: str) -> str:
    """The one form in which names are stored, asked for and erased.

    Letter case, spacing, Unicode form, invisible marks and the style of a quote or hyphen make no difference.
    """
    if name.isascii():
        return " ".join(name.lower().split())
    # NFKC would join "™" or "¹" to the word before it, and make a space of an acute accent.
    spaced = _SIGNS.sub(r" \g<0> ", INVISIBLE.sub("", name).replace("´", "'"))
    folded = normalize("NFKC", spaced).casefold().replace("i\u0307", "i")
    return " ".join((folded.translate(_ALIKE).strip() or name).split())


def predicate_key(predicate: str) -> str:
    return name_key(predicate).replace(" ", "_")


def value_key(value: Value) -> str:
    if isinstance(value, str):
        return name_key(value)
    # A key with a leading space is no name's key, so the number 5 and the text "5" stay apart.
    if isinstance(value, datetime):
        return f" {value.isoformat()}"
    return f" {int(value) if isinstance(value, float) and value.is_integer() else value}"


_FILLERS: TextCache[str, bits.Words] = TextCache(lambda key: HV.from_name(key).bits, 4 << 20)


def filler(key: str) -> bits.Words:
    return _FILLERS[key]


def triples_signature(triples: Sequence[Triple]) -> HV:
    """Each part is bound to its role and the three are joined by majority, as are several triples.

    Under XOR alone, "A likes B" and "B likes A" would have the same signature.
    """
    keys = dict.fromkeys(triple.key for triple in triples)
    return HV(bits.majority(np.stack([key_signature(key) for key in keys])))


def bound(role: int, fillers: bits.Words) -> bits.Words:
    """Fillers in a role. Each role also rotates them, or swapping two would leave half the bits alike."""
    pairs: bits.Words = fillers.take(_ROTATIONS[role], axis=-1) ^ _ROLES[role]
    return pairs


def key_signature(key: StatementKey) -> bits.Words:
    a, b, c = (bound(role, filler(part)) for role, part in enumerate(key))
    signature: bits.Words = (a & b) | (c & (a | b))
    return signature
