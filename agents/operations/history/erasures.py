"""Carrying a store's unlearns over to a fork, an import or a restored backup of it."""

import contextlib
import itertools
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from mnemolog.actors.config import Config
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.requests.erasure import hiding
from mnemolog.actors.requests.erasure.rules import Record
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import backends, checks, events, times
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import HeldError, InvalidInputError
from mnemolog.eventlog.lines import MAIN
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.eventlog.store import Store
from mnemolog.operations import files
from mnemolog.operations.erasure import coordinator, holds, in_branches, purges
from mnemolog.operations.erasure.reports import PurgeReport, UnlearnPlan, UnlearnReport, report_of
from mnemolog.operations.history import branches, erasure_ledger
from mnemolog.operations.history.erasure_ledger import BlockEntry, Entry, Original
from mnemolog.operations.history.own_findings import OwnFindings
from mnemolog.operations.proof import signing
from mnemolog.projections.control import Audit, Control
from mnemolog.projections.erasure.impact import Impact
from mnemolog.projections.erasure.selection import Selected
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.scope import Scope


@dataclass(frozen=True, slots=True)
class ErasuresReport:
    """What `apply_erasures` purged and placed."""

    audit_ids: list[int]  # of this store's unlearns that the call purged; empty if nothing was left to do
    events_erased: int
    block_ids: list[int] = field(default_factory=list)  # of the blocks that the call placed here
    rules_not_carried: list[int] = field(
        default_factory=list
    )  # the original's newer holds and retention rules
    branches_dropped: list[str] = field(default_factory=list)  # here, since the original has dropped them


@dataclass(frozen=True, slots=True)
class LedgerReport:
    """What `export_erasures` wrote."""

    location: str
    unlearns: int
    sha256: str  # as the certificates of a copy that it cleans name it
    signed: bool


def export(client: ScopeClient, path: object) -> LedgerReport:
    client.connection.require_main_line("the erasure ledger")
    store, config = client.connection.open_store, client.connection.config
    destination, key = files.outside(store, path, "the ledger"), signing.configured_key(store, config)
    erasure_ledger.require_replaceable(destination, store)
    saved = erasure_ledger.save(Original(store).ledger(client.connection.now(), client), destination, key)
    return LedgerReport(str(destination), len(saved.ledger.unlearns), saved.sha256, key is not None)


def is_ledger(source: object) -> bool:
    """Whether this names a file, and so no store."""
    return isinstance(source, str | os.PathLike) and os.path.isfile(os.path.expanduser(source))


class Erasures:
    """An original's unlearns, from the store itself or from its ledger, and a copy to apply them to."""

    def __init__(self, client: ScopeClient, source: object, public_key: object) -> None:
        client.connection.require_main_line("applying erasures")
        self._client, self._store = client, client.connection.open_store
        self._purges: list[PurgeReport] = []
        self._refusals: list[HeldError] = []
        self._gone: set[int] = set()
        self._original: Original | None = None
        self._ledger_sha256 = self._key_sha256 = None
        if is_ledger(source):
            path = files.path_of(source, "the ledger")
            self._ledger, self._ledger_sha256, self._key_sha256 = erasure_ledger.load(path, public_key)
            self._require_origin(self._ledger.origin, f"the store that the ledger {path} is of")
            return
        if public_key is not None:
            raise InvalidInputError("a public key checks a ledger's file, and the original is not one")
        store = Store(backends.storage_at(source, client.connection.config.storage_options))
        if os.path.realpath(store.storage.location) == os.path.realpath(self._store.storage.location):
            raise InvalidInputError("name the original store, not this one")
        self._require_origin(store.origin, store.storage.location)
        self._original = Original(store)
        with _reading(store, client) if self._original.may_be_held else contextlib.nullcontext() as theirs:
            self._ledger = self._original.ledger(client.connection.now(), theirs)

    def unapplied(self) -> list[UnlearnReport]:
        """A dry run: the original's unlearns for which `apply` has something to do."""
        left, control = self._still_here(), self._client.connection.control()
        late, suppressed = self._own_findings(), control.suppressed.tolist()
        return [
            self._report(entry)
            for entry in self._ledger.unlearns
            if left.intersection(entry.events)
            or left.intersection(entry.suppressed).difference(suppressed)
            or self._branch_events(entry, [])
            or late.awaits(entry)
            or late.selected(entry)
            or late.suppressed(entry).difference(suppressed)
        ]

    def undropped(self) -> list[str]:
        """A dry run: the branches that `apply` would drop."""
        return [line.name for line in self._ledger.branches_to_drop(self._store)]

    def apply(self) -> ErasuresReport:
        """What a legal hold covers is only hidden, and its refusal is raised once all the rest is done."""
        connection, left = self._client.connection, self._still_here()
        for entry in self._ledger.unlearns:
            self._carry_holds(entry, left)
        # First those that are only hidden here: a backup's own record of one, or an interrupted call's.
        own = self._own_audits(connection.control(), left)
        for audit in itertools.chain(*own.values()):
            if audit.purged_at is None:
                self._purge(audit.id)
        late = self._own_findings()
        late.settle()
        left = self._still_here() if self._purges else left
        for entry in self._ledger.unlearns:
            taken = {event for audit in own[entry.request] for event in audit.selected.tolist()}
            self._erase(entry, late, left, taken, self._branch_events(entry, own[entry.request]))
            basis = left.intersection(entry.suppressed) | late.suppressed(entry)
            self._suppress(entry, basis - self._gone)
        connection.control_log.commit(lambda control, _: self._records(control, left))
        blocks = [self._carry_block(one) for one in self._ledger.blocks_lacking(self._store)]
        dropped = self._drop_branches()
        if refusals := self._refusals:
            more = f" (and {len(refusals) - 1} more)" if len(refusals) > 1 else ""
            held_by = sorted({hold for one in refusals for hold in one.holds})
            raise HeldError(f"{refusals[0]}{more}; all the rest was applied", held_by)
        audit_ids, erased = (
            [one.audit_id for one in self._purges],
            sum(one.events_erased for one in self._purges),
        )
        return ErasuresReport(audit_ids, erased, blocks, self._ledger.rules_lacking(self._store), dropped)

    def _drop_branches(self) -> list[str]:
        """No later unlearn of the original can name what only these held, so they must go whole."""
        dropped, held = [], set[int]()
        for line in self._ledger.branches_to_drop(self._store):
            if line.id in held:
                continue
            try:
                branches.drop(self._client, line.name)
            except HeldError as refusal:
                self._refusals.append(refusal)
                held.update(one.id for one in line.ancestors)
            except InvalidInputError as error:  # a branch that was made here goes on from it
                error.add_note("the original has dropped it; its unlearns and blocks were applied")
                raise
            else:
                dropped.append(line.name)
        return dropped

    def _carry_block(self, block: BlockEntry) -> int:
        reason, principal = self._ledger.reason_for(block), self._client.connection.config.principal
        event = events.NamesBlocked(block.action, reason, scopes=block.scopes, principal=principal)
        return self._client.ask(Record(event, block.names))

    def _carry_holds(self, entry: Entry, left: set[int]) -> None:
        """The copy may be all that is left of what the original had to keep. One release here ends it."""
        if left.issuperset(entry.holds) or not (held := sorted(left.intersection(entry.events))):
            return
        reason = f"the original holds {self._label(entry)}"
        if all(rule.event.reason != reason for rule in self._client.connection.control().rules.values()):
            holds.place(self._client, UnlearnTarget("events", held), None, reason)

    def _require_origin(self, origin: str, name: str) -> None:
        if origin != self._store.origin:
            raise InvalidInputError(f"this store is not a copy of {name}")

    def _still_here(self) -> set[int]:
        """Those of the ledger's events that have content in this store."""
        ours = erasure_ledger.stored(self._store, self._ledger.hashes)
        return {event for event, one in ours.items() if one.salt and one.hash == self._ledger.hashes[event]}

    def _branch_events(self, entry: Entry, taken_by: list[Audit]) -> dict[int, list[int]]:
        """By line, what is still here of the original's branches. A fork of one has it on its main line."""
        found, wanted, control = {}, set(entry.branch_events), self._client.connection.control()
        for line in control.lines.values() if wanted else ():
            ours = erasure_ledger.stored(self._store.on(line), {event for event, _ in wanted})
            ids = {event for event, one in ours.items() if one.salt and (event, one.hash) in wanted}
            for audit in taken_by:
                ids.difference_update(
                    audit.in_branches.get(line.id, ()) if line.is_branch else audit.selected
                )
            if ids:
                found[line.id] = sorted(ids)
        return found

    def _own_findings(self) -> OwnFindings:
        return OwnFindings(self._client, self._ledger, self._original)

    def _erase(
        self, entry: Entry, late: OwnFindings, left: set[int], taken: set[int], by_line: dict[int, list[int]]
    ) -> None:
        going = left.intersection(entry.events).union(by_line.pop(MAIN.id, ()), late.selected(entry))
        going |= late.placeholders(entry, going)
        while (going := going - taken - self._gone) or by_line:
            taken.update(going)
            copies = left.intersection(self._ledger.copies)
            find, by_line = in_branches.listed(by_line), {}
            report = coordinator.unlearn_events(
                self._client, sorted(going), *self._why(entry), copies, commitment=entry.commitment, find=find
            )
            self._purge(report.audit_id)
            late.refresh()  # this store's workers may have read an episode meanwhile
            going = late.selected(entry)

    def _suppress(self, entry: Entry, basis: set[int]) -> None:
        client = self._client
        if basis and (new := sorted(basis.difference(client.connection.control().suppressed.tolist()))):
            parts = client.ask_scopes(ReadFunction(_suppression, (new,), {}, catch_up=False), entry.scopes)
            target, clock = UnlearnTarget("belief", new[0]), client.connection.clock_kind
            self._purge(
                client.ask(
                    hiding.RecordUnlearn(target, parts, *self._why(entry), clock, [], entry.commitment)
                )
            )

    def _purge(self, audit_id: int) -> None:
        try:
            self._purges.append(purges.purge(self._client, audit_id))
        except HeldError as refusal:
            self._refusals.append(refusal)
        else:
            self._gone.update(self._client.connection.control().audits[audit_id].selected.tolist())

    def _label(self, entry: Entry) -> str:
        return f"unlearn {entry.audit_id} of store {self._ledger.store_id}"

    def _why(self, entry: Entry) -> tuple[str, str | None]:
        """The reason and the requester. A ledger has neither."""
        if self._original is None:
            return self._label(entry), None
        event = self._original.audits[entry.audit_id].event
        return f"{self._label(entry)}: {event.reason}"[: checks.MAX_NAME_CHARS], event.requested_by

    def _report(self, entry: Entry) -> UnlearnReport:
        if self._original is not None:
            return report_of(self._original.audits[entry.audit_id])
        at, expiry = times.to_datetime(entry.at), times.to_datetime(entry.expires_at)
        known = {one.name for one in fields(UnlearnPlan)} & {one.name for one in fields(UnlearnReport)}
        counts: dict[str, Any] = {name: entry.counts[name] for name in known & entry.counts.keys()}
        return UnlearnReport(
            entry.audit_id,
            entry.status,
            entry.target_kind,
            None,
            self._label(entry),
            None,
            at,
            expiry,
            **counts,
        )

    def _own_audits(self, control: Control, left: set[int]) -> dict[str, list[Audit]]:
        """By request, the unlearns here that stand for it: the same record, and those made for it."""
        made = defaultdict(list)
        for one in control.audits.values():
            made[one.event.reason.partition(":")[0], one.event.commitment].append(one)
        found = {}
        for entry in self._ledger.unlearns:
            audit = control.audits.get(entry.audit_id)
            same = [audit] if audit and audit.id in left else []
            own = same + made[self._label(entry), entry.commitment]
            found[entry.request] = [one for one in own if one.restored_at is None]
        return found

    def _records(self, control: Control, left: set[int]) -> list[Draft]:
        """What lets the original's certificates be checked here, also where there was nothing to erase."""
        own, drafts, now = self._own_audits(control, left), [], self._client.connection.now()
        for entry in self._ledger.unlearns:
            ids, logged = [audit.id for audit in own[entry.request]], control.applied.get(entry.request)
            if logged is None or logged.audit_ids != ids:
                source = self._ledger.store_id, entry.audit_id, entry.request
                applied = events.UnlearnApplied(*source, ids, self._ledger_sha256, self._key_sha256)
                drafts.append(Draft(applied, NO_SCOPE, now))
        return drafts


@contextlib.contextmanager
def _reading(original: Store, like: ScopeClient) -> Iterator[ScopeClient]:
    keeps_time = ControlLog(original).at_open().simulated_time is not None
    config = Config(background=False, clock=None if keeps_time else like.connection.config.clock)
    with contextlib.closing(Connection.open(original.storage, config, "open")) as connection:
        yield ScopeClient(connection, like.scope_name)


def _suppression(scope: Scope, now: int, assertions: list[int]) -> hiding.ScopeMatches:
    """An unlearned belief's facts stay. They may not give rise to it here either, now or later."""
    basis = np.intersect1d(scope.facts.ids, assertions)
    selected = Selected(scope.beliefs.ids[scope.beliefs.remarks_on(basis.tolist())], basis)
    return hiding.ScopeMatches(scope.id, selected, selected.events, [], Impact(scope, selected).counts(), [])
