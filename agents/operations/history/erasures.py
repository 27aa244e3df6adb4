"""Carrying a store's unlearns over to a fork, an import or a restored backup of it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.requests.erasure import extractions, hiding
from mnemolog.actors.requests.erasure.extractions import Extractions
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.events import Event, Learned, to_event
from mnemolog.eventlog.rows import Row, log_of
from mnemolog.eventlog.store import Store
from mnemolog.operations.erasure import coordinator
from mnemolog.projections.control import Audit
from mnemolog.projections.erasure.impact import Impact
from mnemolog.projections.erasure.selection import Selected
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.scope import Scope


@dataclass(frozen=True, slots=True)
class ErasuresReport:
    """What `apply_erasures` purged."""

    audit_ids: list[int]  # of this store's unlearns that the call purged; empty if nothing was left to do
    events_erased: int


class _Comparison:
    """The original's unlearns, and which of the events that they name still have content in this store."""

    def __init__(self, client: ScopeClient, original: Store) -> None:
        store = client.connection.open_store
        if os.path.realpath(original.storage.location) == os.path.realpath(store.storage.location):
            raise InvalidInputError("name the original store, not this one")
        if not store.shares_origin_with(original):
            raise InvalidInputError(f"this store is not a copy of {original.storage.location}")
        control = ControlLog(original).current()
        wanted = [audit for audit in control.audits.values() if audit.restored_at is None]
        # Those whose location an unlearn of the original's erases.
        self.copies = {
            *control.redactions,
            *(one.copy for audit in wanted for one in control.redactions_for(audit)),
        }
        # Past the point where they parted, two stores give the same id to different events.
        ids = {event for audit in wanted for event in (audit.id, *audit.selected.tolist())}
        ids.update(event for audit in wanted for event in audit.event.suppressed or ())
        ids.update(self.copies)
        theirs = _content_hashes(original, ids, with_content=False)

        self._store, self._theirs, self.wanted, self.ids = store, theirs, wanted, ids

    def still_here(self, events: Iterable[int]) -> set[int]:
        ours = _content_hashes(self._store, events, with_content=True)
        return {event for event, content_hash in ours.items() if self._theirs.get(event) == content_hash}


class _OwnFindings:
    """What this store has read, or will read, from shared episodes whose findings an unlearn concerns."""

    def __init__(self, client: ScopeClient, original: Store, wanted: list[Audit]) -> None:
        self._client, self._store = client, client.connection.open_store
        self._hidden = {event for audit in wanted for event in audit.selected.tolist()}
        named = {event for audit in wanted for event in _named_by(audit)}
        self._original = Extractions(original, {scope for audit in wanted for scope in audit.event.scopes})
        self._named = {
            row.id: row for rows in self._original.findings.values() for row in rows if row.id in named
        }
        read = {
            episode: rows
            for episode, rows in self._original.findings.items()
            if episode not in self._hidden and any(row.id in named for row in rows)
        }
        theirs = _content_hashes(original, read, with_content=False)
        ours = _content_hashes(self._store, read, with_content=True)
        self._theirs = {episode: read[episode] for episode in ours if ours[episode] == theirs.get(episode)}
        self._scopes = {rows[0].scope for rows in self._theirs.values()}
        self.refresh()

    def refresh(self) -> None:
        self._ours = Extractions(self._store, self._scopes)

    def adopt(self) -> None:
        """Give the episodes that this store has yet to read what the original has kept from them."""
        results: defaultdict[str, dict[int, list[Event]]] = defaultdict(dict)
        for episode in self._unextracted():
            kept = self._kept(self._original.in_background[episode])
            results[self._scope_of(episode)][episode] = _events(kept)
        readings = self._readings(self._theirs)
        if scopes := results.keys() | readings.keys():
            self._client.ask_each_scope(
                {scope: extractions.Adopt(results[scope], readings[scope]) for scope in scopes}
            )
            self.refresh()

    def awaits(self, audit: Audit) -> bool:
        """Whether this store has yet to read an episode that the unlearn concerns, or may read it again."""
        episodes = {episode for episode, _ in self._among(_named_by(audit))}
        asked = {
            scope: ReadFunction(extractions.awaited, (readings,), {}, catch_up=False)
            for scope, readings in self._readings(episodes).items()
        }
        return bool(
            episodes & self._unextracted()
            or self._unguarded(audit, set())
            or any(any(self._client.ask_scopes(request, [scope])) for scope, request in asked.items())
        )

    def going_anyway(self, audit: Audit) -> set[int]:
        """The findings that go with a turn that the unlearn selects. To select them would retract them."""
        selected = set(audit.selected.tolist())
        return {
            event
            for event in selected & self._named.keys()
            if not selected.isdisjoint(self._original.turns_behind(self._named[event]))
        }

    def selected(self, audit: Audit) -> set[int]:
        """This store's counterparts of what the unlearn selects, if they still have content."""
        found = set()
        for episode, lost in self._lost(audit):
            kept = set(map(extractions.wording, self._kept(self._theirs[episode])))
            found |= {row.id for row in self._like(episode, lost) if extractions.wording(row) not in kept}
        return found

    def placeholders(self, audit: Audit, going: set[int]) -> set[int]:
        """Write one for each episode that would otherwise give an unlearned fact when it is read again."""
        episodes = defaultdict(list)
        for episode in sorted(self._unguarded(audit, going)):
            episodes[self._scope_of(episode)].append(episode)
        return {
            placeholder
            for scope, some in episodes.items()
            for part in self._client.ask_scopes(extractions.AddPlaceholders(some), [scope])
            for placeholder in part
        }

    def suppressed(self, audit: Audit) -> set[int]:
        """This store's counterparts of the assertions that may give rise to no belief."""
        return {
            row.id
            for episode, basis in self._among(set(audit.event.suppressed or ()))
            for row in self._like(episode, basis)
            if not basis.erased and extractions.wording(row) == extractions.wording(basis)
        }

    def _unextracted(self) -> set[int]:
        return (self._theirs.keys() & self._original.in_background.keys()) - self._ours.in_background.keys()

    def _readings(self, episodes: Iterable[int]) -> defaultdict[str, list[extractions.Reading]]:
        """By scope, the original's readings in force of those episodes that no reader has read here."""
        found = defaultdict(list)
        for episode in sorted(set(episodes) - self._ours.latest.keys()):
            row = self._original.latest.get(episode)
            if row is not None and (event := to_event(row)) and self._hidden.isdisjoint(row.sources):
                kept = [one for one in self._kept(self._theirs[episode]) if one.sources[0] == row.id]
                found[row.scope].append(extractions.Reading(event, list(row.sources), _events(kept)))
        return found

    def _unguarded(self, audit: Audit, going: set[int]) -> set[int]:
        """The episodes that lost a reader's fact in the original, and have nothing retracted here."""
        retracted = self._client.connection.control().retracted | going
        return {
            episode
            for episode, row in self._lost(audit)
            if row.kind == Learned.kind and row.sources[0] in self._original.readings
        } - {self._ours.episodes.get(event) for event in retracted}

    def _lost(self, audit: Audit) -> list[tuple[int, Row]]:
        return self._among(set(audit.selected.tolist()) - self.going_anyway(audit))

    def _among(self, ids: set[int]) -> list[tuple[int, Row]]:
        return [(episode, row) for episode, rows in self._theirs.items() for row in rows if row.id in ids]

    def _kept(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if not row.erased and row.id not in self._hidden]

    def _like(self, episode: int, theirs: Row) -> list[Row]:
        """This store's own findings of that kind. Those that both have are matched by id."""
        shared = {row.content_hash for row in self._theirs[episode]}
        return [
            row
            for row in self._ours.findings.get(episode, ())
            if row.kind == theirs.kind and not row.erased and row.content_hash not in shared
        ]

    def _scope_of(self, episode: int) -> str:
        return self._theirs[episode][0].scope


def _events(rows: list[Row]) -> list[Event]:
    return [event for event in map(to_event, rows) if event is not None]


def _named_by(audit: Audit) -> set[int]:
    return {*audit.selected.tolist(), *(audit.event.suppressed or ())}


def unapplied(client: ScopeClient, original: Store) -> list[Audit]:
    """A dry run: the original's unlearns for which `apply` has something to do."""
    comparison = _Comparison(client, original)
    left, suppressed = comparison.still_here(comparison.ids), client.connection.control().suppressed.tolist()
    late = _OwnFindings(client, original, comparison.wanted)
    return [
        audit
        for audit in comparison.wanted
        if left.intersection(audit.selected.tolist())
        or left.intersection(audit.event.suppressed or ()).difference(suppressed)
        or late.awaits(audit)
        or late.selected(audit)
        or late.suppressed(audit).difference(suppressed)
    ]


def apply(client: ScopeClient, original: Store) -> ErasuresReport:
    comparison = _Comparison(client, original)
    wanted, still_here = comparison.wanted, comparison.still_here
    # First those that are only hidden here: a backup's own record of one, or an interrupted call's.
    shared, reasons = still_here(audit.id for audit in wanted), {_reason(original, audit) for audit in wanted}
    purges = [
        coordinator.purge(client, own.id)
        for own in client.connection.control().audits.values()
        if own.restored_at is None
        and own.purged_at is None
        and (own.id in shared or own.event.reason in reasons)
    ]
    late = _OwnFindings(client, original, wanted)
    late.adopt()
    left, done = still_here(comparison.ids), set[int]()
    for audit in wanted:
        why = _reason(original, audit), audit.event.requested_by
        events = (left.intersection(audit.selected.tolist()) - late.going_anyway(audit)) | late.selected(
            audit
        )
        events |= late.placeholders(audit, events)
        while events := events - done:
            done.update(events)
            report = coordinator.unlearn_events(client, sorted(events), *why, left & comparison.copies)
            purges.append(coordinator.purge(client, report.audit_id))
            late.refresh()  # this store's workers may have read an episode meanwhile
            events = late.selected(audit)
        basis = (left.intersection(audit.event.suppressed or ()) | late.suppressed(audit)) - done
        if basis and (new := sorted(basis.difference(client.connection.control().suppressed.tolist()))):
            parts = client.ask_scopes(
                ReadFunction(_suppression, (new,), {}, catch_up=False), audit.event.scopes
            )
            audit_id = client.ask(
                hiding.RecordUnlearn(
                    UnlearnTarget("belief", new[0]), parts, *why, client.connection.clock_kind, []
                )
            )
            purges.append(coordinator.purge(client, audit_id))
    return ErasuresReport([purge.audit_id for purge in purges], sum(purge.events_erased for purge in purges))


def _suppression(scope: Scope, now: int, assertions: list[int]) -> hiding.ScopeMatches:
    """An unlearned belief's facts stay. They may not give rise to it here either, now or later."""
    basis = np.intersect1d(scope.facts.ids, assertions)
    selected = Selected(scope.beliefs.ids[scope.beliefs.remarks_on(basis.tolist())], basis)
    return hiding.ScopeMatches(scope.id, selected, selected.events, [], Impact(scope, selected).counts(), [])


def _reason(original: Store, audit: Audit) -> str:
    return f"unlearn {audit.id} of store {original.id}: {audit.event.reason}"[: checks.MAX_NAME_CHARS]


def _content_hashes(store: Store, events: Iterable[int], with_content: bool) -> dict[int, bytes]:
    """Events' content hashes. Each is salted, so it names one event in every copy, even once purged."""
    by_log: defaultdict[int, list[int]] = defaultdict(list)
    for event in events:
        by_log[log_of(event)].append(event)
    hashes: dict[int, bytes] = {}
    for number, ids in by_log.items():
        log = store.log(number)
        log.refresh()
        for table in log.tables():
            found = table.filter(pc.is_in(table["id"], pa.array(ids, pa.int64())))
            found = found.filter(pc.is_valid(found["salt"])) if with_content else found
            hashes.update(zip(found["id"].to_pylist(), found["content_hash"].to_pylist(), strict=True))
    return hashes
