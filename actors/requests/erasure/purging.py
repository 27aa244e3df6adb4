"""The steps of a purge that run at a partition's owner."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mnemolog.actors.engine.snapshots import keeper
from mnemolog.actors.requests.base import Command, Operation
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.erasure.audits import advance, find
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import compaction, events, times
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.rows import CONTROL, NO_SCOPE
from mnemolog.eventlog.store import partition_of
from mnemolog.projections.columns import Array
from mnemolog.projections.control import Audit, Control
from mnemolog.projections.scope import Scope


@dataclass(frozen=True, slots=True)
class StartPurge(Operation[bool]):
    """Returns whether the purge has started. If not, the caller must look at the holds again.

    This commit is where a purge and a hold are ordered: a hold that comes first is always seen.
    """

    audit_id: int
    holds_revision: int  # at which the caller found no hold in the way

    def run(self, owner: Owner, call: Call) -> bool:
        def start(control: Control, _: int) -> list[Draft]:
            audit = find(control, self.audit_id, None)
            if audit.restored_at is not None:
                raise InvalidInputError(
                    f"unlearn {audit.id} was restored; unlearn the data again to purge it"
                )
            if audit.purge_started_at is not None:
                return []
            if control.holds_revision != self.holds_revision and control.in_force(events.HoldPlaced):
                return []
            redactions = [Draft(one, NO_SCOPE, call.now) for one in control.redactions_for(audit)]
            started = events.PurgeStarted(audit.id, call.principal)
            return [*redactions, Draft(started, NO_SCOPE, call.now, (), call.key())]

        return owner.control_log.commit(start).audits[self.audit_id].purge_started_at is not None


@dataclass(frozen=True, slots=True)
class RestartWindow(Operation[None]):
    """Give an unlearn whose clock is unknown its whole window on the wall clock, which the caller is on."""

    audit_id: int

    def run(self, owner: Owner, call: Call) -> None:
        def restart(audit: Audit, _: Control) -> events.Event | None:
            if audit.status != "hidden" or audit.event.clock != events.UNKNOWN_CLOCK:
                return None
            end = audit.event.expires_at + max(call.now - audit.at, 0)
            return events.WindowRestarted(audit.id, min(end, times.LATEST), events.WALL_CLOCK)

        advance(owner, call, self.audit_id, None, restart)


@dataclass(frozen=True, slots=True)
class FencePartition(Command[None]):
    """Whoever writes to the partition after this knows of the unlearn."""

    audit_id: int

    def decide(self, scope: Scope, transaction: Transaction) -> None:
        transaction.add(events.Erased(self.audit_id, []))


@dataclass(frozen=True, slots=True)
class _Fence(Command[tuple[Array, int]]):
    """Lists what the scope loses. Returns all that must be gone, and how many this purge accounts for."""

    audit_id: int

    def decide(self, scope: Scope, transaction: Transaction) -> tuple[Array, int]:
        control, ledger = transaction.control, scope.ledger
        doomed = ledger.ids[~ledger.alive_without(control.purged)]
        unlisted = np.setdiff1d(doomed, scope.fenced.values)
        if len(unlisted) or control.audits[self.audit_id].purged_at is None:
            transaction.add(events.Erased(self.audit_id, unlisted.tolist()))
        new = np.setdiff1d(doomed, ledger.ids[~ledger.alive_without(control.erased)])
        return doomed, len(control.line.own(new.tolist()))


class Erasure(NamedTuple):
    events: int
    files: int


@dataclass(frozen=True, slots=True)
class PurgePartition(Operation[Erasure]):
    audit_id: int
    scope_ids: list[str]

    def run(self, owner: Owner, call: Call) -> Erasure:
        # No later snapshot can have the content, since the purge has started.
        concerned = owner.control_log.current().audits[self.audit_id].event.scopes
        here = (one for one in concerned if partition_of(one) == call.partition)
        keeper.discard(owner.store.storage, owner.store.line, here)
        return self._from_log(owner, call)

    def _from_log(self, owner: Owner, call: Call) -> Erasure:
        if not self.scope_ids:  # a writer that died may still have left a temporary file
            compaction.sweep(owner.store.log(call.partition).view())
            return Erasure(0, 0)
        fence = _Fence(self.audit_id)
        outcomes = owner.ask(
            *(Call(fence, call.partition, scope, None, call.now) for scope in self.scope_ids)
        )
        doomed = np.concatenate([ids for ids, _ in outcomes])
        # They include other purges', whose start may be visible and yet not durable if its writer failed.
        owner.control_log.make_durable()
        owner.wait_for_files()  # its output may hold the content, until it is swept
        files = compaction.erase(owner.store.log(call.partition), doomed.tolist())
        owner.unload(call.partition, self.scope_ids)
        return Erasure(sum(count for _, count in outcomes), files)


@dataclass(frozen=True, slots=True)
class FinishPurge(Operation[Erasure]):
    """Erase its target, those of restored unlearns and released rules, and the redacted copies; then end."""

    audit_id: int
    events_erased: int

    def run(self, owner: Owner, call: Call) -> Erasure:
        control = owner.control_log.current()
        audits = [
            one for one in control.audits.values() if one.id == self.audit_id or one.status == "restored"
        ]
        files = erase_from_control(owner, control, control.erasable_with(audits))

        def finish(audit: Audit, _: Control) -> events.Event | None:
            return events.PurgeFinished(audit.id, self.events_erased + 1) if audit.purged_at is None else None

        return Erasure(advance(owner, call, self.audit_id, None, finish).events_erased, files)


def erase_from_control(owner: Owner, control: Control, ids: list[int]) -> int:
    """Erase these control events, and the targets of released rules. Returns how many files held some."""
    if control.released_targets:
        owner.store.sync([CONTROL])  # or a power cut could take back another writer's release
    return compaction.erase(owner.store.log(CONTROL), [*ids, *control.released_targets])
