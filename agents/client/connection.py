"""An open store as its caller holds it: its options, its clock, and the runtime that takes its calls."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from numbers import Real
from typing import Any

from mnemolog.actors import policy
from mnemolog.actors.background.extraction import extractor_of
from mnemolog.actors.background.media import named_encoders
from mnemolog.actors.config import Config
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.requests import clock
from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.runtimes.base import Runtime
from mnemolog.actors.runtimes.local import LocalRuntime
from mnemolog.client.shared_connection import SharedConnection
from mnemolog.eventlog import checks, events, times
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import ClosedError, DamagedLogError, InvalidInputError
from mnemolog.eventlog.lines import MAIN, Line
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.eventlog.storage import OPENED_READ_ONLY, ReadOnlyStorage, Storage
from mnemolog.eventlog.store import OpenMode, Store
from mnemolog.projections.control import Control
from mnemolog.workers.encoding import encoders, rerankers
from mnemolog.workers.encoding.encoders import EncoderChoice


class Connection:
    """Shared by the handles on all scopes of one `open`."""

    timed_consolidation = True  # false if the writes of these handles schedule none, whatever the policy

    def __init__(self, shared: SharedConnection, config: Config, encoder: EncoderChoice | None) -> None:
        self.config, self.encoder = config, encoder
        self._current = [shared]  # an import replaces it, for this connection and those tied to it

    @staticmethod
    def open(storage: Storage, config: Config, mode: OpenMode, branch: str | None = None) -> "Connection":
        if config.read_only:
            if mode == "create":
                raise InvalidInputError("a store cannot be created with read_only=True")
            # It folds in the caller's process: Ray's owners are shared with handles that write.
            config = config.changed(runtime="local", ray_address=None, background=False)
            storage, mode = ReadOnlyStorage(storage, OPENED_READ_ONLY), "open"
        encoder = None if config.encoder is None else encoders.choose(config.encoder)
        named_encoders(config)
        if config.reranker is not None:
            rerankers.choose(config.reranker)
        extractor_of(config)  # a bad option is refused before a store is made
        if config.runtime == "local":  # on Ray, the GPU is the actors' to find
            config.compute.require()
        line = MAIN
        if branch not in (None, MAIN.name):
            line, mode = ControlLog(Store(storage)).at_open().line_named(str(branch)), "open"
        connection = Connection(_connect(storage, config, encoder, mode, line), config, encoder)
        if callable(config.clock) and connection.clock_kind == events.SIMULATED_CLOCK:
            connection.close()
            raise InvalidInputError("the store keeps the time itself; leave out clock=, and call set_time")
        return connection

    def __reduce__(self) -> tuple[Any, ...]:
        store, key = self.open_store, self.shared.register()
        arguments = (
            key,
            store.storage,
            store.id,
            store.line,
            self.config,
            self.encoder,
            self.runtime.factory(),
        )
        return _unpickled, arguments, {"timed_consolidation": self.timed_consolidation}

    @contextlib.contextmanager
    def reopening(self) -> Iterator[None]:
        """Closed for the length of the block, which may put another store in this one's place."""
        self.close()
        try:
            yield
        finally:
            self._current[0] = _connect(self.store.storage, self.config, self.encoder, "open")

    def on(self, line: Line, config: Config | None = None) -> "Connection":
        """A new connection to a line of the same store. It closes with this one."""
        store, config, encoder = self.open_store.on(line), config or self.config, self.encoder
        if encoder is not None and ControlLog(store).at_open().encoder not in (None, encoder.name):
            encoder = None  # one of the two lines has been migrated
        other = Connection(_connect(store.storage, config, encoder, "open", line), config, encoder)
        other.timed_consolidation = self.timed_consolidation
        self.shared.adopt(other.shared)
        return other

    @contextlib.contextmanager
    def visiting(self, line: Line) -> Iterator["Connection"]:
        """A connection to a line for one piece of work: an open one, or one that starts no actor or job."""
        config = self.config
        if config.clock == events.SIMULATED_CLOCK:  # a branch may be older than the store's own clock
            config = config.changed(clock=None)
        known = (self.shared, *self.shared.descendants())
        if shared := next((one for one in known if one.store.line.id == line.id), None):
            yield Connection(shared, config, self.encoder)
            return
        config = policy.without(config).changed(
            runtime="local", ray_address=None, background=False, device="cpu", consolidation_workers=0
        )
        with contextlib.closing(self.on(line, config)) as connection:
            yield connection

    def acting_as(self, principal: str) -> "Connection":
        """The same connection, whose calls the audit trail puts down to another principal."""
        other = Connection(self.shared, self.config.model_copy(update={"principal": principal}), self.encoder)
        other._tie_to(self)
        return other

    def _tie_to(self, original: "Connection") -> None:
        self._current, self.timed_consolidation = original._current, original.timed_consolidation

    @property
    def shared(self) -> SharedConnection:
        return self._current[0]

    @property
    def store(self) -> Store:
        return self.shared.store

    @property
    def control_log(self) -> ControlLog:
        return self.shared.control_log

    def require_writable(self) -> None:
        """For a call that does something else before its first write."""
        self._require_open()
        if self.config.read_only:
            raise InvalidInputError(OPENED_READ_ONLY)

    def require_main_line(self, action: str) -> None:
        """For what concerns the files of every line."""
        if (line := self.store.line).is_branch:
            raise InvalidInputError(
                f"this handle is on branch {line.name!r:.60}; {action} covers the whole store, so use a "
                "handle on the main line"
            )

    @property
    def present(self) -> "Connection":
        """This one, or the one that a view of the past was opened from."""
        return self

    @property
    def is_open(self) -> bool:
        return self.shared.is_open

    @property
    def runtime(self) -> Runtime:
        self._require_open()
        return self.shared.runtime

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
        return stored.model_copy(update=policy.given(self.config)) if self.shared.policy_unsaved else stored

    def save_policy(self) -> None:
        """Log those given options that the store keeps. A write does so first, so reading changes nothing."""
        if self.shared.policy_unsaved:
            now = self.now()
            self.control_log.commit(
                lambda control, _: [Draft(one, NO_SCOPE, now) for one in policy.changes(self.config, control)]
            )
            self.shared.policy_unsaved = False

    @property
    def clock_kind(self) -> str:
        """The word that the log has for this handle's kind of clock."""
        if self.control_log.last_read.simulated_time is not None:
            return events.SIMULATED_CLOCK
        return events.CUSTOM_CLOCK if callable(self.config.clock) else events.WALL_CLOCK

    def send(self, calls: Sequence[Call]) -> list[Any]:
        """Each call's result, or its `MnemologError` as a value."""
        if any(isinstance(call.request, Command) for call in calls):
            self._before_write()
        if not self.timed_consolidation:
            calls = [call._replace(timed_consolidation=False) for call in calls]
        if not self.config.track_access:
            calls = [call._replace(track_access=False) for call in calls]
        if self.config.principal is not None:
            calls = [call._replace(principal=self.config.principal) for call in calls]
        with self.shared.admission.of(len(calls)):
            outcomes = self.runtime.call(calls)
        if self.store.line.is_branch and any(isinstance(one, DamagedLogError) for one in outcomes):
            self.control()  # says so if the files are gone because the branch was dropped
        return outcomes

    def now(self) -> int:
        # A store that has not been seen to keep the time costs no look at its log.
        if self.config.clock != events.SIMULATED_CLOCK and self.clock_kind != events.SIMULATED_CLOCK:
            return _now(self.config)
        self._require_open()
        kept = self.control_log.at_open().simulated_time
        return _now(self.config) if kept is None else kept

    def close(self) -> None:
        self.shared.close()

    def _before_write(self) -> None:
        self.require_writable()
        if self.config.clock == events.SIMULATED_CLOCK != self.clock_kind:
            raise InvalidInputError(
                'the store was not created with clock="simulated"; call set_time to have it keep the time '
                "from now on, for every handle"
            )
        self.save_policy()

    def _require_open(self) -> None:
        self.shared.require_open()


def clock_micros(moment: object) -> int:
    """A clock's reading, which is a time or seconds since 1970."""
    if isinstance(moment, Real):
        return round(checks.number(moment, "the clock's seconds", 0, times.LATEST // 10**6) * 10**6)
    return times.to_micros(moment, "the clock's time")


def _now(config: Config) -> int:
    return clock_micros(config.clock() if callable(config.clock) else datetime.now(UTC))


def _first_events(config: Config) -> list[Draft]:
    first, now = [events.StoreCreated(), *policy.changes(config, Control())], _now(config)
    if config.clock == events.SIMULATED_CLOCK:
        first, now = [*first, events.ClockSet(clock.UNSET)], clock.UNSET
    return [Draft(event, NO_SCOPE, now) for event in first]


def _connect(
    storage: Storage, config: Config, encoder: EncoderChoice | None, mode: OpenMode, line: Line = MAIN
) -> SharedConnection:
    store = Store(storage, mode, config.partitions, line)
    control_log = ControlLog(store)
    if mode != "open" and not control_log.at_open().seq:
        created = _first_events(config)
        try:
            control_log.commit(lambda control, _: [] if control.seq else created)
        except DamagedLogError:  # a lost control log: open for `verify`; the first use finds it again
            store = store.afresh()
            control_log = ControlLog(store)
    control = control_log.at_open()
    hosted = policy.without(config).changed(
        clock=None, encoder=None, reranker=None, tokenizer=None, principal=None
    )
    runtime: Runtime
    if config.runtime == "ray":
        from mnemolog.actors.runtimes import ray_runtime

        runtime = ray_runtime.connect(store, hosted, encoder, _encoder_name(encoder, control.encoder))
    else:
        runtime = LocalRuntime(store, hosted, encoder)
    shared = SharedConnection(store, control_log, runtime, config)
    shared.policy_unsaved = bool(policy.changes(config, control))
    return shared


def _encoder_name(named: EncoderChoice | None, stored: str | None) -> str:
    """The same for all handles that would encode alike, whether or not they name the store's encoder."""
    choice = named or encoders.of_store(stored)
    if stored not in (None, choice.name):
        raise encoders.mismatch(str(stored), choice.name)
    return f"{choice.name}/{choice.model is not None}"


def _unpickled(
    key: str,
    storage: Storage,
    store_id: str,
    line: Line,
    config: Config,
    encoder: EncoderChoice | None,
    runtime_for: Callable[[Store], Runtime],
) -> Connection:
    def connect() -> SharedConnection:
        if (store := Store(storage, line=line)).id != store_id:
            raise ClosedError(f"{storage.location} is not the store that this handle was opened on")
        (control_log := ControlLog(store)).at_open()  # which says whether the store keeps the time
        return SharedConnection(store, control_log, runtime_for(store), config)

    # Its own config, since a function given as the clock comes with each copy, as it stood then.
    return Connection(SharedConnection.find(key, connect), config, encoder)
