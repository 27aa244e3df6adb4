"""Calling a named actor that many drivers share.

The actors are detached, so that none dies with the driver that happened to make it. Whoever finds one
dead, frozen or cut off from the store makes another under the same name and sends the call again. That is
safe because every write carries a token, and because storage decides who may write: the old one may run on.
"""

import contextlib
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import ray

from mnemolog.actors.runtimes.ray_actors import CONCURRENCY_GROUPS, START_SECONDS, Settings, SharedActor, kill
from mnemolog.actors.runtimes.ray_hosts import hostname, whereabouts
from mnemolog.actors.runtimes.ray_start import summary
from mnemolog.actors.runtimes.store_watch import Move, Stranded
from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import ClusterError, InvalidInputError, IoError

_PAUSE_SECONDS = 0.25  # a dead actor's name takes a moment to come free


class Sent(NamedTuple):
    actor: Any
    reply: Any
    method: str
    arguments: tuple[Any, ...]


class Link:
    def __init__(
        self,
        kind: type[SharedActor],
        settings: Settings,
        options: Callable[[], dict[str, Any]],
        attempts: int,
    ) -> None:
        self._kind, self._settings, self._options, self._attempts = kind, settings, options, attempts
        self._hosts, self._name, self._timeout = settings.hosts, settings.name, settings.timeout_seconds
        self._actor: Any = None
        self._lock = threading.Lock()

    @property
    def actor(self) -> Any:
        if not ray.is_initialized():  # or Ray would start itself, with its defaults
            raise ClusterError("Ray was shut down; open the store again")
        with self._lock:
            if self._actor is None:
                self._actor = self._found_or_made()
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
                reply = self._reply(sent)
            except (ray.exceptions.RayTaskError, ray.exceptions.RaySystemError) as error:
                raise ClusterError(f"{self._role} failed: {summary(error)}") from None
            except ray.exceptions.RayError as error:
                reply = Move(self._blame(sent.actor, error))
            if not isinstance(reply, Move):
                return reply
            reason = self._hosts.note_end(self._name, sent.actor, reply.reason)
            diagnostics.warning("actor_replaced", actor=self._role, attempt=attempt + 1, reason=reason)
            self._discard(sent.actor)
        raise ClusterError(f"{self._role} was lost {self._attempts} times: {reason}")

    def ask(self, method: str, *arguments: Any) -> Any:
        return self.receive(self.send(method, *arguments))

    def has_replaced(self, sent: Sent) -> bool:
        """Whether the actor that this was first sent to is gone, so that it may have been sent twice."""
        return sent.actor is not self._actor

    @property
    def _role(self) -> str:
        return self._name.rpartition("/")[2]

    def _found_or_made(self) -> Any:
        with contextlib.suppress(ValueError):
            return ray.get_actor(self._name, self._hosts.namespace)
        return (
            ray.remote(concurrency_groups=CONCURRENCY_GROUPS)(self._kind)  # type: ignore[call-overload]
            .options(
                name=self._name,
                namespace=self._hosts.namespace,
                lifetime="detached",
                get_if_exists=True,
                num_cpus=0,  # reserving CPUs can deadlock a small cluster
                **self._options(),
            )
            .remote(self._settings)
        )

    def _reply(self, sent: Sent) -> Any:
        """A call may take any time, as long as the actor answers pings meanwhile, and has the store."""
        while True:
            with contextlib.suppress(ray.exceptions.GetTimeoutError):
                return ray.get(sent.reply, timeout=self._timeout / 10)
            ping = sent.actor.ping.remote()
            if sent.reply in self._wait(sent.actor, [sent.reply, ping]):
                continue
            if isinstance(verdict := ray.get(ping, timeout=0), Stranded):
                raise IoError(verdict.reason)
            if verdict is not None:
                return verdict

    def _wait(self, actor: Any, replies: list[Any]) -> list[Any]:
        """For `actor_timeout`, and longer while the actor's process starts on a host that nobody avoids."""
        started_by, was_starting = time.monotonic() + START_SECONDS, False
        while not (done := ray.wait(replies, timeout=self._timeout)[0]):
            node, is_starting = whereabouts(actor)
            if is_starting and (time.monotonic() > started_by or node in self._hosts.avoided()):
                break
            if not (is_starting or was_starting):
                break
            was_starting = is_starting
        return list(done)

    def _blame(self, actor: Any, error: Exception) -> str:
        """Why the actor is lost. Ray takes long to give up on a silent host, so it is avoided from now."""
        node, is_starting = whereabouts(actor)
        if isinstance(error, ray.exceptions.GetTimeoutError):
            if is_starting:
                return "it did not start; perhaps no node has room for it"
            reason = f"{hostname(node)} gave no sign of life within actor_timeout"
        elif isinstance(error, ray.exceptions.ActorUnavailableError):
            reason = f"the connection to {hostname(node)} broke"
        else:
            return f"it died on {hostname(node)}: {summary(error)}"
        self._hosts.avoid(node, reason)
        return reason

    def _discard(self, actor: Any) -> None:
        kill(actor)
        with self._lock:
            if self._actor is actor:
                self._actor = None


@contextlib.contextmanager
def pickling() -> Iterator[None]:
    try:
        yield
    except (TypeError, pickle.PicklingError) as error:
        raise InvalidInputError(
            f"on Ray, the encoder and the extractor must be picklable: {error.__cause__ or error}"
        ) from None
