"""What a recall asks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple, TypedDict, TypeVar, Unpack

from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.records import checked_relation, checked_tags
from mnemolog.projections.search import filters
from mnemolog.projections.semantic.triples import StoredValue, Triple, Value, checked_triples, in_words

DEFAULT_K = 10
MAX_K = 100_000

S = TypeVar("S", bound="_Setting")


class Tier(StrEnum):
    """How a match was found, from the surest to the least sure."""

    Exact = "exact"
    Similarity = "similarity"
    Gist = "gist"
    NearestNeighbor = "nearest_neighbor"


class QueryFilters(TypedDict, total=False):
    entity_name: str | None
    extracted_triples: Iterable[Triple | tuple[str, str, Value]]
    session_id: str | None
    metadata: Mapping[str, Any] | None
    tags: Iterable[str]
    any_tags: Iterable[str]
    min_importance: float
    importance_half_life: timedelta | None
    relation: str | None
    linked_to: int | None
    valid_as_of: TimeLike | None
    transaction_as_of: TimeLike | None
    include_superseded: bool
    tier_floor: Tier | str
    min_confidence: float
    trace_attention: bool
    goal_bias_weight: float | None
    recency_window: timedelta | None
    exact: bool
    rerank: bool


class Search(NamedTuple):
    """A query's checked values."""

    cue_text: str | None = None
    entity_name: str | None = None
    extracted_triples: tuple[Triple, ...] = ()
    session_id: str | None = None
    metadata: filters.Filter = ()
    tags: tuple[str, ...] = ()
    any_tags: tuple[str, ...] = ()
    min_importance: float = 0.0
    importance_half_life: timedelta | None = None
    relation: str | None = None
    linked_to: int | None = None
    valid_as_of: int | None = None
    transaction_as_of: int | None = None
    include_superseded: bool = False
    tier_floor: Tier = Tier.NearestNeighbor
    k: int = DEFAULT_K
    min_confidence: float = 0.0
    trace_attention: bool = False
    goal_bias_weight: float | None = None
    recency_window: timedelta | None = None
    exact: bool = False
    rerank: bool = True

    @property
    def text(self) -> str:
        """Everything that the query puts into words."""
        if self.entity_name is None and not self.extracted_triples:
            return self.cue_text or ""
        stated = (in_words(t.subject_name, t.predicate, t.object) for t in self.extracted_triples)
        return " ".join(filter(None, [self.entity_name, self.cue_text, *stated]))

    @property
    def filters_on_notes(self) -> bool:
        return bool(self.metadata) or self.needs_notes

    @property
    def needs_notes(self) -> bool:
        """Whether it has a condition that only an episode can meet."""
        return (
            any((self.tags, self.any_tags, self.min_importance, self.relation)) or self.linked_to is not None
        )

    @property
    def goals_as_of(self) -> int | None:
        """A goal holds from when it is recorded, so both kinds of time limit it."""
        return min(
            (one for one in (self.valid_as_of, self.transaction_as_of) if one is not None), default=None
        )

    def require_text(self) -> None:
        if not self.text:
            raise InvalidInputError("the query is empty: give it a cue, an entity or triples")


def _window(value: object, name: str) -> timedelta | None:
    if value is None or (isinstance(value, timedelta) and value > timedelta(0)):
        return value
    raise InvalidInputError(f"{name} must be a positive timedelta")


_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "cue_text": lambda value, _: None if value is None else checks.text(value, "the cue"),
    "entity_name": checks.optional_label,
    "extracted_triples": checked_triples,
    "session_id": checks.optional_label,
    "metadata": lambda value, _: filters.parse(value),
    "tags": checked_tags,
    "any_tags": checked_tags,
    "min_importance": checks.fraction,
    "importance_half_life": _window,
    "relation": lambda value, name: None if value is None else checked_relation(value, name),
    "linked_to": lambda value, name: None if value is None else checks.identifier(value, name),
    "valid_as_of": times.optional_micros,
    "transaction_as_of": times.optional_micros,
    "include_superseded": checks.flag,
    "tier_floor": lambda value, name: checks.member(value, name, Tier),
    "k": lambda value, name: checks.integer(value, name, 1, MAX_K),
    "min_confidence": checks.fraction,
    "trace_attention": lambda value, name: checks.flag(
        bool(value) if isinstance(value, _Setting) else value, name
    ),
    "goal_bias_weight": lambda value, name: None if value is None else checks.fraction(value, name),
    "recency_window": _window,
    "exact": checks.flag,
    "rerank": checks.flag,
}


class _Setting:
    """A field's value that can also be called, to get a query with another value."""

    query: Query
    name: str

    def __call__(self, value: Any = True) -> Query:
        return self.query.replace(**{self.name: value})


class _IntSetting(_Setting, int): ...


class _FloatSetting(_Setting, float): ...


class _StrSetting(_Setting, str): ...


class Query:
    """An immutable question. Build one with keywords, or by chaining: `Query.cue("tea").k(5)`.

    `k`, `tier_floor`, `min_confidence` and `trace_attention` are both: read `query.k`, or call it.
    """

    __slots__ = ("_search",)

    def __init__(
        self, cue_text: str | None = None, *, k: int = DEFAULT_K, **options: Unpack[QueryFilters]
    ) -> None:
        self._search = Search(**_checked({"cue_text": cue_text, "k": k, **options}))

    @classmethod
    def cue(cls, text: str) -> Query:
        """A query for the memories that best answer this text."""
        return cls(checks.text(text, "the cue"))

    @classmethod
    def entity(cls, name: str) -> Query:
        """A query for the memories that name this entity."""
        return cls(entity_name=checks.label(name, "the entity's name"))

    def replace(self, **options: Any) -> Query:
        """A copy with some fields changed."""
        query = object.__new__(Query)
        query._search = self._search._replace(**_checked(options))
        return query

    def with_session(self, id: str) -> Query:
        """A copy that is limited to this session."""
        return self.replace(session_id=id)

    def with_metadata(self, conditions: Mapping[str, Any]) -> Query:
        """A copy that finds only episodes whose metadata meets these conditions."""
        return self.replace(metadata=conditions)

    def as_of(self, valid: TimeLike) -> Query:
        """A copy that asks what was true at this time."""
        return self.replace(valid_as_of=valid)

    def transaction_at(self, tx: TimeLike) -> Query:
        """A copy that asks what the store knew at this time."""
        return self.replace(transaction_as_of=tx)

    def with_goal_bias(self, weight: float) -> Query:
        """A copy that leans towards the active goals with this weight."""
        return self.replace(goal_bias_weight=weight)

    @property
    def k(self) -> _IntSetting:
        """The most matches to return. Call it, as `query.k(5)`, for a copy with another value."""
        return self._setting("k", _IntSetting)

    @property
    def tier_floor(self) -> _StrSetting:
        """The least sure tier to search. Call it for a copy with another value."""
        return self._setting("tier_floor", _StrSetting)

    @property
    def min_confidence(self) -> _FloatSetting:
        """The lowest confidence to return. Call it for a copy with another value."""
        return self._setting("min_confidence", _FloatSetting)

    @property
    def trace_attention(self) -> _IntSetting:
        """Whether to record an `AttentionTrace`. Call it for a copy with another value."""
        return self._setting("trace_attention", _IntSetting)

    @property
    def metadata(self) -> dict[str, Any]:
        """The conditions on episodes' metadata."""
        return filters.to_json(self._search.metadata)

    @property
    def valid_as_of(self) -> datetime | None:
        """The time set by `as_of`, or None."""
        return times.optional_datetime(self._search.valid_as_of)

    @property
    def transaction_as_of(self) -> datetime | None:
        """The time set by `transaction_at`, or None."""
        return times.optional_datetime(self._search.transaction_as_of)

    def __getattr__(self, name: str) -> Any:
        if name not in _CHECKS:
            raise AttributeError(f"a Query has no field {name!r}")
        return getattr(self._search, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Query) and self._search == other._search

    def __hash__(self) -> int:
        return hash(self._search.text)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, tuple(self._search)

    def __repr__(self) -> str:
        default = Search()
        given = (name for name in _CHECKS if getattr(self._search, name) != getattr(default, name))
        return f"Query({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"

    def _setting(self, name: str, kind: type[S]) -> S:
        setting = kind(getattr(self._search, name))  # type: ignore[call-arg]
        setting.query, setting.name = self, name
        return setting


def _restored(*checked: Any) -> Query:
    query = object.__new__(Query)
    query._search = Search._make(checked)
    return query


def search_of(query: Query) -> Search:
    return query._search


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    for name in options:
        if name not in _CHECKS:
            raise InvalidInputError(f"unknown query option {name!r}; the options are {', '.join(_CHECKS)}")
    return {name: _CHECKS[name](value, name) for name, value in options.items()}


def to_json(query: Query) -> dict[str, Any]:
    """The fields that are set, as JSON values that `from_json` takes back."""
    search, default = query._search, Search()
    fields = {
        name: getattr(search, name) for name in _CHECKS if getattr(search, name) != getattr(default, name)
    }
    encoders: dict[str, Callable[[Any], Any]] = {
        "metadata": lambda _: query.metadata,
        "extracted_triples": lambda triples: [
            [t.subject, t.predicate, *StoredValue.of(t.object)] for t in triples
        ],
        "recency_window": times.duration_micros,
        "importance_half_life": times.duration_micros,
        "tags": list,
        "any_tags": list,
    }
    return {name: encoders[name](value) if name in encoders else value for name, value in fields.items()}


def from_json(fields: dict[str, Any]) -> Query:
    decoders: dict[str, Callable[[Any], Any]] = {
        "extracted_triples": lambda rows: [Triple(s, p, StoredValue(*value).value) for s, p, *value in rows],
        "recency_window": lambda micros: timedelta(microseconds=micros),
        "importance_half_life": lambda micros: timedelta(microseconds=micros),
        "valid_as_of": times.to_datetime,
        "transaction_as_of": times.to_datetime,
    }
    return Query(
        **{name: decoders[name](value) if name in decoders else value for name, value in fields.items()}
    )
