"""The events that a group of commands puts into one commit."""

from collections.abc import Callable, Sequence
from typing import Any

from mnemolog.actors import policy
from mnemolog.actors.config import Config
from mnemolog.actors.requests.calls import Call
from mnemolog.eventlog import events, times
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import BlockedError, NotFoundError
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import event_id, seq_of
from mnemolog.eventlog.store import Store
from mnemolog.projections.control import Control
from mnemolog.projections.scope import Scope
from mnemolog.workers.extraction.worker import CALLER

_FULL_EVENTS = 50_000
_FULL_CHARS = 64_000_000


class Transaction:
    call: Call  # the one being decided

    def __init__(self, store: Store, log: Log, control: Control, config: Config) -> None:
        self.control = control
        self.config = policy.in_force(config, control)
        self.drafts: list[Draft] = []
        self._store, self._log = store, log
        self._scopes: set[str] = set()
        self._keys: dict[bytes, int] = {}
        self._epoch_ends: dict[str, int] = {}  # by scope, where a staged event has changed it
        self._chars = 0
        self._scheduled_for: Call | None = None
        self._blocked_names = None
        if control.rules:
            from mnemolog.projections.erasure import blocked_names  # slow to load

            self._blocked_names = blocked_names.in_force(store, control)
        self._screened = 0  # how many of the drafts

    def admits(self, blind: bool, scope_id: str) -> bool:
        """Whether a command can be decided without first applying what is staged."""
        full = len(self.drafts) >= _FULL_EVENTS or self._chars >= _FULL_CHARS
        return not full and (blind or scope_id not in self._scopes)

    def seal(self) -> None:
        """Let no later command share this commit."""
        self._chars = _FULL_CHARS

    def decide(self, stage: Callable[[Scope, "Transaction"], Any], scope: Scope, call: Call) -> Any:
        """Stage all of a command's events or, if it raises, none."""
        self.call, self.scope, self._scheduled_for = call, scope.at(call.now), None
        kept, epoch_end = len(self.drafts), self._epoch_ends.get(call.scope_id)
        self._screened = kept
        try:
            result = stage(scope, self)
            self.screen()
            return result
        except BaseException:
            del self.drafts[kept:]
            self._epoch_ends.pop(call.scope_id, None)
            if epoch_end is not None:
                self._epoch_ends[call.scope_id] = epoch_end
            self._scopes = {draft.scope for draft in self.drafts}
            self._keys = {key: event for key, event in self._keys.items() if self._index(event) < kept}
            raise

    def key_hash(self, kind: str, idempotency_key: str | None, index: int = 0) -> bytes | None:
        """What makes an event unique: the caller's key if there is one, or else the call's."""
        if idempotency_key is None:
            return self.call.key(index)
        return self._store.key_hash(self.call.scope_id, f"{kind}/{idempotency_key}")

    def earlier(self, key_hash: bytes | None) -> int | None:
        """The event, committed or staged, that already has this key."""
        return None if key_hash is None else self._keys.get(key_hash) or self.scope.keys.event(key_hash)

    def staged(self, event: int) -> events.Event | None:
        index = self._index(event)
        return self.drafts[index].event if index >= 0 else None

    def require_episodes(self, ids: Sequence[int], role: str) -> list[int]:
        """The rows of these episodes. A write may not cite one that is unlearned."""
        rows = []
        for episode in ids:
            if (row := self.scope.episodes.row(episode)) is None:
                raise NotFoundError(f"{role} {episode} is not an episode of this scope, or was unlearned")
            rows.append(row)
        return rows

    def open_scope(self) -> None:
        """Stage the scope's name, if this is its first event."""
        call = self.call
        if call.scope_id not in self._scopes:
            self._scopes.add(call.scope_id)
            if self.scope.name is None and call.scope_name is not None:
                # Any string names a scope, but the log holds only valid Unicode.
                self.add(
                    events.ScopeNamed(call.scope_name.encode(errors="backslashreplace").decode(), call.space)
                )

    def add_epoch(self, at: int, manual: bool) -> int:
        config, self._scheduled_for = self.config, None
        self._epoch_ends[self.call.scope_id] = times.LATEST if manual else at
        rules = (
            config.consolidation_min_evidence,
            config.belief_promotion_threshold,
            times.duration_micros(config.atom_decay_after),
        )
        return self.add(events.Consolidated(at, manual, *rules, config.self_vector_alpha))

    def schedule_epoch(self) -> None:
        """Before an episode or a learned fact: see that the scheduled epoch is this interval's."""
        if self._scheduled_for is self.call:
            return
        scheduled, now, end = self.scope.epochs.scheduled, self.call.now, times.LATEST
        if self.config.consolidation_interval is not None and self.call.timed_consolidation:
            interval = times.duration_micros(self.config.consolidation_interval)
            end = min(now + interval - (now - self.control.created_at) % interval, end)
        if end != self._epoch_ends.get(self.call.scope_id, scheduled.rules.at if scheduled else times.LATEST):
            self.add_epoch(end, manual=False)
        self._scheduled_for = self.call

    def put_key(self, event: int, key_hash: bytes | None) -> None:
        """Key an event that is already staged."""
        if key_hash is not None and (index := self._index(event)) >= 0:
            self.drafts[index], self._keys[key_hash] = self.drafts[index]._replace(key_hash=key_hash), event

    def add(self, event: events.Event, sources: Sequence[int] = (), key_hash: bytes | None = None) -> int:
        """Stage an event, and return the id that it will have."""
        call = self.call
        self.open_scope()
        self.drafts.append(Draft(event, call.scope_id, call.now, sources, key_hash))
        self._chars += len(getattr(event, "text", None) or "")
        identifier = event_id(self._log.number, self._log.head.seq + len(self.drafts))
        if key_hash is not None:
            self._keys[key_hash] = identifier
        return identifier

    def screen(self, observation: int | None = None) -> None:
        """Refuse or flag what was staged since the last call. A refusal names that item of a batch."""
        if (blocked := self._blocked_names) is None:
            return
        first, self._screened = self._screened, len(self.drafts)
        for index, draft in enumerate(self.drafts[first:], first):
            if getattr(draft.event, "extractor", None) not in (None, CALLER):
                continue  # what is read from a stored episode is no new write
            for block in blocked.in_event(draft.event, draft.scope):
                if block.event.action == "refuse":
                    what = "this" if observation is None else f"observation {observation}"
                    if isinstance(draft.event, events.ScopeNamed):
                        what = "the scope"
                    raise BlockedError(f"{what} has a name that block {block.id} keeps out of the store")
                self.add(
                    events.Flagged(block.id), [event_id(self._log.number, self._log.head.seq + index + 1)]
                )

    def _index(self, event: int) -> int:
        return seq_of(event) - self._log.head.seq - 1
