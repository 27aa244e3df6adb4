"""Methods about the store rather than its memories."""

import time
from dataclasses import astuple, dataclass

import pyarrow as pa

from mnemolog.actors.background.jobs import FailedJob
from mnemolog.actors.engine import dropped_branches
from mnemolog.actors.engine.status import StoreStatus, store_status
from mnemolog.actors.requests import clock, upkeep
from mnemolog.api.handle import Handle
from mnemolog.client.connection import clock_micros
from mnemolog.eventlog import checks, events
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.rows import CONTROL
from mnemolog.eventlog.times import TimeLike
from mnemolog.operations import migration, sql, sweeping
from mnemolog.operations.privacy import retention
from mnemolog.projections.hdc.kernels import default_kernels
from mnemolog.projections.scope import Scope


@dataclass(frozen=True, slots=True)
class ReplayReport:
    """The state that `replay` rebuilt from the log, as digests."""

    state_digest: str  # of the handle's scope
    digests: dict[str, str]  # of every scope, by name
    events: int
    seconds: float


class StoreMethods(Handle):
    def scopes(self) -> list[str]:
        """The names of all agents' scopes that were ever written to."""
        return sorted(named.text for named in self._scope_names().values() if named.space is None)

    def set_time(self, moment: TimeLike | float) -> None:
        """Move the store's simulated clock forward, for every handle and host.

        A number is seconds since 1970. The clock stands still between calls, and `admin.now()` reads it.
        """
        connection, at = self._client.connection, clock_micros(moment)
        connection.require_writable()
        if connection.control().simulated_time is None and connection.config.clock != events.SIMULATED_CLOCK:
            raise InvalidInputError('the store does not keep the time; open it with clock="simulated"')
        self._client.ask(clock.SetTime(at), at)

    def flush(self) -> list[FailedJob]:
        """Wait until the workers are idle. Failed jobs are tried again; returns those that still fail."""
        self._client.ask(upkeep.FlushScope())
        retention.upkeep(self._client)
        request = upkeep.Flush(retry=True, asking_scope=self._client.scope_id)
        return [job for jobs in self._client.ask_every_engine(request) for job in jobs]

    def state_digest(self) -> str:
        """A hash of all this scope's state, once its background work is done. Ids are no part of it."""
        return self._client.ask(upkeep.StateDigest())

    def replay(self) -> ReplayReport:
        """Drop all state in memory and fold every scope again from the log, checking each hash."""
        self._client.ask_every_engine(upkeep.Flush(retry=False))
        started = time.perf_counter()
        self._client.ask_every_partition(upkeep.Reload())
        parts = self._client.ask_every_partition(upkeep.ReplayPartition())
        found = {scope_id: pair for part in parts for scope_id, pair in part.digests.items()}
        own = self._client.scope_id
        return ReplayReport(
            state_digest=found[own][1] if own in found else Scope(own, None, default_kernels()).digest(),
            digests=dict(sorted((name, digest) for name, digest in found.values() if name is not None)),
            events=sum(part.events for part in parts),
            seconds=time.perf_counter() - started,
        )

    def compact(self) -> upkeep.CompactReport:
        """Merge every log's segments into packs now, and delete stray files. No state changes."""
        self._client.connection.require_writable()
        sweeping.sweep(self._client)
        dropped_branches.sweep(self._client.connection.store.storage, self._client.connection.control_log)
        numbers = self._client.connection.store.partition_numbers
        parts = self._client.ask_partitions({number: upkeep.Compact(number) for number in numbers})
        parts += self._client.ask_partitions({numbers[0]: upkeep.Compact(CONTROL)})
        return upkeep.CompactReport(*map(sum, zip(*map(astuple, parts), strict=True)))

    def sql(self, statement: str, *, all_scopes: bool = False) -> pa.Table:
        """Run one SELECT on this scope's views with DuckDB. Unlearned content is not there to be seen."""
        self._client.require_access()
        return sql.query(
            self._client, checks.text(statement, "the SQL"), checks.flag(all_scopes, "all_scopes")
        )

    def status(self) -> StoreStatus:
        """For operators: the logs' heads, and each owner's host, memory, lag and faults, and bad hosts."""
        connection = self._client.connection.present
        return store_status(
            connection.open_store, connection.runtime.owners(), connection.runtime.avoided_hosts()
        )

    def stats(self) -> upkeep.Stats:
        """Counts of what this scope holds."""
        return self._client.ask(upkeep.CountScope())

    def migrate_encoders(self, new_config: migration.Target) -> list[FailedJob]:
        """Encode every scope with another encoder, of text or of media, and make it the store's.

        The old one answers until then. If this is interrupted, call it again. Returns as `flush` does.
        """
        migration.migrate(self._client, new_config, self._scope_names())
        self._client.ask_scopes(upkeep.FlushScope(), self._scope_names())
        return self.flush()

    def _scope_names(self) -> dict[str, events.ScopeNamed]:
        parts = self._client.ask_every_partition(upkeep.ListScopes())
        return {scope_id: name for part in parts for scope_id, name in part.items()}
