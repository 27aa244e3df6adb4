"""`Memory`: a handle on one scope of a store. Each method checks its arguments and sends one request."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, Unpack

from mnemolog.actors import sql, verify
from mnemolog.actors.chores import FailedJob
from mnemolog.actors.client import Client, Connection, storage_at
from mnemolog.actors.config import Config
from mnemolog.actors.erasure import coordinator
from mnemolog.actors.erasure.reports import PurgeReport, RestoreReport, UnlearnReport
from mnemolog.actors.erasure.requests import ReadAudits
from mnemolog.actors.erasure.targets import UnlearnTarget
from mnemolog.actors.requests import episodes, facts, upkeep
from mnemolog.actors.requests.recall import RecallQuery
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.store import OpenMode
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.hdc.kernels import default_kernels
from mnemolog.projections.records import Episode, Fact
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import Query, QueryFilters, Recall
from mnemolog.projections.triples import Triple, Value
from mnemolog.workers import encoders

if TYPE_CHECKING:
    import pyarrow as pa

DEFAULT_SCOPE = "default"

StorePath = str | os.PathLike[str]
_SHORT_NAMES = {"session": "session_id", "as_of": "valid_as_of"}


class RecallOptions(QueryFilters, total=False):
    """`recall` also takes the names that `observe` and `query_knowledge` use."""

    session: str | None
    as_of: TimeLike | None


@dataclass(frozen=True, slots=True)
class ReplayReport:
    state_digest: str  # of the handle's scope
    digests: dict[str, str]  # of every scope, by name
    events: int
    seconds: float


class Memory:
    """Long-term memory for one agent. Safe to share between threads; processes each open their own.

    Times are datetimes, dates or ISO 8601 text. One without a zone is read as UTC.
    """

    def __init__(self, client: Client, owns_connection: bool) -> None:
        """Use `Memory.open`."""
        self._client = client
        self._owns_connection = owns_connection

    @classmethod
    def open(
        cls,
        path: StorePath,
        config: Config | None = None,
        *,
        scope: str = DEFAULT_SCOPE,
        create: bool = True,
        **options: Any,
    ) -> Self:
        """Open the store in a folder, making it if there is none. Keywords are `Config`'s fields."""
        return cls._connect(
            path, config, scope, "open_or_create" if checks.flag(create, "create") else "open", options
        )

    @classmethod
    def create(
        cls, path: StorePath, config: Config | None = None, *, scope: str = DEFAULT_SCOPE, **options: Any
    ) -> Self:
        """As `open`, but refuses a store that exists."""
        return cls._connect(path, config, scope, "create", options)

    @classmethod
    def _connect(
        cls, path: StorePath, config: Config | None, scope: str, mode: OpenMode, options: dict[str, Any]
    ) -> Self:
        if not isinstance(config, Config | None):
            raise InvalidInputError(
                f"config must be a Config, not {type(config).__name__}; pass the scope as scope="
            )
        name = checks.scope_name(scope)
        connection = Connection(storage_at(path), (config or Config()).changed(**options), mode)
        return cls(Client(connection, name), owns_connection=True)

    def close(self, wait: bool = True) -> None:
        """Finish background work, unless `wait` is false, and release the store.

        Work that is left is taken up by the next handle that uses its scope. Closing a handle that
        came from `scope()` does nothing.
        """
        connection = self._client.connection
        if self._owns_connection and connection.is_open:
            try:
                if wait:
                    self._client.ask_every_engine(upkeep.Flush(retry=False))
            finally:
                connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close(wait=error is None)

    def __repr__(self) -> str:
        return f"<Memory {self._client.connection.store.storage.location} scope={self.scope_name!r}>"

    @property
    def scope_name(self) -> str:
        return self._client.scope_name

    def scope(self, name: str) -> Self:
        """A handle on another scope of the same store. It is cheap, and lives as long as this one."""
        return type(self)(Client(self._client.connection, checks.scope_name(name)), owns_connection=False)

    def scopes(self) -> list[str]:
        """The names of all scopes that were ever written to."""
        return sorted(self._scope_names().values())

    # Episodes

    def observe(
        self,
        text: str,
        *,
        source: str | None = None,
        session: str | None = None,
        speaker: str | None = None,
        at: TimeLike | None = None,
        metadata: Mapping[str, Any] | None = None,
        confidence: float = 1.0,
        trace_id: str | None = None,
        derived_from: Sequence[int] | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        """Store an episode durably, and return its id.

        `at` is when it happened, now by default. An episode is unlearned along with any that it is
        `derived_from`. Repeating a call with the same `idempotency_key` returns the first call's id.
        """
        now = self._client.connection.now()
        fields = {
            "text": text,
            "source": source,
            "session": session,
            "speaker": speaker,
            "at": at,
            "metadata": metadata,
            "confidence": confidence,
            "trace_id": trace_id,
            "derived_from": derived_from,
            "idempotency_key": idempotency_key,
        }
        return self._client.ask(episodes.Observe([episodes.Observation.of(fields, now)]), now).ids[0]

    def observe_many(self, observations: Iterable[Mapping[str, Any] | str]) -> list[int]:
        """Store texts, or dicts of `observe`'s keywords, in one commit: all or none. Ids are in order."""
        now = self._client.connection.now()
        checked = episodes.Observation.many(observations, now)
        return self._client.ask(episodes.Observe(checked), now).ids

    def get_episode(self, id: int) -> Episode | None:
        """None if the scope has no such episode, or it was unlearned."""
        return self._client.ask(episodes.GetEpisode(checks.identifier(id, "the episode id")))

    def supersede(self, old: int, new: int) -> None:
        """End `old`'s validity where `new`'s begins. Recall as of an earlier time still finds `old`."""
        self._client.ask(episodes.Supersede(checks.identifier(old, "old"), checks.identifier(new, "new")))

    def between(self, start: TimeLike, end: TimeLike) -> list[Episode]:
        """The episodes that happened from `start` to `end`, both included, earliest first."""
        return self._client.ask(
            episodes.Between(times.to_micros(start, "start"), times.to_micros(end, "end"))
        )

    # Facts

    def learn(
        self,
        subject: str,
        predicate: str,
        object: Value,
        *,
        valid_from: TimeLike | None = None,
        valid_until: TimeLike | None = None,
        source_episodes: Sequence[int] | None = None,
        confidence: float = 1.0,
        supersede: bool | None = None,
        source: str | None = None,
        session: str | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        """Assert a fact, from `valid_from` or now, and return the assertion's id.

        It ends the subject's other values for this predicate, unless `supersede` is false or the
        predicate is among `multi_valued_predicates`. It goes when all its `source_episodes` are unlearned.
        """
        request = facts.Learn(
            Triple(subject, predicate, object, confidence),
            times.optional_micros(valid_from, "valid_from"),
            times.optional_micros(valid_until, "valid_until"),
            checks.identifiers(source_episodes, "source_episodes"),
            None if supersede is None else checks.flag(supersede, "supersede"),
            checks.optional_label(source, "source"),
            checks.optional_label(session, "session"),
            checks.optional_label(idempotency_key, "idempotency_key"),
        )
        return self._client.ask(request)

    def query_knowledge(
        self,
        entity: str,
        as_of: TimeLike | None = None,
        *,
        transaction_as_of: TimeLike | None = None,
        predicate: str | None = None,
        incoming: bool = False,
        history: bool = False,
    ) -> list[Fact]:
        """The facts with this subject that hold at `as_of` or now, as known at `transaction_as_of` or now.

        `incoming` adds those that have the entity as their object. `history` adds, after the ones that
        hold, those that don't.
        """
        request = facts.QueryKnowledge(
            checks.label(entity, "entity"),
            times.optional_micros(as_of, "as_of"),
            times.optional_micros(transaction_as_of, "transaction_as_of"),
            checks.optional_label(predicate, "predicate"),
            checks.flag(incoming, "incoming"),
            checks.flag(history, "history"),
        )
        return self._client.ask(request)

    # Recall

    def recall(self, query: str | Query, k: int | None = None, **options: Unpack[RecallOptions]) -> Recall:
        """The episodes and facts that best answer a cue or a `Query`. Keywords override its fields."""
        started = time.perf_counter()
        changes: dict[str, Any] = {_SHORT_NAMES.get(name, name): value for name, value in options.items()}
        for short, name in _SHORT_NAMES.items():
            if short in options and name in options:
                raise InvalidInputError(f"{short} and {name} are the same option; give only one")
        if k is not None:
            changes["k"] = k
        asked = query if isinstance(query, Query) else Query.cue(query)
        result = self._client.ask(RecallQuery(asked.replace(**changes)))
        return replace(result, elapsed_ms=(time.perf_counter() - started) * 1000)

    # Unlearning

    def unlearn(self, target: UnlearnTarget, reason: str, requested_by: str | None = None) -> UnlearnReport:
        """Hide the target, and all that was derived from it, from every read at once.

        `reason` and `requested_by` stay in the audit record for ever, so keep the data out of them.
        The bytes stay on disk until `purge`.
        """
        if not isinstance(target, UnlearnTarget):
            raise InvalidInputError(f"target must be an UnlearnTarget, not {type(target).__name__}")
        reason, requested_by = (
            checks.label(reason, "reason"),
            checks.optional_label(requested_by, "requested_by"),
        )
        return coordinator.unlearn(self._client, target, reason, requested_by)

    def unlearn_report(self, audit_id: int) -> UnlearnReport:
        return self._client.ask(ReadAudits(checks.identifier(audit_id, "audit_id")))[0]

    def unlearn_history(self, since: TimeLike | None = None) -> list[UnlearnReport]:
        """This scope's audit records, oldest first."""
        return self._client.ask(ReadAudits(since=times.optional_micros(since, "since")))

    def restore_within_window(self, audit_id: int) -> RestoreReport:
        """Undo an unlearn that is neither purged nor past `tombstone_retention`."""
        return coordinator.restore(self._client, checks.identifier(audit_id, "audit_id"))

    def purge(self, audit_id: int) -> PurgeReport:
        """Remove what an unlearn hid from every file of the store, for good."""
        return coordinator.purge(self._client, checks.identifier(audit_id, "audit_id"))

    # The store

    def flush(self) -> list[FailedJob]:
        """Wait until the workers are idle. Failed jobs are tried again; returns those that still fail."""
        self._client.ask(upkeep.Settle())
        request = upkeep.Flush(retry=True, asking_scope=self._client.scope_id)
        return [job for jobs in self._client.ask_every_engine(request) for job in jobs]

    def state_digest(self) -> str:
        """A hash of all this scope's state, once its background work is done. Ids are no part of it."""
        return self._client.ask(upkeep.StateDigest())

    def replay(self) -> ReplayReport:
        """Drop all state in memory and fold every scope again from the log, checking each hash."""
        self._client.ask_every_engine(upkeep.Flush(retry=False))
        started = time.perf_counter()
        parts = self._client.ask_every_partition(upkeep.ReplayPartition())
        found = {scope_id: pair for part in parts for scope_id, pair in part.digests.items()}
        own = self._client.scope_id
        return ReplayReport(
            state_digest=found[own][1] if own in found else Scope(own, None, default_kernels()).digest(),
            digests=dict(sorted((name, digest) for name, digest in found.values() if name is not None)),
            events=sum(part.events for part in parts),
            seconds=time.perf_counter() - started,
        )

    def verify(self) -> verify.VerifyReport:
        """Check every file and hash of the whole store."""
        return verify.verify(self._client.connection.open_store)

    def sql(self, statement: str, *, all_scopes: bool = False) -> pa.Table:
        """Run one SELECT on this scope's log with DuckDB. Unlearned content is not there to be seen."""
        scope_id = None if checks.flag(all_scopes, "all_scopes") else self._client.scope_id
        return sql.query(self._client.connection.open_store, checks.text(statement, "the SQL"), scope_id)

    def stats(self) -> upkeep.Stats:
        return self._client.ask(upkeep.CountScope())

    def migrate_encoders(self, encoder: encoders.EncoderOption) -> list[FailedJob]:
        """Make another encoder the store's, and encode every scope with it. Returns as `flush` does.

        Episodes are found by keyword until their turn comes. If this is interrupted, call it again.
        """
        self._client.ask_every_engine(upkeep.UseEncoder(encoders.choose(encoder)))
        self._client.ask_scopes(upkeep.Settle(), self._scope_names())
        return self.flush()

    def _scope_names(self) -> dict[str, str]:
        parts = self._client.ask_every_partition(upkeep.ListScopes())
        return {scope_id: name for part in parts for scope_id, name in part.items()}
