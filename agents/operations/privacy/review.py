"""What a search found, as plain data that can be saved, sent and handed back."""

from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import pydantic

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.erasure.findings import Finding as Finding

Progress = Callable[[int, int], object]

DEFAULT_LIMIT = 50
_MAX_LIMIT = 100_000
_MAX_CHARS = 300
_MAX_ALIASES = 64


@dataclass(frozen=True, slots=True, kw_only=True)
class Found:
    """A search and its findings, best first. It quotes them, so keep it as carefully as the store."""

    person: str | None = None
    topic: str | None = None
    aliases: list[str] = field(default_factory=list)  # as the caller gave them
    scopes: list[str] | None = None  # None is every scope
    limit: int = DEFAULT_LIMIT  # of a topic's possible findings
    certain: list[Finding]
    possible: list[Finding]
    pending: int = 0  # episodes that the workers have yet to read, so that only their words were searched
    branches: dict[str, list[Finding]] = field(default_factory=dict)  # the certain ones among each one's own
    # To take one of these, add it to its branch's list in `branches`.
    possible_in_branches: dict[str, list[Finding]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (self.person is None) == (self.topic is None):
            raise InvalidInputError("give a person or a topic, and not both")
        if self.topic is not None and self.aliases:
            raise InvalidInputError("aliases go with a person, not with a topic")
        if len(self.aliases) > _MAX_ALIASES:
            raise InvalidInputError(f"there are {len(self.aliases):,} aliases; the limit is {_MAX_ALIASES}")
        asked = ("person", self.person) if self.topic is None else ("topic", self.topic)
        for name, value in (asked, *(("an alias", alias) for alias in self.aliases)):
            if not any(map(str.isalnum, checks.text(value, name, _MAX_CHARS))):
                raise InvalidInputError(f"{name} must have a letter or a digit")
        checks.integer(self.limit, "limit", 1, _MAX_LIMIT)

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


def decided(found: Found, include: Collection[int], exclude: Collection[int]) -> tuple[set[int], set[int]]:
    """The ids to take, and those to keep. What is decided of a scope goes for its other findings too."""
    listed = {one.id: one for one in (*found.certain, *found.possible)}
    if both := set(include).intersection(exclude):
        raise InvalidInputError(f"{min(both)} is in both include and exclude")
    if unknown := set(exclude).difference(listed):
        raise InvalidInputError(f"{min(unknown)} is to be excluded, but is not among the findings")

    def in_their_scopes(ids: Collection[int]) -> set[int]:
        scopes = {listed[one].scope for one in ids if one in listed and listed[one].kind == "scope"}
        return {one.id for one in listed.values() if one.scope in scopes}

    kept = in_their_scopes(exclude).difference(include).union(exclude)
    return {*(one.id for one in found.certain), *include, *in_their_scopes(include)} - kept, kept
