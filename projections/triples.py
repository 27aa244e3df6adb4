"""Triples: when two are the same statement, and their structured signatures."""

import functools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from numbers import Integral

import numpy as np

from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.vector import HV

Value = str | int | float | bool | datetime

ROLES = np.stack([bits.expand(b"mnemolog/role/" + role) for role in (b"subject", b"predicate", b"object")])


@dataclass(frozen=True, slots=True)
class Triple:
    subject: str
    predicate: str
    object: Value
    confidence: float = 1.0
    source_episode: int | None = None

    def __post_init__(self) -> None:
        checks.label(self.subject, "subject")
        checks.label(self.predicate, "predicate")
        object.__setattr__(self, "object", checked_value(self.object))
        object.__setattr__(self, "confidence", checks.fraction(self.confidence, "confidence"))

    @property
    def key(self) -> tuple[str, str, str]:
        return name_key(self.subject), predicate_key(self.predicate), value_key(self.object)


def checked_triples(values: object, name: str) -> tuple[Triple, ...]:
    """Triples, from `Triple`s or from (subject, predicate, object) tuples."""
    triples = []
    for value in checks.items(values, name):
        if isinstance(value, tuple | list) and len(value) == 3:
            value = Triple(*value)
        if not isinstance(value, Triple):
            raise InvalidInputError(f"{name} must hold Triples or (subject, predicate, object) tuples")
        triples.append(value)
    return tuple(triples)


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


def name_key(name: str) -> str:
    """Names that differ only in letter case, spacing or Unicode form are one name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def predicate_key(predicate: str) -> str:
    return name_key(predicate).replace(" ", "_")


def value_key(value: Value) -> str:
    if isinstance(value, str):
        return name_key(value)
    # A key with a leading space is no name's key, so the number 5 and the text "5" stay apart.
    if isinstance(value, datetime):
        return f" {value.isoformat()}"
    return f" {int(value) if isinstance(value, float) and value.is_integer() else value}"


@functools.lru_cache(maxsize=4096)
def filler(key: str) -> bits.Words:
    return HV.from_name(key).bits


def triples_signature(triples: Sequence[Triple]) -> HV:
    """Each part is bound to its role and the three are joined by majority, as are several triples.

    Under XOR alone, "A likes B" and "B likes A" would have the same signature.
    """
    keys = dict.fromkeys(triple.key for triple in triples)
    return HV(bits.majority(np.stack([key_signature(key) for key in keys])))


def key_signature(key: tuple[str, str, str]) -> bits.Words:
    a, b, c = (role ^ filler(part) for role, part in zip(ROLES, key, strict=True))
    signature: bits.Words = (a & b) | (c & (a | b))
    return signature
