"""The event types, and how each maps to a row's content columns.

A field named `text` or `blob` has a column of its own; the others go into `payload` as JSON, where
None is left out. To change a type's meaning, raise its `version` and keep reading the old one.
"""

import json
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar

from mnemolog.eventlog.errors import SchemaMismatchError
from mnemolog.eventlog.rows import Row


class Lineage(IntEnum):
    """How an event depends on the events that its envelope names as sources."""

    NEEDS_ALL = 0  # it goes when any source goes
    NEEDS_ONE = 1  # it survives on its remaining evidence


EVENT_TYPES: dict[str, type["Event"]] = {}


class Event:
    __slots__ = ()
    kind: ClassVar[str]
    version: ClassVar[int] = 1
    lineage: ClassVar[Lineage] = Lineage.NEEDS_ALL
    permanent: ClassVar[bool] = False  # part of the audit trail, which no purge may touch

    def __init_subclass__(cls) -> None:
        EVENT_TYPES[cls.kind] = cls


# Events of a partition's log.


@dataclass(slots=True)
class ScopeNamed(Event):
    """The name behind an opaque scope id, written with the scope's first event."""

    kind = "scope_named"
    text: str


@dataclass(slots=True)
class Observed(Event):
    """An episode. Its sources are the episodes that the caller derived it from."""

    kind = "observed"
    text: str
    at: int
    source: str | None = None
    session: str | None = None
    speaker: str | None = None
    trace_id: str | None = None
    confidence: float | None = None
    metadata: dict[str, Any] | None = None


@dataclass(slots=True)
class Encoded(Event):
    """What a model made of its one source: int8 vectors, one for each chunk, end to end."""

    kind = "encoded"
    encoder: str
    dimensions: int
    blob: bytes


@dataclass(slots=True)
class Superseded(Event):
    """The second source replaces the first."""

    kind = "superseded"


@dataclass(slots=True)
class Learned(Event):
    """One assertion of a fact, repeated or not. Its sources are its evidence."""

    kind = "learned"
    lineage = Lineage.NEEDS_ONE
    subject: str
    predicate: str
    object: str | float | bool
    valid_from: int
    supersede: bool
    confidence: float
    object_is_time: bool | None = None
    valid_until: int | None = None
    source: str | None = None
    session: str | None = None


@dataclass(slots=True)
class Erased(Event):
    """Which of this log's events lose their content to a purge.

    It is also a fence: whoever writes after it has read it, and so knows of the unlearn.
    """

    kind = "erased"
    permanent = True
    audit_id: int
    events: list[int]


# Events of the control log.


@dataclass(slots=True)
class EncoderChosen(Event):
    kind = "encoder_chosen"
    permanent = True
    name: str


@dataclass(slots=True)
class Unlearned(Event):
    """The permanent part of an unlearn. Its id is the audit id."""

    kind = "unlearned"
    permanent = True
    target_kind: str
    scopes: list[str]
    events: list[int]  # those the target selects; what derives from them follows by lineage
    counts: dict[str, int]
    reason: str
    expires_at: int
    requested_by: str | None = None


@dataclass(slots=True)
class UnlearnTargeted(Event):
    """The erasable part of an unlearn: what its target spelled out. Its source is the unlearn."""

    kind = "unlearn_targeted"
    value: Any


@dataclass(slots=True)
class Restored(Event):
    kind = "restored"
    permanent = True
    audit_id: int


@dataclass(slots=True)
class PurgeStarted(Event):
    """From here on the unlearn cannot be restored, even if a crash interrupts the purge."""

    kind = "purge_started"
    permanent = True
    audit_id: int


@dataclass(slots=True)
class PurgeFinished(Event):
    kind = "purge_finished"
    permanent = True
    audit_id: int
    events_erased: int


_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
_from_json = json.JSONDecoder().raw_decode


def to_content(event: Event) -> tuple[str | None, str, bytes | None]:
    """An event's `text`, `payload` and `blob`."""
    names: tuple[str, ...] = event.__slots__
    fields = {name: value for name in names if (value := getattr(event, name)) is not None}
    text, blob = fields.pop("text", None), fields.pop("blob", None)
    return text, _to_json(fields), blob


def type_of(kind: str, version: int) -> type[Event]:
    event_type = EVENT_TYPES.get(kind)
    if event_type is None or version > event_type.version:
        raise SchemaMismatchError(
            f"the log holds a {kind!r} event of version {version}, which this release does not know; "
            "upgrade Mnemolog"
        )
    return event_type


def to_event(row: Row) -> Event | None:
    """The event in a row, or None if its content was erased."""
    event_type = type_of(row.kind, row.version)
    if row.payload is None:
        return None
    fields = _from_json(row.payload)[0]
    if row.text is not None:
        fields["text"] = row.text
    if row.blob is not None:
        fields["blob"] = row.blob
    return event_type(**fields)
