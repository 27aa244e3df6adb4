"""Storing, reading and listing episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from mnemolog import BatchError, Episode, Link, NotFoundError, Visibility
from mnemolog.actors.requests import notes
from mnemolog.actors.requests.episodes import Observation as Checked
from mnemolog.eventlog import times
from mnemolog.server.access import Access
from mnemolog.server.errors import Error, described
from mnemolog.server.results import Created, Done, Page
from mnemolog.server.table import (
    READERS,
    WRITERS,
    Body,
    Fraction,
    Id,
    Listing,
    Reading,
    Repeatable,
    Some,
    Text,
    Time,
    Writing,
    operation,
)

T = TypeVar("T")
Value = str | bool | int | float


class Observation(Repeatable):
    text: Text
    source: Text | None = None
    """Where it came from. It can be unlearned by this."""
    session: Text | None = None
    """The conversation that it is part of. It can be unlearned by this."""
    speaker: Text | None = None
    """Who said it. "I" in the text is taken to be this person."""
    at: Time | None = None
    """When it happened, if not now."""
    metadata: dict[str, Any] | None = None
    """Any JSON object, which recall can filter on."""
    confidence: Fraction | None = None
    importance: Fraction | None = None
    tags: Some[Text] | None = None
    subjects: Some[Text] | None = None
    """The people whom it is about, so that an erasure finds it."""
    trace_id: Text | None = None
    derived_from: Some[Id] | None = None
    """Episodes that it was made from. It is unlearned along with any of them."""
    triples: Some[tuple[Text, Text, Value]] | None = None
    """Subject, predicate and object, in place of what the extractor would read."""
    visibility: Visibility | None = None


class Observe(Writing, Observation):
    pass


class ObserveMany(Writing):
    observations: Some[Observation]


class ObserveBatch(Repeatable):
    observations: Some[Observe]


class ObserveMessages(Writing):
    messages: Some[dict[str, Any]]
    """A chat in OpenAI's, Anthropic's or Gemini's shape."""
    session: Text | None = None
    user: Text | None = None
    """The name of the person who speaks as the user."""
    subjects: Some[Text] | None = None
    """The people whom it is about, so that an erasure finds it."""
    source: Text | None = None
    at: Time | None = None
    metadata: dict[str, Any] | None = None


class Filters(Body):
    session: Text | None = None
    """Only this conversation."""
    metadata: dict[str, Any] | None = None
    """Conditions on the episodes' metadata."""
    tags: Some[Text] | None = None
    """Only episodes with all of these."""
    any_tags: Some[Text] | None = None
    min_importance: Fraction | None = None
    relation: Text | None = None
    linked_to: Id | None = None
    as_of: Time | None = None
    """Only what was true at this time."""
    include_superseded: bool | None = None


class ListEpisodes(Listing, Filters):
    order: Literal["oldest", "newest", "importance"] = "oldest"


class Between(Listing):
    start: Time
    end: Time
    """Included. A date means that whole day."""
    session: Text | None = None


class ById(Reading):
    id: Id


class ByIds(Reading):
    ids: Some[Id]


class ListById(Listing):
    id: Id


class Annotation(Body):
    importance: Fraction | None = None
    tags: Some[Text] | None = None
    remove_tags: Some[Text] | None = None
    metadata: dict[str, Any] | None = None
    remove_metadata: Some[Text] | None = None


class Annotate(Writing, Annotation):
    id: Id


class Supersede(Writing):
    old: Id
    new: Id


class AddLink(Writing):
    from_id: Id
    relation: Text
    to_id: Id
    strength: Fraction = 1.0


@dataclass(frozen=True, slots=True)
class Observed:
    """The episodes' ids, in order."""

    ids: list[int]


@dataclass(frozen=True, slots=True)
class Episodes:
    """In the order that was asked for."""

    items: list[Episode]


@dataclass(frozen=True, slots=True)
class Item(Generic[T]):
    """One item of a batch: its result, or else its error."""

    result: T | None
    error: Error | None


@dataclass(frozen=True, slots=True)
class Batch(Generic[T]):
    """A batch's outcomes, in order. Each item stands alone."""

    items: list[Item[T]]
    failed: int


def batch_of(access: Access, run: Callable[[], Sequence[Any]], wrap: Callable[[Any], T]) -> Batch[T]:
    try:
        outcomes = run()
    except BatchError as error:
        outcomes = error.results
    items: list[Item[T]] = [
        Item(None, described(one, access.key.is_unrestricted))
        if isinstance(one, Exception)
        else Item(wrap(one), None)
        for one in outcomes
    ]
    return Batch(items, sum(one.error is not None for one in items))


def found(result: T | None, what: str) -> T:
    if result is None:
        raise NotFoundError(f"there is no {what} in this scope")
    return result


def _fields(one: Observation, team: str | None, whole: Repeatable, place: int) -> dict[str, Any]:
    """`observe`'s keywords. An item with no idempotency key gets one from the call's."""
    fields = {"team": team, **one.given(Observation)}
    if whole.idempotency_key is not None:
        fields.setdefault("idempotency_key", f"{whole.idempotency_key}/{place}")
    return fields


def _check(access: Access, scope: str | None, fields: Sequence[dict[str, Any]]) -> None:
    reaching = (one for one in fields if one["team"] or one.keys() & {"derived_from", "visibility"})
    access.check_observations(scope, (Checked.of(one, 0) for one in reaching))


@operation(WRITERS, tool=True)
def observe(access: Access, body: Observe) -> Created:
    """Store something that was said or happened, as an episode. Facts are read from it."""
    memory, fields = access.agent(body.scope), {"team": body.team, **body.given(Observation)}
    _check(access, body.scope, [fields])
    return Created(memory.observe(**fields))


@operation(WRITERS)
def observe_many(access: Access, body: ObserveMany) -> Observed:
    """Store several episodes of one scope in one commit: all or none."""
    memory = access.agent(body.scope)
    fields = [_fields(one, body.team, body, place) for place, one in enumerate(body.observations)]
    _check(access, body.scope, fields)
    return Observed(memory.observe_many(fields))


@operation(WRITERS)
def observe_messages(access: Access, body: ObserveMessages) -> Observed:
    """Store a chat, an episode for each turn.

    With an idempotency key, a chat that has grown can be sent whole again, and only its new turns are stored.
    """
    keywords = body.model_dump(exclude={"scope", "team", "messages"})
    return Observed(access.memory(body).observe_messages(body.messages, **keywords))


@operation(WRITERS)
def observe_batch(access: Access, body: ObserveBatch) -> Batch[Created]:
    """Store episodes of many scopes. If one is malformed or beyond the key, none is stored."""
    pairs = [
        (access.scope_name(one.scope), _fields(one, one.team, body, place))
        for place, one in enumerate(body.observations)
    ]
    for scope, fields in pairs:
        _check(access, scope, [fields])
    return batch_of(access, lambda: access.agent(pairs[0][0]).observe_batch(pairs) if pairs else [], Created)


@operation(READERS)
def get_episode(access: Access, body: ById) -> Episode:
    """One episode of the scope, or of those that are shared with it."""
    return found(access.memory(body).get_episode(body.id), f"episode {body.id}")


@operation(READERS)
def get_episodes(access: Access, body: ByIds) -> Episodes:
    """Several episodes, such as a fact's `source_episodes` or a belief's `evidence`."""
    parts = access.memory(body).extension.read_each("readable", notes.records, body.ids)
    by_id = {episode.id: episode for part in parts for episode in part}
    return Episodes([found(by_id.get(one), f"episode {one}") for one in body.ids])


@operation(READERS)
def episodes(access: Access, body: ListEpisodes) -> Page[Episode]:
    """The scope's own episodes that pass the filters."""
    memory, filters = access.memory(body), body.given(Filters)
    listed = memory.episodes(order=body.order, limit=body.limit, offset=body.offset, **filters)
    return body.page_of(listed, memory.count_episodes(**filters))


def _count_between(scope: Any, now: int, start: int, end: int, session: str | None) -> int:
    return len(scope.episodes.between(start, end, session))


@operation(READERS)
def between(access: Access, body: Between) -> Page[Episode]:
    """The episodes that happened in a period, earliest first."""
    memory = access.memory(body)
    listed = memory.between(body.start, body.end, session=body.session, limit=body.limit, offset=body.offset)
    bounds = times.to_micros(body.start, "start"), times.end_micros(body.end, "end")
    return body.page_of(listed, memory.extension.read(_count_between, *bounds, body.session))


@operation(WRITERS)
def annotate(access: Access, body: Annotate) -> Done:
    """Set an episode's importance, add or remove tags, and set or remove keys of its metadata."""
    access.require_own(memory := access.memory(body), body.id)
    memory.annotate(body.id, **body.given(Annotation))
    return Done()


@operation(WRITERS)
def supersede(access: Access, body: Supersede) -> Done:
    """End an episode's validity where that of a newer one begins."""
    access.memory(body).supersede(body.old, body.new)
    return Done()


@operation(WRITERS)
def link(access: Access, body: AddLink) -> Created:
    """Relate two episodes of one scope."""
    access.require_own(memory := access.memory(body), body.from_id)
    return Created(memory.link(body.from_id, body.relation, body.to_id, body.strength))


@operation(READERS)
def links(access: Access, body: ListById) -> Page[Link]:
    """The links from and to an episode, oldest first."""
    return body.page(access.memory(body).links(body.id))
