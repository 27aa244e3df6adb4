"""Calling a named actor that many drivers share.

The actors are detached, so that none dies with the driver that happened to make it. Whoever finds one
dead, or frozen, makes another under the same name and sends the call again. That is safe because every
write carries a token, and because storage decides who may write: the old one may well run on.
"""

import contextlib
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import ray

from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import ClusterError, InvalidInputError

HEALTH = "health"  # the concurrency group that answers while all of an actor's other threads are busy
BULK = "bulk"  # one thread, since threads that compute side by side only fight for the interpreter
_PAUSE_SECONDS = 0.25  # a dead actor's name takes a moment to come free
_START_SECONDS = 60.0  # the least that a new process is given to answer
_IDLE_CHECK_SECONDS = 5.0


class Sent(NamedTuple):
    actor: Any
    reply: Any
    method: str
    arguments: tuple[Any, ...]


class Link:
    def __init__(
        self,
        kind: type["SharedActor"],
        address: tuple[str, str],
        options: Callable[[], dict[str, Any]],
        timeouts: tuple[float, float],
        attempts: int,
    ) -> None:
        """`address` is a namespace and a name; `timeouts` are for a silent actor and for an idle one."""
        self.namespace, self.name = address
        self._kind, self._options, self._attempts = kind, options, attempts
        self._silent_seconds, self._idle_seconds = timeouts
        self._actor: Any = None
        self._heard_from: Any = None
        self._lock = threading.Lock()

    @property
    def actor(self) -> Any:
        if not ray.is_initialized():  # or Ray would start itself, with its defaults
            raise ClusterError("Ray was shut down; open the store again")
        with self._lock:
            if self._actor is None:
                self._actor = (
                    ray.remote(concurrency_groups={HEALTH: 2, BULK: 1})(self._kind)  # type: ignore[call-overload]
                    .options(
                        name=self.name,
                        namespace=self.namespace,
                        lifetime="detached",
                        get_if_exists=True,
                        num_cpus=0,  # reserving CPUs can deadlock a small cluster
                        **self._options(),
                    )
                    .remote(self._idle_seconds)
                )
            return self._actor

    def send(self, method: str, *arguments: Any) -> Sent:
        actor = self.actor
        with pickling():
            return Sent(actor, getattr(actor, method).remote(*arguments), method, arguments)

    def receive(self, sent: Sent) -> Any:
        for attempt in range(self._attempts):
            if attempt:
                time.sleep(_PAUSE_SECONDS * (attempt - 1))
                sent = self.send(sent.method, *sent.arguments)
            try:
                reply, self._heard_from = self._reply(sent), sent.actor
                return reply
            except (ray.exceptions.RayTaskError, ray.exceptions.RaySystemError) as error:
                raise ClusterError(f"{self._role} failed: {summary(error)}") from None
            except ray.exceptions.GetTimeoutError:
                cause = "it gave no sign of life within actor_timeout, or no node has room for it"
            except ray.exceptions.RayError as error:
                cause = summary(error)
            diagnostics.warning("actor_replaced", actor=self._role, attempt=attempt + 1)
            self._discard(sent.actor)
        raise ClusterError(f"{self._role} was lost {self._attempts} times: {cause}")

    def ask(self, method: str, *arguments: Any) -> Any:
        return self.receive(self.send(method, *arguments))

    @property
    def _role(self) -> str:
        return self.name.rpartition("/")[2]

    def _reply(self, sent: Sent) -> Any:
        """A call may take any time, as long as the actor answers a ping meanwhile."""
        while True:
            with contextlib.suppress(ray.exceptions.GetTimeoutError):
                return ray.get(sent.reply, timeout=self._silent_seconds / 10)
            ping = sent.actor.ping.remote()
            patience = max(self._silent_seconds, 0 if self._heard_from is sent.actor else _START_SECONDS)
            done, _ = ray.wait([sent.reply, ping], timeout=patience)
            if sent.reply not in done:
                ray.get(ping, timeout=0)

    def _discard(self, actor: Any) -> None:
        kill(actor)
        with self._lock:
            if self._actor is actor:
                self._actor = None


class SharedActor:
    """An actor that ends itself when nobody has used it for a while, as after its last driver crashed."""

    def __init__(self, idle_seconds: float) -> None:
        self._busy, self._used_at = 0, time.monotonic()
        self._counting = threading.Lock()
        myself = ray.get_runtime_context().current_actor
        threading.Thread(target=self._watch, args=(myself, idle_seconds), daemon=True).start()

    @ray.method(concurrency_group=HEALTH)
    def ping(self) -> None:
        pass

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

    def _finish(self) -> None:
        pass

    def _watch(self, myself: Any, idle_seconds: float) -> None:
        while self._has_work() or self._busy or time.monotonic() - self._used_at < idle_seconds:
            time.sleep(min(_IDLE_CHECK_SECONDS, idle_seconds))
        self._finish()
        kill(myself)


def kill(actor: Any) -> None:
    with contextlib.suppress(Exception):  # it is gone already, or Ray is
        ray.kill(actor)


@contextlib.contextmanager
def pickling() -> Iterator[None]:
    try:
        yield
    except (TypeError, pickle.PicklingError) as error:
        raise InvalidInputError(
            f"on Ray, the encoder and the extractor must be picklable: {error.__cause__ or error}"
        ) from None


def summary(error: Exception) -> str:
    """Ray's errors carry whole tracebacks; their last line has the cause."""
    return (str(error).strip().splitlines() or [type(error).__name__])[-1]
