"""The steps of legal holds, retention and blocks that run at a partition's owner."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mnemolog.actors.requests.base import Operation, Read
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.erasure.purging import erase_from_control
from mnemolog.actors.requests.owner import Owner
from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.eventlog.rows import NO_SCOPE, Row, to_rows
from mnemolog.projections.columns import Array
from mnemolog.projections.control import Control
from mnemolog.projections.erasure import held
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.rules import RuleEvent
from mnemolog.projections.scope import Scope


@dataclass(frozen=True, slots=True)
class Record(Operation[int]):
    """Log a control event once, and return its id. A rule's erasable part follows it."""

    event: events.Event
    target_value: Any = None

    def run(self, owner: Owner, call: Call) -> int:
        key, event_id = call.key(), 0

        def decide(control: Control, next_id: int) -> list[Draft]:
            nonlocal event_id
            if (event_id := control.keys.get(key or b"", next_id)) != next_id:
                return []
            drafts = [Draft(self.event, NO_SCOPE, call.now, (), key)]
            if isinstance(self.event, RuleEvent):
                drafts.append(Draft(events.RuleTargeted(self.target_value), NO_SCOPE, call.now, [event_id]))
            return drafts

        owner.control_log.commit(decide)
        return event_id


@dataclass(frozen=True, slots=True)
class RecordRelease(Operation[None]):
    """End a rule, and erase its target. If that is cut short, the next release or purge does it."""

    rule_id: int
    reason: str | None

    def run(self, owner: Owner, call: Call) -> None:
        def release(control: Control, _: int) -> list[Draft]:
            if (rule := control.rules.get(self.rule_id)) is None:
                raise NotFoundError(f"there is no hold, retention rule or block with id {self.rule_id}")
            if call.key() in control.keys:
                return []
            if rule.released_at is not None:
                raise InvalidInputError(f"rule {rule.id} is already released")
            released = events.RuleReleased(rule.id, self.reason, call.principal)
            return [Draft(released, NO_SCOPE, call.now, [rule.id], call.key())]

        erase_from_control(owner, owner.control_log.commit(release), [])


class Covered(NamedTuple):
    selected: Array
    episodes: list[int]  # with those derived from the selection


@dataclass(frozen=True, slots=True)
class Cover(Read[Covered | None]):
    """What a target selects now, and what `hold_id` did when it was placed. None for an unknown id."""

    target: UnlearnTarget | None
    search: Search | None
    hold_id: int | None

    def prepare(self, owner: Owner, call: Call) -> Control:
        return owner.control_log.current()

    def answer(self, scope: Scope, call: Call, prepared: Control) -> Covered | None:
        ids = np.zeros(0, np.int64) if self.target is None else held.matching(scope, self.target, self.search)
        if ids is None:
            return None
        if self.hold_id is not None:
            ids = np.union1d(ids, np.intersect1d(prepared.rules[self.hold_id].selected, scope.ledger.ids))
        return Covered(ids, held.Held(scope, ids).episodes.tolist() if len(ids) else [])


@dataclass(frozen=True, slots=True)
class WouldLose(Read[bool]):
    """Whether these unlearns' purges would remove any of these held events, or what they hold in turn."""

    selected: Array
    audit_ids: list[int]

    def prepare(self, owner: Owner, call: Call) -> Control:
        return owner.control_log.current()

    def answer(self, scope: Scope, call: Call, prepared: Control) -> bool:
        audits = [prepared.audits[one] for one in self.audit_ids]
        going = np.concatenate([one.selected for one in audits])
        suppressed = np.array([event for one in audits for event in one.event.suppressed or ()], np.int64)
        return held.Held(scope, self.selected).lost_to(going, suppressed, prepared.purged)


@dataclass(frozen=True, slots=True)
class ToKeep(Read[Array]):
    selected: Array

    def answer(self, scope: Scope, call: Call, prepared: None) -> Array:
        return held.Held(scope, self.selected).to_keep()


@dataclass(frozen=True, slots=True)
class StoredBefore(Operation[dict[str, list[int]]]):
    """By scope, the line's own events that can expire and are older than a time. It loads no scope."""

    cutoff: int

    def run(self, owner: Owner, call: Call) -> dict[str, list[int]]:
        import pyarrow as pa
        import pyarrow.compute as pc

        log, found = owner.store.log(call.partition), defaultdict[str, list[int]](list)
        log.refresh()
        wanted = (
            pc.field("kind").isin([kind for kind, one in events.EVENT_TYPES.items() if one.expires])
            & pc.field("salt").is_valid()
            & (pc.field("tx_time").cast(pa.int64()) < self.cutoff)
            & ~pc.field("id").isin(pa.array(owner.control_log.current().hidden_by_main))
        )
        for table in log.tables(after=log.start.seq):
            old = table.select(["id", "scope", "kind", "salt", "tx_time"]).filter(wanted)
            for scope_id, event in zip(old["scope"].to_pylist(), old["id"].to_pylist(), strict=True):
                found[scope_id].append(event)
        return dict(found)


@dataclass(frozen=True, slots=True)
class Expired(Read[Array]):
    """Those of the `old` events that a caller wrote and that are visible. What was derived goes with them."""

    old: list[int]
    source: str | None
    happened_before: int | None  # adds the episodes whose own time is earlier than this

    def prepare(self, owner: Owner, call: Call) -> Control:
        return owner.control_log.current()

    def answer(self, scope: Scope, call: Call, prepared: Control) -> Array:
        if len(prepared.hidden_by_main) == len(prepared.hidden):
            return self._visible(scope)
        with scope.ledger.supposing(prepared.hidden_by_main, prepared.suppressed):
            return self._visible(scope)

    def _visible(self, scope: Scope) -> Array:
        episodes, facts, old = scope.episodes, scope.facts, np.array(self.old, np.int64)
        expired = np.isin(episodes.ids, old)
        if self.happened_before is not None:
            expired |= episodes.valid_starts < self.happened_before
        ids = episodes.ids[expired & episodes.alive].tolist()
        for row in np.flatnonzero(np.isin(facts.ids, old) & facts.alive).tolist():
            ids += [facts.ids[row]] * (facts.assertions[row].event.extractor is None)
        for journal in scope.journals:
            entries = (
                journal.entries[row]
                for row in np.flatnonzero(np.isin(journal.ids, old) & journal.alive).tolist()
            )
            ids += [one.id for one in entries if getattr(one.event, "extractor", None) is None]
        found = np.unique(np.array(ids, np.int64))
        if self.source is None:
            return found
        labelled = [one.labelled("source", self.source) for one in (episodes, facts, *scope.journals)]
        return np.intersect1d(found, np.concatenate(labelled))


@dataclass(frozen=True, slots=True)
class ListFlags(Operation[list[tuple[Row, Row]]]):
    """The partition's `flagged` events that have their content, hidden or not, each with its write."""

    def run(self, owner: Owner, call: Call) -> list[tuple[Row, Row]]:
        import pyarrow as pa
        import pyarrow.compute as pc

        log = owner.store.log(call.partition)
        log.refresh()

        def rows(wanted: pc.Expression) -> list[Row]:
            wanted &= pc.field("salt").is_valid()
            return [row for table in log.tables() for row in to_rows(table.filter(wanted))]

        if not (flags := rows(pc.field("kind") == events.Flagged.kind)):
            return []
        writes = {row.id: row for row in rows(pc.field("id").isin(pa.array(one.sources[0] for one in flags)))}
        return [(flag, writes[flag.sources[0]]) for flag in flags if flag.sources[0] in writes]
