"""What a search found, as plain data that can be saved, sent and handed back."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import pydantic

from mnemolog.eventlog.errors import InvalidInputError


@dataclass(frozen=True, slots=True)
class Finding:
    """One memory that is, or may be, about the person or the topic."""

    id: int
    scope: str | None  # None if the scope's name is unlearned
    text: str
    why: str
    kind: str = "episode"  # or "fact", "belief", "scope", or an event kind of the log


@dataclass(frozen=True, slots=True, kw_only=True)
class Found:
    """A search and its findings, best first. It quotes them, so keep it as carefully as the store."""

    person: str | None = None
    topic: str | None = None
    aliases: list[str] = field(default_factory=list)  # as the caller gave them
    scopes: list[str] | None = None  # None is every scope
    certain: list[Finding]
    possible: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        """In JSON's own types."""
        return asdict(self)

    @classmethod
    def from_dict(cls, document: object) -> Self:
        """The inverse of `to_dict`."""
        try:
            return pydantic.TypeAdapter(cls).validate_python(document)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "it"
            raise InvalidInputError(f"this is not what `find` returned: {place}: {first['msg']}") from None
