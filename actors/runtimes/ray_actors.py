"""What the actors that serve a store have in common."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import ray

from mnemolog.actors.runtimes.ray_hosts import Hosts, this_node, working_nodes
from mnemolog.actors.runtimes.ray_store_probe import StoreProbe, problems_on
from mnemolog.actors.runtimes.store_watch import Move, StoreWatch, Stranded
from mnemolog.eventlog.errors import StorageError
from mnemolog.eventlog.storage import Storage

HEALTH = "health"  # the concurrency group that answers while all of an actor's other threads are busy
STATUS = "status"  # which may wait for the store, and must hold up no ping
BULK = "bulk"  # one thread, since threads that compute side by side only fight for the interpreter
CONCURRENCY_GROUPS = {HEALTH: 2, STATUS: 2, BULK: 1}
START_SECONDS = 60.0  # the least that a new process is given to answer
_IDLE_CHECK_SECONDS = 5.0


class Settings(NamedTuple):
    """The same from every driver, since Ray ignores the arguments of all an actor's makers but the first."""

    hosts: Hosts
    name: str
    timeout_seconds: float
    idle_seconds: float
    hides_gpus: bool


class SharedActor:
    """An actor that ends itself when nobody has used it for a while, as after its last driver crashed."""

    def __init__(self, settings: Settings) -> None:
        if settings.hides_gpus:  # Ray shows an actor that reserved no GPU all of them, which others may hold
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._settings = settings
        self._busy, self._used_at = 0, time.monotonic()
        self._counting = threading.Lock()
        self._store_watch: StoreWatch | None = None
        myself = ray.get_runtime_context().current_actor
        threading.Thread(target=self._end_when_idle, args=(myself,), daemon=True).start()

    @ray.method(concurrency_group=HEALTH)
    def ping(self) -> Move | Stranded | None:
        """Sent while a call is slow. What the check finds is the answer to a later ping."""
        if self._store_watch is None:
            return None
        self._store_watch.check()
        return self._store_watch.verdict

    def _watch_store(self, storage: Storage) -> None:
        if self._store_watch is None:
            self._store_watch = StoreWatch(_Surroundings(self, storage), self._settings.timeout_seconds)

    def _move_after(self, outcomes: Iterable[Any]) -> Move | None:
        """The answer in place of outcomes whose storage errors another host would not meet."""
        if self._store_watch is None or not any(isinstance(one, StorageError) for one in outcomes):
            return None
        verdict = self._store_watch.checked_verdict()
        return verdict if isinstance(verdict, Move) else None

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._counting:
            self._busy += 1
        try:
            yield
        finally:
            with self._counting:
                self._busy, self._used_at = self._busy - 1, time.monotonic()

    def _has_work(self) -> bool:
        """Asked every few seconds."""
        return False

    def _hand_over(self) -> None:
        """Leave word for a successor."""

    def _finish(self) -> None:
        pass

    def _end_when_idle(self, myself: Any) -> None:
        idle_seconds = self._settings.idle_seconds
        while self._has_work() or self._busy or time.monotonic() - self._used_at < idle_seconds:
            time.sleep(min(_IDLE_CHECK_SECONDS, idle_seconds))
        self._finish()
        self._settings.hosts.note_end(self._settings.name, myself, "it was idle for actor_idle_timeout")
        kill(myself)


class _Surroundings:
    def __init__(self, actor: SharedActor, storage: Storage) -> None:
        self._actor, self._settings = actor, actor._settings
        self._probe = StoreProbe(storage)

    def problem_here(self, seconds: float) -> str | None:
        return self._probe.problem(seconds)

    def problems_elsewhere(self, seconds: float) -> list[str] | None:
        hosts, problems = self._settings.hosts, []
        others = [node for node in working_nodes() if node != this_node()]
        for node, problem in problems_on(others, self._probe, seconds, self._settings.timeout_seconds):
            if problem is None:
                hosts.trust(node)
                return None
            problems.append(problem)
        return problems

    def give_way(self, problem: str) -> None:
        self._settings.hosts.avoid(this_node(), problem)
        self._actor._hand_over()


def kill(actor: Any) -> None:
    with contextlib.suppress(Exception):  # it is gone already, or Ray is
        ray.kill(actor)
