"""The base class of events, and how an event maps to a row's content columns.

A field named `text` or `blob` has a column of its own; the others go into `payload` as JSON, where
None is left out. To change a type's fields or their meaning, raise its `version` and add a step to its
`upgrade`. Nothing else reads an older version.
"""

import inspect
from enum import IntEnum
from typing import Any, ClassVar

from pydantic_core import from_json

from mnemolog.eventlog.bulk import PickledAsFields, to_json
from mnemolog.eventlog.errors import DamagedLogError, SchemaMismatchError
from mnemolog.eventlog.event_fields import Nested, Role
from mnemolog.eventlog.rows import Row


class Lineage(IntEnum):
    """How an event depends on the events that its envelope names as sources."""

    NEEDS_ALL = 0  # it goes when any source goes
    NEEDS_ONE = 1  # it survives on its remaining evidence


EVENT_TYPES: dict[str, type["Event"]] = {}


class Event(PickledAsFields):
    """A subclass with a `kind` is a type of event. Each of its fields has a role from `event_fields`."""

    __slots__ = ()
    kind: ClassVar[str]
    version: ClassVar[int] = 1
    lineage: ClassVar[Lineage] = Lineage.NEEDS_ALL
    expires: ClassVar[bool] = False  # whether a retention rule takes it by its own age
    roles: ClassVar[dict[str, Role | Nested]] = {}  # by field
    references: ClassVar[list[str]]  # the fields that hold ids of other events

    def __init_subclass__(cls) -> None:
        cls.roles = dict(cls.roles)
        for name, hint in inspect.get_annotations(cls, eval_str=True).items():
            role = getattr(hint, "__metadata__", [None])[0]
            if not isinstance(role, Role | Nested):
                raise TypeError(f"{cls.__name__}.{name} does not say whether it holds users' content")
            cls.roles[name] = role
        cls.references = cls.fields_of(Role.EVENT_IDS, Role.TARGET_IDS)
        if "kind" in vars(cls):
            EVENT_TYPES[cls.kind] = cls

    @classmethod
    def fields_of(cls, *roles: Role) -> list[str]:
        """The names of the fields that have one of these roles."""
        return [name for name, role in cls.roles.items() if role in roles]

    def user_content(self) -> dict[str, Any]:
        """What a user put in the event, by field. Nested fields come last."""
        content = {name: getattr(self, name) for name in self.fields_of(Role.CONTENT, Role.TITLE)}
        for name, role in self.roles.items():
            if isinstance(role, Nested):
                content[name] = role.content(getattr(self, name))
        return content

    def excerpt(self) -> str:
        """The text that stands for the event in a plan; empty if it has none."""
        return next(filter(None, (getattr(self, name) for name in self.fields_of(Role.TITLE))), "")

    @classmethod
    def upgrade(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """The fields of an event of `version`, as the next version has them."""
        raise DamagedLogError(f"the log holds a {cls.kind!r} event of version {version}, which never existed")


class CallerEvent(Event):
    """An event that callers write, which moves the scope's clock unless it names an `extractor`.

    Traces, workers' results and other bookkeeping do not: whether and when they are logged is chance.
    It expires, unless its type is a setting or a change to another event, which it then goes with.
    """

    __slots__ = ()
    expires = True


def to_content(event: Event) -> tuple[str | None, str, bytes | None]:
    """An event's `text`, `payload` and `blob`."""
    names: tuple[str, ...] = event.__slots__
    fields = {name: value for name in names if (value := getattr(event, name)) is not None}
    text, blob = fields.pop("text", None), fields.pop("blob", None)
    return text, to_json(fields), blob


def type_of(kind: str, version: int) -> type[Event]:
    event_type = EVENT_TYPES.get(kind)
    if event_type is None or version > event_type.version:
        raise SchemaMismatchError(
            f"the log holds a {kind!r} event of version {version}, which this release does not know; "
            "upgrade Mnemolog"
        )
    return event_type


def to_event(row: Row) -> Event | None:
    """The event in a row, upgraded to its type's current version, or None if its content was erased."""
    event_type = type_of(row.kind, row.version)
    if row.payload is None:
        return None
    fields = from_json(row.payload, cache_strings="keys")
    if row.text is not None:
        fields["text"] = row.text
    if row.blob is not None:
        fields["blob"] = row.blob
    if row.version != event_type.version:
        for version in range(row.version, event_type.version):
            fields = event_type.upgrade(version, fields)
    try:
        return event_type(**fields)
    except TypeError:
        if unknown := sorted(fields.keys() - set(event_type.__slots__)):
            raise SchemaMismatchError(
                f"the log holds a {row.kind!r} event with the field {unknown[0]!r:.60}, which this release "
                "does not know; upgrade Mnemolog"
            ) from None
        raise
