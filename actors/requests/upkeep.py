"""Requests about the store rather than its memories: flushing, digests, counts, replay, migration."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mnemolog.actors.background.jobs import FailedJob, without_message
from mnemolog.actors.requests.base import Operation, Read
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.eventlog import compaction, events
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import to_rows
from mnemolog.eventlog.verification import checked_tables
from mnemolog.projections.folding import fold
from mnemolog.projections.scope import Scope
from mnemolog.workers.encoding.encoders import EncoderChoice


@dataclass(frozen=True, slots=True)
class Flush(Operation[list[FailedJob]]):
    retry: bool
    asking_scope: str = ""

    def run(self, owner: Owner, call: Call) -> list[FailedJob]:
        owner.background.flush(self.retry)
        owner.wait_for_files()
        own = set(owner.background.failures(self.asking_scope))
        return [job if job in own else without_message(job) for job in owner.background.failures()]


@dataclass(frozen=True, slots=True)
class FlushScope(Operation[None]):
    """Finish the background work of one scope."""

    def run(self, owner: Owner, call: Call) -> None:
        owner.catch_up(call)
        owner.background.finish(call.scope_id)
        owner.background.outbox.flush()


@dataclass(frozen=True, slots=True)
class FlushTraces(Operation[None]):
    """Commit the best-effort events that are waiting."""

    def run(self, owner: Owner, call: Call) -> None:
        owner.background.outbox.flush()


@dataclass(frozen=True, slots=True)
class StateDigest(Read[str]):
    def prepare(self, owner: Owner, call: Call) -> None:
        FlushScope().run(owner, call)

    def answer(self, scope: Scope, call: Call, prepared: None) -> str:
        return scope.digest()


@dataclass(frozen=True, slots=True)
class Stats:
    """One scope's counts. Episodes and facts leave out what is unlearned."""

    scope: str
    encoder: str | None
    episodes: int
    facts: int  # those that hold now
    events: int
    unlearned_events: int
    pending: int  # episodes not yet encoded, or not yet read by the extractor
    failed: list[FailedJob]


@dataclass(frozen=True, slots=True)
class CountScope(Read[Stats]):
    def prepare(self, owner: Owner, call: Call) -> list[FailedJob]:
        return owner.background.failures(call.scope_id)

    def answer(self, scope: Scope, call: Call, prepared: list[FailedJob]) -> Stats:
        return Stats(
            scope=(scope.label or "") if call.scope_name is None or call.space else call.scope_name,
            encoder=scope.encoder,
            episodes=int(np.count_nonzero(scope.episodes.alive)),
            facts=sum(period.holds_at(call.now) for period in scope.facts.periods()),
            events=len(scope.ledger),
            unlearned_events=int(np.count_nonzero(scope.ledger.unlearned())),
            pending=int(
                np.count_nonzero(
                    scope.unencoded()
                    | scope.unread.mask
                    | scope.readings.pending()
                    | scope.verdicts.pending()
                    | scope.tracks.pending()
                )
            ),
            failed=[failure for failure in prepared if scope.ledger.is_alive(failure.episode_id)],
        )


@dataclass(frozen=True, slots=True)
class ListScopes(Operation[dict[str, events.ScopeNamed]]):
    """The partition's scopes, by their ids. With `hidden`, those whose names are unlearned too."""

    hidden: bool = False

    def run(self, owner: Owner, call: Call) -> dict[str, events.ScopeNamed]:
        import pyarrow.compute as pc

        log = owner.store.log(call.partition)
        log.refresh()
        unlearned = owner.control_log.current().hidden
        names: dict[str, Any] = {}
        for table in log.tables():
            named = table.filter(pc.field("kind") == events.ScopeNamed.kind)
            names.update(
                (row.scope, events.to_event(row))
                for row in to_rows(named)
                if self.hidden or row.id not in unlearned
            )
        return names


class Replayed(NamedTuple):
    events: int
    digests: dict[str, tuple[str | None, str]]  # each scope's name and digest, by its id


@dataclass(frozen=True, slots=True)
class ReplayPartition(Operation[Replayed]):
    """Fold a partition from its files alone, checking every hash."""

    portable: ClassVar[bool] = True

    def run(self, owner: Owner, call: Call) -> Replayed:
        log = owner.store.log(call.partition)
        log.refresh()
        control = owner.control_log.current()
        scopes: dict[str, Scope] = {}

        def scope_of(scope_id: str) -> Scope:
            if scope_id not in scopes:
                scopes[scope_id] = Scope.knowing(scope_id, control, owner.config.compute.kernels())
                scopes[scope_id].follow(control)
            return scopes[scope_id]

        fold(checked_tables(log), scope_of)
        count = sum(len(scope.ledger) for scope in scopes.values())
        return Replayed(count, {scope.id: (scope.label, scope.digest()) for scope in scopes.values()})


@dataclass(frozen=True, slots=True)
class Reload(Operation[None]):
    """The owner forgets what it holds of the partition and of the control log."""

    def run(self, owner: Owner, call: Call) -> None:
        owner.control_log.reload()
        owner.unload(call.partition)


@dataclass(frozen=True, slots=True)
class CompactReport:
    """The Parquet files that make up the logs."""

    files_before: int
    files_after: int
    bytes_before: int
    bytes_after: int


@dataclass(frozen=True, slots=True)
class Compact(Operation[CompactReport]):
    log_number: int

    def run(self, owner: Owner, call: Call) -> CompactReport:
        owner.wait_for_files()
        owner.control_log.current()  # raises if that log has lost its end
        log = owner.store.log(self.log_number)
        log.refresh()
        before = _file_sizes(log)
        compaction.compact_fully(log)
        after = _file_sizes(log)
        return CompactReport(len(before), len(after), sum(before), sum(after))


def _file_sizes(log: Log) -> list[int]:
    return [pack.size_on_disk for pack in log.manifest.packs] + [segment.size_on_disk for segment in log.tail]


@dataclass(frozen=True, slots=True)
class UseEncoder(Operation[None]):
    choice: EncoderChoice

    def run(self, owner: Owner, call: Call) -> None:
        owner.background.encoding.migrate(self.choice, call.now)
