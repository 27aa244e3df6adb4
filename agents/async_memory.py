"""`AsyncMemory`: `Memory`'s methods, awaited. Each runs on a thread, so the event loop never blocks."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import os
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import ThreadPoolExecutor
from types import TracebackType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from mnemolog.api.admin import Admin
from mnemolog.api.extension import Extension
from mnemolog.api.opening import StorePath
from mnemolog.api.population import Population
from mnemolog.api.privacy import Privacy
from mnemolog.api.runner import CALLERS_LOOP
from mnemolog.api.timeline import History
from mnemolog.client.settings import ConfigSource
from mnemolog.memory import Memory
from mnemolog.operations.history.positions import Point

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound="AsyncMemory")


_CALLS_AT_ONCE = 128


@functools.cache
def _threads() -> ThreadPoolExecutor:
    """Far more than asyncio's own, since calls that are under way together share commits and messages."""
    return ThreadPoolExecutor(_CALLS_AT_ONCE, "mnemolog-async")


os.register_at_fork(after_in_child=_threads.cache_clear)


def _awaited(
    method: Callable[Concatenate[Any, P], R], own_thread: bool = False
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> R:
        context = contextvars.copy_context()
        context.run(CALLERS_LOOP.set, loop := asyncio.get_running_loop())
        thread = ThreadPoolExecutor(1) if own_thread else _threads()
        admission = self._memory._client.connection.shared.admission
        # One with a thread of its own may wait for other calls, so it takes no place from them.
        async with contextlib.nullcontext() if own_thread else admission.of_coroutine():
            done = loop.run_in_executor(thread, lambda: context.run(method, self._memory, *args, **kwargs))
            if own_thread:
                thread.shutdown(wait=False)
            return await done

    return call


class _Opening(Coroutine[Any, Any, M], Generic[M]):
    """A store being opened: `await` it, or use it in `async with`."""

    def __init__(self, kind: type[M], connect: Callable[[], Memory]) -> None:
        async def opened() -> M:
            self._handle = kind(await asyncio.to_thread(connect))
            return self._handle

        self._coroutine = opened()

    def __await__(self) -> Generator[Any, None, M]:
        return self._coroutine.__await__()

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._coroutine.close()

    async def __aenter__(self) -> M:
        return await self._coroutine

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._handle.__aexit__(kind, error, traceback)


class AsyncAdmin:
    """`Memory.admin`'s methods, awaited."""

    def __init__(self, admin: Admin) -> None:
        self._memory = admin

    info = _awaited(Admin.info)
    policy = _awaited(Admin.policy)
    now = _awaited(Admin.now)
    unlearns = _awaited(Admin.unlearns)
    plan_purge = _awaited(Admin.plan_purge)
    plan_branch_drops = _awaited(Admin.plan_branch_drops)
    plan_erasures = _awaited(Admin.plan_erasures)
    skip_timed_consolidation = _awaited(Admin.skip_timed_consolidation)


class AsyncExtension:
    """`Memory.extension`'s methods, awaited."""

    def __init__(self, extension: Extension) -> None:
        self._memory = extension

    is_shared = _awaited(Extension.is_shared)
    has_observed = _awaited(Extension.has_observed)
    text_model = _awaited(Extension.text_model)
    read = _awaited(Extension.read)
    read_each = _awaited(Extension.read_each)
    recall_each = _awaited(Extension.recall_each)
    observe = _awaited(Extension.observe)
    annotate = _awaited(Extension.annotate)


class AsyncPrivacy:
    """`Memory.privacy`'s methods, awaited."""

    def __init__(self, privacy: Privacy) -> None:
        self._memory = privacy

    hold = _awaited(Privacy.hold)
    retain = _awaited(Privacy.retain)
    plan_retention = _awaited(Privacy.plan_retention)
    apply_retention = _awaited(Privacy.apply_retention)
    block = _awaited(Privacy.block)
    flagged = _awaited(Privacy.flagged)
    release = _awaited(Privacy.release)
    rules = _awaited(Privacy.rules)
    trail = _awaited(Privacy.trail)
    export_erasures = _awaited(Privacy.export_erasures)
    find = _awaited(Privacy.find)
    export = _awaited(Privacy.export)
    erase = _awaited(Privacy.erase)


class AsyncPopulation:
    """`Memory.population`'s methods, awaited."""

    def __init__(self, population: Population) -> None:
        self._memory = population

    assert_beliefs = _awaited(Population.assert_beliefs)
    learn = _awaited(Population.learn)
    beliefs = _awaited(Population.beliefs)
    facts = _awaited(Population.facts)
    contexts = _awaited(Population.contexts)
    trace = _awaited(Population.trace)


class AsyncHistory:
    """`Memory.history`'s methods, awaited."""

    def __init__(self, history: History) -> None:
        self._memory = history

    checkpoints = _awaited(History.checkpoints)
    drop_checkpoint = _awaited(History.drop_checkpoint)
    branches = _awaited(History.branches)
    current_branch = _awaited(History.current_branch)
    compare = _awaited(History.compare)
    differing_scopes = _awaited(History.differing_scopes)
    drop_branch = _awaited(History.drop_branch)


class AsyncMemory:
    """Cancelling a call does not undo it: a write that has begun is still stored."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    @classmethod
    def open(cls, path: StorePath, config: ConfigSource | None = None, **options: Any) -> _Opening[Self]:
        """As `Memory.open`. Await the result, or use it in `async with`."""
        return _Opening(cls, lambda: Memory.open(path, config, **options))

    @classmethod
    def create(cls, path: StorePath, config: ConfigSource | None = None, **options: Any) -> _Opening[Self]:
        """As `open`, but refuses a store that exists."""
        return _Opening(cls, lambda: Memory.create(path, config, **options))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self.close(wait=error is None)

    @property
    def scope_name(self) -> str:
        """The name of this handle's scope."""
        return self._memory.scope_name

    @property
    def admin(self) -> AsyncAdmin:
        """An operator's calls, which cover the whole store."""
        return AsyncAdmin(self._memory.admin)

    @property
    def extension(self) -> AsyncExtension:
        """Calls for the authors of adapters."""
        return AsyncExtension(self._memory.extension)

    @property
    def population(self) -> AsyncPopulation:
        """Calls on many agents' scopes at once."""
        return AsyncPopulation(self._memory.population)

    @property
    def privacy(self) -> AsyncPrivacy:
        """Privacy requests, which cover the whole store."""
        return AsyncPrivacy(self._memory.privacy)

    @property
    def history(self) -> AsyncHistory:
        """The store's checkpoints and branches."""
        return AsyncHistory(self._memory.history)

    def scope(self, name: str, *, principal: str | None = None) -> Self:
        """A handle on another scope. It takes no time, so awaiting it is allowed but not needed."""
        return type(self)(self._memory.scope(name, principal=principal))

    async def team(self, name: str) -> Self:
        """As `Memory.team`."""
        return type(self)(await asyncio.to_thread(self._memory.team, name))

    async def organisation(self) -> Self:
        """As `Memory.organisation`."""
        return type(self)(await asyncio.to_thread(self._memory.organisation))

    async def at(self, point: Point) -> Self:
        """As `Memory.at`."""
        return type(self)(await asyncio.to_thread(self._memory.at, point))

    async def branch(self, name: str, at: Point | None = None, *, create: bool = True) -> Self:
        """As `Memory.branch`."""
        return type(self)(await asyncio.to_thread(self._memory.branch, name, at, create=create))

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    close = _awaited(Memory.close, own_thread=True)
    join_team = _awaited(Memory.join_team)
    leave_team = _awaited(Memory.leave_team)
    teams = _awaited(Memory.teams)
    observe = _awaited(Memory.observe)
    observe_many = _awaited(Memory.observe_many)
    observe_messages = _awaited(Memory.observe_messages)
    observe_batch = _awaited(Memory.observe_batch)
    recall_batch = _awaited(Memory.recall_batch)
    status = _awaited(Memory.status)
    get_episode = _awaited(Memory.get_episode)
    supersede = _awaited(Memory.supersede)
    between = _awaited(Memory.between)
    episodes = _awaited(Memory.episodes)
    count_episodes = _awaited(Memory.count_episodes)
    annotate = _awaited(Memory.annotate)
    decay = _awaited(Memory.decay)
    mark_used = _awaited(Memory.mark_used)
    link = _awaited(Memory.link)
    links = _awaited(Memory.links)
    record_outcome = _awaited(Memory.record_outcome)
    outcomes = _awaited(Memory.outcomes)
    register_schema = _awaited(Memory.register_schema)
    get_schema = _awaited(Memory.get_schema)
    plan_migration = _awaited(Memory.plan_migration)
    migrate_schema = _awaited(Memory.migrate_schema)
    get_context = _awaited(Memory.get_context)
    learn = _awaited(Memory.learn)
    correct = _awaited(Memory.correct)
    profile = _awaited(Memory.profile)
    query_knowledge = _awaited(Memory.query_knowledge)
    what_about = _awaited(Memory.what_about)
    contradictions = _awaited(Memory.contradictions)
    define_concept = _awaited(Memory.define_concept)
    get_concept = _awaited(Memory.get_concept)
    concepts = _awaited(Memory.concepts)
    consolidate = _awaited(Memory.consolidate)
    reflect = _awaited(Memory.reflect)
    reread = _awaited(Memory.reread)
    triples_to_signature = _awaited(Memory.triples_to_signature)
    signature_to_triples = _awaited(Memory.signature_to_triples)
    recall = _awaited(Memory.recall)
    neurosymbolic_query = _awaited(Memory.neurosymbolic_query)
    attention_trace = _awaited(Memory.attention_trace)
    assert_belief = _awaited(Memory.assert_belief)
    revise_belief = _awaited(Memory.revise_belief)
    withdraw_belief = _awaited(Memory.withdraw_belief)
    get_belief = _awaited(Memory.get_belief)
    belief_history = _awaited(Memory.belief_history)
    what_do_i_believe = _awaited(Memory.what_do_i_believe)
    set_goal = _awaited(Memory.set_goal)
    revise_goal = _awaited(Memory.revise_goal)
    pause_goal = _awaited(Memory.pause_goal)
    resume_goal = _awaited(Memory.resume_goal)
    complete_goal = _awaited(Memory.complete_goal)
    abandon_goal = _awaited(Memory.abandon_goal)
    get_goal = _awaited(Memory.get_goal)
    active_goals = _awaited(Memory.active_goals)
    goal_tree = _awaited(Memory.goal_tree)
    observe_procedure = _awaited(Memory.observe_procedure)
    get_procedure = _awaited(Memory.get_procedure)
    recall_procedure = _awaited(Memory.recall_procedure)
    record_execution = _awaited(Memory.record_execution)
    procedure_stats = _awaited(Memory.procedure_stats)
    execution_traces = _awaited(Memory.execution_traces)
    run_procedure = _awaited(Memory.run_procedure, own_thread=True)  # its tools may need the loop's threads
    observe_multimodal = _awaited(Memory.observe_multimodal)
    extract_modality_signature = _awaited(Memory.extract_modality_signature)
    get_media = _awaited(Memory.get_media)
    encoder_versions = _awaited(Memory.encoder_versions)
    bams_self_score = _awaited(Memory.bams_self_score)
    recalibrate = _awaited(Memory.recalibrate)
    brain_calibration = _awaited(Memory.brain_calibration)
    surprise_score_brain_calibrated = _awaited(Memory.surprise_score_brain_calibrated)
    observe_sensory = _awaited(Memory.observe_sensory)
    surprise_score = _awaited(Memory.surprise_score)
    working_state = _awaited(Memory.working_state)
    set_context = _awaited(Memory.set_context)
    session_context = _awaited(Memory.session_context)
    clear_context = _awaited(Memory.clear_context)
    commit_session = _awaited(Memory.commit_session)
    what_did_i_learn = _awaited(Memory.what_did_i_learn)
    self_vector = _awaited(Memory.self_vector)
    self_vector_at = _awaited(Memory.self_vector_at)
    self_vector_history = _awaited(Memory.self_vector_history)
    introspect = _awaited(Memory.introspect)
    unlearn = _awaited(Memory.unlearn)
    unlearn_report = _awaited(Memory.unlearn_report)
    unlearn_history = _awaited(Memory.unlearn_history)
    restore_within_window = _awaited(Memory.restore_within_window)
    purge = _awaited(Memory.purge)
    plan_unlearn = _awaited(Memory.plan_unlearn)
    purge_due = _awaited(Memory.purge_due)
    scopes = _awaited(Memory.scopes)
    set_time = _awaited(Memory.set_time)
    flush = _awaited(Memory.flush)
    state_digest = _awaited(Memory.state_digest)
    replay = _awaited(Memory.replay)
    verify = _awaited(Memory.verify)
    audit = _awaited(Memory.audit)
    check_audit = _awaited(Memory.check_audit)
    position = _awaited(Memory.position)
    diff = _awaited(Memory.diff)
    repartition = _awaited(Memory.repartition)
    checkpoint = _awaited(Memory.checkpoint)
    fork = _awaited(Memory.fork)
    export_jsonl = _awaited(Memory.export_jsonl)
    ingest = _awaited(Memory.ingest)
    import_jsonl = _awaited(Memory.import_jsonl)
    apply_erasures = _awaited(Memory.apply_erasures)
    compact = _awaited(Memory.compact)
    sql = _awaited(Memory.sql)
    stats = _awaited(Memory.stats)
    migrate_encoders = _awaited(Memory.migrate_encoders)
