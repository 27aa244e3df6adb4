"""The steps of a purge that run at a partition's owner."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mnemolog.actors.engine.snapshots import keeper
from mnemolog.actors.requests.base import Command, Operation
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.erasure.audits import advance, find
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import compaction, events, times
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.rows import CONTROL, NO_SCOPE
from mnemolog.eventlog.store import partition_of
from mnemolog.projections.columns import Array
from mnemolog.projections.control import Audit, Control, selected_by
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
class _Fence(Command[tuple[Array, Counter[int]]]):
    """Lists what the scope loses. Returns all that must be gone, and how many each purge accounts for.

    Both are as if the purges had run one after another.
    """

    audit_ids: list[int]

    def decide(self, scope: Scope, transaction: Transaction) -> tuple[Array, Counter[int]]:
        control, ledger, counts = transaction.control, scope.ledger, Counter[int]()
        started = [one for one in control.audits.values() if one.purge_started_at is not None]
        doomed, listed = ledger.ids[~ledger.alive_without(control.erased)], scope.fenced.values
        for place, audit_id in enumerate(self.audit_ids):
            later = set(self.audit_ids[place + 1 :])
            selected = selected_by(one for one in started if one.id not in later)
            before, doomed = doomed, ledger.ids[~ledger.alive_without(selected)]
            unlisted, listed = np.setdiff1d(doomed, listed), np.union1d(doomed, listed)
            if len(unlisted) or control.audits[audit_id].purged_at is None:
                transaction.add(events.Erased(audit_id, unlisted.tolist()))
            counts[audit_id] = len(control.line.own(np.setdiff1d(doomed, before).tolist()))
        return doomed, counts


class Erasure(NamedTuple):
    events: Counter[int]  # by audit id
    files: int

    @classmethod
    def total(cls, parts: Sequence["Erasure"]) -> "Erasure":
        return cls(sum((one.events for one in parts), Counter()), sum(one.files for one in parts))


@dataclass(frozen=True, slots=True)
class PurgePartition(Operation[Erasure]):
    audit_ids: list[int]
    losers: dict[str, list[int]]  # for each scope, the purges that take something from it

    def run(self, owner: Owner, call: Call) -> Erasure:
        # No later snapshot can have the content, since the purge has started.
        audits = owner.control_log.current().audits
        concerned = {scope for one in self.audit_ids for scope in audits[one].event.scopes}
        here = (one for one in concerned if partition_of(one) == call.partition)
        keeper.discard(owner.store.storage, owner.store.line, here)
        return self._from_log(owner, call)

    def _from_log(self, owner: Owner, call: Call) -> Erasure:
        if not self.losers:  # a writer that died may still have left a temporary file
            compaction.sweep(owner.store.log(call.partition).view())
            return Erasure(Counter(), 0)
        outcomes = owner.ask(
            *(Call(_Fence(ids), call.partition, scope, None, call.now) for scope, ids in self.losers.items())
        )
        doomed = np.concatenate([ids for ids, _ in outcomes])
        # They include other purges', whose start may be visible and yet not durable if its writer failed.
        owner.control_log.make_durable()
        owner.wait_for_files()  # its output may hold the content, until it is swept
        files = compaction.erase(owner.store.log(call.partition), doomed.tolist())
        owner.unload(call.partition, self.losers)
        return Erasure(sum((counts for _, counts in outcomes), Counter()), files)


@dataclass(frozen=True, slots=True)
class FinishPurge(Operation[Erasure]):
    """Erase the targets, those of restored unlearns and released rules, and the redacted copies; then end."""

    events_erased: dict[int, int]  # by audit id

    def run(self, owner: Owner, call: Call) -> Erasure:
        control, counts = owner.control_log.current(), self.events_erased
        audits = [one for one in control.audits.values() if one.id in counts or one.status == "restored"]
        files = erase_from_control(owner, control, control.erasable_with(audits))

        def finish(control: Control, _: int) -> list[Draft]:
            return [
                Draft(events.PurgeFinished(audit_id, count + 1), NO_SCOPE, call.now, (), call.key(place))
                for place, (audit_id, count) in enumerate(counts.items())
                if control.audits[audit_id].purged_at is None
            ]

        finished = owner.control_log.commit(finish).audits
        return Erasure(Counter({one: finished[one].events_erased for one in counts}), files)


@dataclass(frozen=True, slots=True)
class LoadAgain(Operation[None]):
    """Load a scope after a purge, and wait for its new snapshot."""

    def run(self, owner: Owner, call: Call) -> None:
        # The first read lets the owner hear of the purge, and drop what it has of the scope from before.
        for _ in range(2):
            owner.ask(call._replace(request=ReadFunction(_nothing, (), {}, catch_up=False)))
        owner.wait_for_files()


def _nothing(scope: Scope, now: int) -> None:
    pass


def erase_from_control(owner: Owner, control: Control, ids: list[int]) -> int:
    """Erase these control events, and the targets of released rules. Returns how many files held some."""
    if control.released_targets:
        owner.store.sync([CONTROL])  # or a power cut could take back another writer's release
    return compaction.erase(owner.store.log(CONTROL), [*ids, *control.released_targets])
