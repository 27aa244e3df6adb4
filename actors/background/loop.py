"""Background work that every episode needs once, such as encoding.

There is no queue of episodes: what is pending is read from the scope's state, so it survives a crash.
Only the scopes that may have some are listed here, and they take turns. One that a read waits for goes first.
"""

import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np

from mnemolog.actors.background.jobs import BackgroundJob, FailedJob
from mnemolog.actors.config import Config
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.scope_cache import ScopeCache
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.bulk import collector_paused
from mnemolog.projections.columns import ABSENT, positions
from mnemolog.projections.scope import Scope
from mnemolog.workers.batches import Failure

_CHARS_PER_EPISODE = 500  # a batch of long texts has fewer
_MIN_SHARE = 8
_LOADED_ROWS = 4096  # a batch takes in no more evicted scopes once they have this many episodes
_LINGER_SECONDS = 0.05
_MAX_LINGERS = 20
_MAX_GIVE_WAY_SECONDS = 2
_LULL_SECONDS, _MAX_LULL_WAIT_SECONDS = 0.02, 0.5
_RETRY_SECONDS = (1, 4, 16, 64)  # after the last, only `flush` or reopening tries again
_STOP_SECONDS = 30


Stage = Callable[[Scope, Transaction], None]


class Scopes(Protocol):
    """What a loop needs of its engine."""

    config: Config
    control_log: ControlLog
    scope_cache: ScopeCache

    def holding(self, scope_id: str) -> AbstractContextManager[Scope]:
        """The scope, caught up and under its partition's lock."""

    def record(self, stages: Sequence[tuple[str, Stage]]) -> list[Any]:
        """Commit what each function stages in its scope. Errors are returned as values."""


class _Batch(NamedTuple):
    scope_id: str
    revision: int
    rows: list[int]
    episodes: list[int]
    items: list[Any]
    failed_before: set[int]


class _Turns(NamedTuple):
    shares: dict[str, int]  # the most episodes to take from each scope
    are_awaited: bool


class _SetAside(NamedTuple):
    failure: FailedJob
    retry_at: float


@dataclass(slots=True)
class _Progress:
    known_rows: int
    done_rows: int
    version: object = None  # of the scope that `done_rows` was counted in


@dataclass(frozen=True, slots=True)
class _Record:
    job: BackgroundJob
    revision: int
    results: dict[int, Any]

    def __call__(self, scope: Scope, transaction: Transaction) -> None:
        if scope.revision != self.revision:
            return  # computed before the latest unlearn or restore; what is still pending is done again
        pending = self.job.pending(scope)
        rows = zip(
            self.results.items(), positions(scope.episodes.ids, list(self.results)).tolist(), strict=True
        )
        # Another process may have got to some of them first.
        if results := dict(pair for pair, row in rows if row != ABSENT and pending[row]):
            self.job.record(transaction, results)


def _version_of(scope: Scope) -> object:
    """Not by `id`: the scope that is loaded after a purge has fewer rows, and often the same address."""
    return weakref.ref(scope), scope.revision


class JobLoop:
    def __init__(self, scopes: Scopes, job: BackgroundJob, in_lulls: bool = False) -> None:
        """With `in_lulls`, a gentle batch that nobody waits for is put off while episodes keep coming."""
        self.name = job.name
        self._scopes, self._job, self._in_lulls = scopes, job, in_lulls
        self._changed = threading.Condition()  # taken after a partition's lock, never before
        self._listed: dict[str, _Progress] = {}
        self._set_aside: dict[str, dict[int, _SetAside]] = {}
        self._waiters = 0
        self._awaited: list[str] = []  # the scope of each read that waits
        self._resume_at = 0.0
        self._stopped = not scopes.config.background
        self._thread: threading.Thread | None = None

    @property
    def lag(self) -> int:
        """The episodes from each listed scope's first pending one to its last."""
        with self._changed:
            return sum(max(one.known_rows - one.done_rows, 0) for one in self._listed.values())

    def notice(self, scope: Scope) -> None:
        """List a scope that may have new work. The caller holds its partition's lock."""
        with self._changed:
            if progress := self._listed.get(scope.id):
                if self._in_lulls and len(scope.episodes) > progress.known_rows:
                    self.pause(_LULL_SECONDS)
                progress.known_rows = len(scope.episodes)
                if progress.version != (version := _version_of(scope)):
                    progress.version, progress.done_rows = version, 0  # earlier rows may be pending again
            elif not self._stopped and np.count_nonzero(pending := self._job.pending(scope)):
                self._list(scope.id, len(scope.episodes), int(pending.argmax()))
                self._listed[scope.id].version = _version_of(scope)

    def scopes_with_work(self) -> set[str]:
        with self._changed:
            return {*self._listed, *self._set_aside}

    def has_work(self, scope_id: str) -> bool:
        return scope_id in self._listed

    def wait_for(self, scope_id: str, seconds: float | None, most_rows: float = np.inf) -> None:
        """Wait until the episodes that the scope has now are done or set aside, unless there are too many."""
        with self._changed:
            if (progress := self._listed.get(scope_id)) is not None:
                if progress.known_rows - progress.done_rows > most_rows or seconds == 0:
                    return
                if seconds is None:  # no read, and perhaps a long backlog
                    self._wait_for_rows(scope_id, progress, progress.known_rows, None)
                    return
                self._awaited.append(scope_id)
                try:
                    self._wait_for_rows(scope_id, progress, progress.known_rows, seconds)
                finally:
                    self._awaited.remove(scope_id)

    def pause(self, seconds: float) -> None:
        """Hold jobs back during writes, which they would compete with for the GIL."""
        self._resume_at = time.monotonic() + seconds

    def flush(self, retry: bool = True) -> None:
        """Wait for all the work that there is now. With `retry`, then try what was set aside once more."""
        with self._changed:
            for waiting in [(scope_id, one, one.known_rows) for scope_id, one in self._listed.items()]:
                self._wait_for_rows(*waiting, None)
            if retry and self._set_aside:
                for scope_id, jobs in self._set_aside.items():
                    jobs.update({episode: job._replace(retry_at=0) for episode, job in jobs.items()})
                    self._list(scope_id, 0)
                self._wait(lambda: all(self._retry_times().values()), None)

    def failures(self, scope_id: str | None = None) -> list[FailedJob]:
        with self._changed:
            scopes = self._set_aside.values() if scope_id is None else [self._set_aside.get(scope_id, {})]
            return [job.failure for jobs in scopes for job in jobs.values()]

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        if self._thread is not None:
            self._thread.join(_STOP_SECONDS)

    def _list(self, scope_id: str, rows: int, done_rows: int = 0) -> None:
        self._listed.setdefault(scope_id, _Progress(rows, done_rows))
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name=f"mnemolog-{self._job.name}", daemon=True)
            self._thread.start()
        self._changed.notify_all()

    def _wait_for_rows(self, scope_id: str, progress: _Progress, rows: int, seconds: float | None) -> None:
        self._wait(lambda: self._listed.get(scope_id) is not progress or progress.done_rows >= rows, seconds)

    def _retry_times(self) -> dict[str, float]:
        return {s: min(job.retry_at for job in jobs.values()) for s, jobs in self._set_aside.items()}

    def _wait(self, done: Callable[[], bool], seconds: float | None) -> None:
        self._scopes.control_log.head_checks.forget_all()  # a read after a wait must see the new head
        self._waiters += 1
        self._changed.notify_all()
        try:
            self._changed.wait_for(lambda: self._stopped or done(), seconds)
        finally:
            self._waiters -= 1

    def _run(self) -> None:
        while (turns := self._next_turns()).shares:
            batches: list[_Batch] = []
            for scope_id, share in turns.shares.items():
                batches += filter(None, [self._take(scope_id, share)])
            if batches:
                # Only the rules have batches that are large enough for this.
                with collector_paused(min(sum(len(batch.rows) for batch in batches), self._job.batch)):
                    self._complete(batches, turns.are_awaited)

    def _next_turns(self) -> _Turns:
        with self._changed:
            while not self._stopped:
                due = self._retry_times()
                for scope_id, retry_at in due.items():
                    if retry_at <= time.monotonic():
                        self._list(scope_id, 0)
                if self._listed:
                    break
                self._changed.wait(min(min(due.values(), default=np.inf) - time.monotonic(), 3600))
                self._linger()
            self._give_way(_MAX_GIVE_WAY_SECONDS)
            return _Turns({}, False) if self._stopped else self._chosen_turns()

    def _give_way(self, most_seconds: float) -> None:
        """Sit out a pause, unless someone is waiting."""
        latest = time.monotonic() + most_seconds
        with self._changed:
            while (pause := min(self._resume_at, latest) - time.monotonic()) > 0:
                if self._changed.wait_for(lambda: self._waiters or self._stopped, pause):
                    break

    def _chosen_turns(self) -> _Turns:
        batch, least = self._job.batch, min(_MIN_SHARE, self._job.batch)
        awaited = dict.fromkeys(filter(self._listed.__contains__, self._awaited))
        first = list(self._worth_loading(islice(awaited or self._listed, batch)))
        shares = {scope_id: max(batch // len(first), least) for scope_id in first}
        if awaited:  # so that reads cannot keep the others waiting for ever
            shares |= dict.fromkeys(islice((one for one in self._listed if one not in shares), 1), least)
        for scope_id in shares:
            self._listed[scope_id] = self._listed.pop(scope_id)
        return _Turns(shares, bool(awaited))

    def _worth_loading(self, scope_ids: Iterable[str]) -> Iterator[str]:
        """The first of these. Were a batch shared by many large scopes, each would be loaded for little."""
        room = _LOADED_ROWS
        for scope_id in scope_ids:
            yield scope_id
            if scope_id not in self._scopes.scope_cache:
                room -= self._listed[scope_id].known_rows
            if room <= 0:
                return

    def _linger(self) -> None:
        """Let a burst of writes end first, unless someone is waiting. It then needs fewer commits, too."""
        for _ in range(_MAX_LINGERS):
            rows = sum(progress.known_rows for progress in self._listed.values())
            hurried = self._changed.wait_for(lambda: self._waiters or self._stopped, _LINGER_SECONDS)
            if hurried or rows == sum(progress.known_rows for progress in self._listed.values()):
                return

    def _take(self, scope_id: str, share: int) -> _Batch | None:
        try:
            with self._scopes.holding(scope_id) as scope:
                batch = _Batch(
                    scope_id, scope.revision, [], [], [], {job.episode_id for job in self.failures(scope_id)}
                )
                room = _CHARS_PER_EPISODE * share
                for row in self._due_rows(scope)[:share]:
                    batch.rows.append(row)
                    batch.episodes.append(int(scope.episodes.ids[row]))
                    batch.items.append(self._job.item(scope, row))
                    if (room := room - len(scope.episodes.texts[row])) <= 0:
                        break
                self._advance(scope_id, batch.rows[0] if batch.rows else None)
                return batch if batch.rows else None
        except Exception as error:
            # Whoever uses this scope next meets the same error, and lists it again if it has passed.
            diagnostics.warning("scope_unreadable", job=self._job.name, error=type(error).__name__)
            with self._changed:
                self._set_aside.pop(scope_id, None)
            self._advance(scope_id, None)
            return None

    def _due_rows(self, scope: Scope) -> list[int]:
        pending = self._job.pending(scope)
        with self._changed:
            jobs = self._set_aside.pop(scope.id, {})
            for episode, job in list(jobs.items()):
                row = scope.episodes.row(episode)
                if row is None or not pending[row]:
                    del jobs[episode]
                elif job.retry_at > time.monotonic():
                    pending[row] = False
            if jobs:
                self._set_aside[scope.id] = jobs
        return [int(row) for row in np.flatnonzero(pending)[: self._job.batch]]

    def _advance(self, scope_id: str, first_pending_row: int | None) -> None:
        with self._changed:
            if first_pending_row is None:
                self._listed.pop(scope_id, None)
            else:
                self._listed[scope_id].done_rows = first_pending_row
            self._changed.notify_all()

    def _complete(self, batches: list[_Batch], is_awaited: bool) -> None:
        items = {
            episode: item
            for batch in batches
            for episode, item in zip(batch.episodes, batch.items, strict=True)
        }
        # One that has failed goes alone: if it kills its worker's process, it takes no others along again.
        suspects = [
            episode for batch in batches for episode in batch.episodes if episode in batch.failed_before
        ]
        alone = [{episode: items.pop(episode)} for episode in suspects]
        computed = dict(pair for part in (items, *alone) for pair in self._results(part, is_awaited))
        records = {}
        for batch in batches:
            results = {episode: computed[episode] for episode in batch.episodes if episode in computed}
            failed = {episode: result for episode, result in results.items() if isinstance(result, Failure)}
            self._put_aside(batch.scope_id, failed)
            good = {episode: result for episode, result in results.items() if episode not in failed}
            records[batch.scope_id] = _Record(self._job, batch.revision, good)
        try:
            outcomes = self._scopes.record(list(records.items()))
        except Exception as error:
            outcomes = [error] * len(records)
        for (scope_id, record), outcome in zip(records.items(), outcomes, strict=True):
            if isinstance(outcome, Exception):
                self._put_aside(scope_id, dict.fromkeys(record.results, Failure.of(outcome)))

    def _results(self, items: dict[int, Any], is_awaited: bool) -> Iterable[tuple[int, Any]]:
        try:
            return zip(items, self._compute(list(items.values()), is_awaited), strict=False)
        except Exception as error:
            return dict.fromkeys(items, Failure.of(error)).items()

    def _compute(self, items: list[Any], is_awaited: bool) -> list[Any]:
        results: list[Any] = []
        while len(results) < len(items):
            if results:
                self._give_way(_MAX_LULL_WAIT_SECONDS)
            gives_way = bool(self._awaited) and not is_awaited
            if results and gives_way:
                break  # the rest stays pending
            size = len(items) if self._waiters and not gives_way else self._job.gentle_batch() or len(items)
            if not (batch := self._job.compute(items[len(results) : len(results) + size])):
                break  # the work is no longer wanted
            results += batch
        return results

    def _put_aside(self, scope_id: str, failures: dict[int, Failure]) -> None:
        if not failures or self._stopped:
            return
        with self._changed:
            jobs = self._set_aside.setdefault(scope_id, {})
            for episode, failure in failures.items():
                attempts = jobs[episode].failure.attempts if episode in jobs else 0
                delay = _RETRY_SECONDS[attempts] if attempts < len(_RETRY_SECONDS) else np.inf
                error = f"{failure.error_type}: {failure.message}"
                jobs[episode] = _SetAside(
                    FailedJob(self._job.name, episode, error, attempts + 1), time.monotonic() + delay
                )
        episode, failure = next(iter(failures.items()))
        diagnostics.warning(
            f"{self._job.name}_failed", episodes=len(failures), first=episode, error=failure.error_type
        )
