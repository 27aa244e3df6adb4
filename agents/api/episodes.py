"""Storing and reading episodes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mnemolog.actors.requests import episodes
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.api.handle import Handle
from mnemolog.client import sharing
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.bulk import collector_paused
from mnemolog.eventlog.errors import InvalidInputError, warn_of_schema
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.records import Episode, Visibility
from mnemolog.projections.semantic.triples import Triple, Value


@dataclass(frozen=True, slots=True)
class ObserveContext:
    """`observe`'s keywords as one value, to use for many calls."""

    source: str | None = None
    session: str | None = None
    speaker: str | None = None
    at: TimeLike | None = None
    metadata: Mapping[str, Any] | None = None
    confidence: float | None = None
    trace_id: str | None = None
    subjects: Sequence[str] | None = None

    @classmethod
    def default(cls) -> ObserveContext:
        """A context with every field at its default."""
        return cls()


class EpisodeMethods(Handle):
    def observe(
        self,
        text: str,
        ctx: ObserveContext | None = None,
        *,
        source: str | None = None,
        session: str | None = None,
        speaker: str | None = None,
        at: TimeLike | None = None,
        metadata: Mapping[str, Any] | None = None,
        confidence: float | None = None,
        importance: float | None = None,
        tags: Iterable[str] | None = None,
        subjects: Iterable[str] | None = None,
        trace_id: str | None = None,
        derived_from: Sequence[int] | None = None,
        triples: Iterable[Triple | tuple[str, str, Value]] | None = None,
        visibility: Visibility | str | None = None,
        team: str | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        """Store an episode durably, and return its id.

        `at` is when it happened, now by default. An episode is unlearned along with any that it is
        `derived_from`. Repeating a call with the same `idempotency_key` returns the first call's id.
        `triples` take the place of what the extractor would read. `subjects` name the people whom it is
        about, so that an erasure finds it where the text does not name them. A keyword overrides `ctx`.
        """
        fields: dict[str, Any] = {
            "text": text,
            "source": source,
            "session": session,
            "speaker": speaker,
            "at": at,
            "metadata": metadata,
            "confidence": confidence,
            "importance": importance,
            "tags": tags,
            "subjects": subjects,
            "trace_id": trace_id,
            "derived_from": derived_from,
            "triples": triples,
            "visibility": visibility,
            "team": team,
            "idempotency_key": idempotency_key,
        }
        if ctx is not None:
            checks.instance(ctx, "ctx", ObserveContext)
            fields.update(
                {name: getattr(ctx, name) for name in ObserveContext.__match_args__ if fields[name] is None}
            )
        now = self._client.connection.now()
        return store(self._client, [episodes.Observation.of(fields, now, self._name_of)], now).ids[0]

    def observe_many(self, observations: Iterable[Mapping[str, Any] | str]) -> list[int]:
        """Store texts, or dicts of `observe`'s keywords, in one commit: all or none. Ids are in order."""
        now = self._client.connection.now()
        return store(self._client, episodes.Observation.many(observations, now, self._name_of), now).ids

    def get_episode(self, id: int) -> Episode | None:
        """The episode, or None if it was unlearned or is neither this scope's nor shared with it."""
        request = ReadFunction(episodes.get, (checks.identifier(id, "the episode id"),), {}, catch_up=True)
        if (own := self._client.ask(request)) is not None:
            return own
        return next(filter(None, self._client.ask_scopes(request, sharing.shared_scopes(self._client))), None)

    def supersede(self, old: int, new: int) -> None:
        """End `old`'s validity where `new`'s begins. Recall as of an earlier time still finds `old`."""
        self._client.ask(episodes.Supersede(checks.identifier(old, "old"), checks.identifier(new, "new")))

    def between(
        self,
        start: TimeLike,
        end: TimeLike,
        *,
        session: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Episode]:
        """The episodes that happened from `start` to `end`, both included, earliest first.

        A date as the end means that whole day, in UTC.
        """
        bounds = times.to_micros(start, "start"), times.end_micros(end, "end")
        first = checks.identifier(offset, "offset")
        page = slice(first, None if limit is None else first + checks.identifier(limit, "limit"))
        session = checks.optional_label(session, "session")
        return self._client.read_caught_up(episodes.between, *bounds, session, page)


def store(client: ScopeClient, observations: list[episodes.Observation], now: int) -> episodes.Stored:
    audiences = {observation.audience for observation in observations} or {episodes.Audience()}
    if len(audiences) > 1:
        raise InvalidInputError(
            "one call is one commit, so it stores in one place: this scope, one team or the organisation"
        )
    with collector_paused(len(observations)):
        stored = sharing.destination(client, *audiences.pop()).ask(episodes.Observe(observations), now)
    warn_of_schema(stored.warnings, stacklevel=3)
    return stored
