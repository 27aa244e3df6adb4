"""An open store as its caller holds it: the runtime, the clock, and the addressing of requests."""

import contextlib
import os
import secrets
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from numbers import Real
from typing import Any, Concatenate, ParamSpec, TypeVar

from mnemolog.actors import lending, policy
from mnemolog.actors.admission import Admission
from mnemolog.actors.config import Config
from mnemolog.actors.control_log import ControlLog
from mnemolog.actors.extraction import extractor_of
from mnemolog.actors.media.encoding import named_encoders
from mnemolog.actors.requests.base import Call, Command, Request
from mnemolog.actors.requests.generic import Look, Write
from mnemolog.actors.runtimes.base import Runtime
from mnemolog.actors.runtimes.local import LocalRuntime
from mnemolog.actors.transaction import Transaction
from mnemolog.eventlog import checks, events, times
from mnemolog.eventlog.backends import storage_at as storage_at
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import ClosedError, DamagedLogError, MnemologError, NotFoundError
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.eventlog.storage import Storage
from mnemolog.eventlog.store import OpenMode, Store, partition_of
from mnemolog.projections.control import Control
from mnemolog.projections.scope import Scope
from mnemolog.workers import encoders, rerankers

P = ParamSpec("P")
R = TypeVar("R")


class Connection:
    """Shared by the handles on all scopes of one `open`."""

    _lender: "Connection | None" = None  # of a copy, which must keep it alive
    _policy_unsaved = False  # whether the store has yet to be told of the options that were given

    def __init__(self, storage: Storage, config: Config, mode: OpenMode) -> None:
        self.encoder = None if config.encoder is None else encoders.choose(config.encoder)
        named_encoders(config)
        if config.reranker is not None:
            rerankers.choose(config.reranker)
        extractor_of(config)  # a bad option is refused before a store is made
        if config.runtime == "local":  # on Ray, the GPU is the actors' to find
            config.compute.require()
        self.config = config
        self.followed_unlearns: set[int] = set()  # whose cascade is known to be complete
        self._open(storage, mode)

    def _open(self, storage: Storage, mode: OpenMode) -> None:
        self.store = Store(storage, mode, self.config.partitions)
        self.control_log = ControlLog(self.store)
        if mode != "open" and not self.control_log.at_open().seq:
            first = [events.StoreCreated(), *policy.changes(self.config, Control())]
            created = [Draft(event, NO_SCOPE, self.now()) for event in first]
            try:
                self.control_log.commit(lambda control, _: [] if control.seq else created)
            except DamagedLogError:  # a lost control log: open for `verify`; the first use finds it again
                self.store = self.store.afresh()
                self.control_log = ControlLog(self.store)
        self._policy_unsaved = bool(policy.changes(self.config, self.control_log.at_open()))
        hosted = policy.without(self.config).changed(clock=None, encoder=None, reranker=None, tokenizer=None)
        if self.config.runtime == "ray":
            from mnemolog.actors.runtimes import ray_runtime

            self._use(ray_runtime.connect(self.store, hosted, self.encoder, self._encoder_name()))
        else:
            self._use(LocalRuntime(self.store, hosted, self.encoder))

    def _encoder_name(self) -> str:
        """The same for all handles that would encode alike, whether or not they name the store's encoder."""
        stored = self.control_log.at_open().encoder
        choice = self.encoder or encoders.of_store(stored)
        if self.encoder is not None and stored not in (None, choice.name):
            raise encoders.mismatch(str(stored), choice.name)
        return f"{choice.name}/{choice.model is not None}"

    def __reduce__(self) -> tuple[Callable[..., "Connection"], tuple[Any, ...]]:
        lending.offer(self._key, self._lender or self)
        store = self.open_store
        return _unpickled, (
            self._key,
            store.storage,
            store.id,
            self.config,
            self.encoder,
            self._runtime.lender(),
        )

    def _use(self, runtime: Runtime) -> None:
        self._runtime, self._pid, self._key = runtime, os.getpid(), secrets.token_hex(16)
        self.admission = Admission(self.config.max_pending_calls, self.config.overload_wait.total_seconds())
        self._closer = weakref.finalize(self, _close_in, self._pid, runtime)

    @contextlib.contextmanager
    def reopening(self) -> Iterator[None]:
        """Closed for the length of the block, which may put another store in this one's place."""
        self.close()
        try:
            yield
        finally:
            self._open(self.store.storage, "open")

    def require_writable(self) -> None:
        """For a call that does something else before its first write."""
        self._require_open()

    @property
    def present(self) -> "Connection":
        """This one, or the one that a view of the past was opened from."""
        return self

    @property
    def is_open(self) -> bool:
        return self._closer.alive and os.getpid() == self._pid

    @property
    def runtime(self) -> Runtime:
        self._require_open()
        return self._runtime

    @property
    def open_store(self) -> Store:
        self._require_open()
        return self.store

    def control(self) -> Control:
        self._require_open()
        return self.control_log.current()

    def policy(self) -> Config:
        """The handle's options, with the store's present value for each that the store keeps."""
        stored = policy.in_force(self.config, self.control())
        return stored.model_copy(update=policy.given(self.config)) if self._policy_unsaved else stored

    def save_policy(self) -> None:
        """Log those given options that the store keeps. A write does so first, so reading changes nothing."""
        if self._policy_unsaved:
            now = self.now()
            self.control_log.commit(
                lambda control, _: [Draft(one, NO_SCOPE, now) for one in policy.changes(self.config, control)]
            )
            self._policy_unsaved = False

    @property
    def clock_kind(self) -> str:
        """The word that the log has for this handle's kind of clock."""
        return events.WALL_CLOCK if self.config.clock is None else events.CUSTOM_CLOCK

    def send(self, calls: Sequence[Call]) -> list[Any]:
        """Each call's result, or its `MnemologError` as a value."""
        if self._policy_unsaved and any(isinstance(call.request, Command) for call in calls):
            self.save_policy()
        with self.admission.of(len(calls)):
            return self.runtime.call(calls)

    def now(self) -> int:
        moment = datetime.now(UTC) if self.config.clock is None else self.config.clock()
        if isinstance(moment, Real):
            return round(checks.number(moment, "the clock's seconds", 0, times.LATEST // 10**6) * 10**6)
        return times.to_micros(moment, "the clock's time")

    def close(self) -> None:
        self._closer()

    def _require_open(self) -> None:
        if not self._closer.alive:
            raise ClosedError("the store is closed")
        if os.getpid() != self._pid:
            raise ClosedError("this handle was opened before a fork; open the store again in this process")


def _unpickled(
    key: str,
    storage: Storage,
    store_id: str,
    config: Config,
    encoder: encoders.EncoderChoice | None,
    runtime_for: Callable[[Store], Runtime],
) -> Connection:
    def connect() -> Connection:
        opened = Connection.__new__(Connection)
        opened.config, opened.encoder, opened.followed_unlearns = config, encoder, set()
        opened.store = Store(storage)
        if opened.store.id != store_id:
            raise ClosedError(f"{storage.location} is not the store that this handle was opened on")
        opened.control_log = ControlLog(opened.store)
        opened._use(runtime_for(opened.store))
        opened._key = key
        return opened

    lender, own = lending.shared(key, connect), Connection.__new__(Connection)
    # Its own config, since a simulation's clock comes with each copy, as it stood then.
    own.__dict__.update(lender.__dict__, config=config, _lender=lender)
    return own


def _close_in(pid: int, runtime: Runtime) -> None:
    if os.getpid() == pid:
        runtime.close()


class Client:
    """A connection, seen from one scope."""

    def __init__(
        self, connection: Connection, scope: str, space: str | None = None, agent_id: str | None = None
    ) -> None:
        """A shared scope has a `space`, and is used on behalf of the agent's scope `agent_id`."""
        self.connection = connection
        self.scope_name = scope
        self.space = space
        self._agent_id = agent_id
        self._resolved: tuple[Store, str] | None = None

    def __reduce__(self) -> tuple[type["Client"], tuple[Any, ...]]:
        return Client, (self.connection, self.scope_name, self.space, self._agent_id)

    @property
    def scope_id(self) -> str:
        store = self.connection.store  # an import replaces it, and with it the key to scope ids
        if self._resolved is None or self._resolved[0] is not store:
            self._resolved = store, store.scope_id(self.scope_name, self.space)
        return self._resolved[1]

    @property
    def agent_id(self) -> str:
        return self._agent_id or self.scope_id

    def require_access(self) -> None:
        if self.space is not None and self.scope_id not in self.connection.control().shared_with(
            self.agent_id
        ):
            raise NotFoundError(f"this scope is not in team {self.scope_name!r:.60}; call join_team first")

    def look(
        self, function: Callable[Concatenate[Scope, int, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> R:
        return self.ask(Look(function, arguments, keywords, settled=False))

    def look_settled(
        self, function: Callable[Concatenate[Scope, int, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> R:
        """As `look`, at what is extracted and consolidated."""
        return self.ask(Look(function, arguments, keywords, settled=True))

    def write(
        self,
        function: Callable[Concatenate[Scope, Transaction, P], int],
        /,
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> int:
        return self.ask(Write(function, arguments, keywords))

    def call(self, request: Request[Any], now: int) -> Call:
        """The request, addressed to this scope. Many scopes' calls can be sent at once."""
        self.require_access()
        scope_id = self.scope_id
        return Call(request, partition_of(scope_id), scope_id, self.scope_name, now, None, self.space)

    def ask(self, request: Request[R], now: int | None = None) -> R:
        results: list[R] = self._send([self.call(request, self.connection.now() if now is None else now)])
        return results[0]

    def ask_scopes(self, request: Request[R], scope_ids: Iterable[str]) -> list[R]:
        return self.ask_each_scope(dict.fromkeys(scope_ids, request))

    def ask_each_scope(self, requests: Mapping[str, Request[R]]) -> list[R]:
        now = self.connection.now()
        return self._send(
            [Call(request, partition_of(scope), scope, None, now) for scope, request in requests.items()]
        )

    def ask_partitions(self, requests: Mapping[int, Request[R]]) -> list[R]:
        now = self.connection.now()
        return self._send(
            [Call(request, number, NO_SCOPE, None, now) for number, request in requests.items()]
        )

    def ask_every_partition(self, request: Request[R]) -> list[R]:
        return self.ask_partitions(dict.fromkeys(self.connection.store.partition_numbers, request))

    def ask_every_engine(self, request: Request[R]) -> list[R]:
        return self.ask_partitions(
            dict.fromkeys(self.connection.runtime.one_partition_of_each_engine, request)
        )

    def _send(self, calls: list[Call]) -> list[R]:
        outcomes = self.connection.send(calls)
        for outcome in outcomes:
            if isinstance(outcome, MnemologError):
                raise outcome
        return outcomes
