"""A model and an agent for Mesa. Each agent has a scope, and the store's clock follows the model's steps."""

from __future__ import annotations

import copy
import io
import pickle
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from types import FunctionType
from typing import Any, Self, TypeAlias

from mnemolog import Belief, Context, Episode, InvalidInputError, Memory, Query, Recall, RecallMatch
from mnemolog.actors.requests.beliefs import Assertion
from mnemolog.actors.requests.episodes import Observation
from mnemolog.eventlog import checks, extras, times
from mnemolog.eventlog.times import TimeLike

extras.require_version("mesa", "mesa", "3.3")

import mesa  # noqa: E402

__all__ = ["MemoryAgent", "MemoryModel"]

Cue: TypeAlias = "str | Query | Callable[[Any], str | Query | None] | None"


class MemoryModel(mesa.Model):  # type: ignore[misc]
    """A `mesa.Model` on a store that was opened with `clock="simulated"`. The caller closes the handle.

    Each step moves the clock on by `step_length`, from `start` or from where it stands. What agents observe
    and believe in a step is stored when it ends, in one batch, so no agent's turn depends on their order.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        start: TimeLike | None = None,
        step_length: timedelta = timedelta(minutes=1),
        **options: Any,
    ) -> None:
        """`options` are `mesa.Model`'s, such as `rng`."""
        self.memory = checks.instance(memory, "memory", Memory)
        if checks.instance(step_length, "step_length", timedelta) <= timedelta(0):
            raise InvalidInputError("step_length must be positive")
        self.step_length = step_length
        memory.set_time(memory.admin.now() if start is None else start)
        self.now: datetime = memory.admin.now()
        self._scope_names: set[str] = set()
        self._observations: list[tuple[str, dict[str, Any]]] = []
        self._beliefs: list[tuple[str, Belief]] = []
        # Mesa wraps whatever `step` it finds, so a subclass writes its own as for any model.
        self._step_of_subclass: Callable[..., None] = self.step  # type: ignore[has-type]
        self.step = self._step_with_memory
        super().__init__(**options)

    def commit(self) -> None:
        """Store what agents have queued, and wait for the workers. A step does so before and after it runs.

        If some items fail, the others are stored, and the `BatchError` says which.
        """
        observations, self._observations = self._observations, []
        beliefs, self._beliefs = self._beliefs, []
        try:
            self.memory.observe_batch(observations)
        finally:
            self.memory.population.assert_beliefs(beliefs)
        self.memory.flush()  # also for what agents wrote through their own handles

    def recall(
        self, cue: Cue, agents: Iterable[MemoryAgent] | None = None, **options: Any
    ) -> dict[MemoryAgent, Recall]:
        """A recall for each of these agents, or for all, in one call. `cue` may be a function of an agent."""
        cues = self._cues(cue, agents)
        found = self.memory.recall_batch([(agent.name, one) for agent, one in cues.items()], **options)
        return dict(zip(cues, found, strict=True))

    def contexts(
        self, cue: Cue = None, agents: Iterable[MemoryAgent] | None = None, **options: Any
    ) -> dict[MemoryAgent, Context]:
        """As `recall`, with a block for each agent's prompt. The keywords are `get_context`'s."""
        cues = self._cues(cue, agents)
        found = self.memory.population.contexts([(agent.name, one) for agent, one in cues.items()], **options)
        return dict(zip(cues, found, strict=True))

    def branch(self, name: str) -> Self:
        """A deep copy of the model, random state included, that goes on in a new branch of the store."""
        if name in ("main", *(one.name for one in self.memory.history.branches())):
            raise InvalidInputError(
                f"there is already a branch {name!r:.60}; drop it, or choose another name"
            )
        self.commit()
        # Not `deepcopy`, which leaves agents on duplicates of their grid's cells.
        (packer := _Packer(packed := io.BytesIO())).dump(self)
        line = self.memory.admin.info().id
        held = [one for one in packer.kept if isinstance(one, Memory) and one.admin.info().id == line]
        if any(one.extension.is_shared() for one in held):
            raise InvalidInputError(
                "a handle on a shared scope cannot move to a branch; keep the team's name"
            )
        branch = self.memory.branch(name)
        moved = {id(one): branch if one is self.memory else branch.scope(one.scope_name) for one in held}
        other: Self = _Unpacker(packed.getvalue(), [moved.get(id(one), one) for one in packer.kept]).load()
        return other

    def _step_with_memory(self, *arguments: Any, **keywords: Any) -> None:
        self.commit()
        self.memory.set_time(self.now + self.step_length)
        self.now += self.step_length
        self._step_of_subclass(*arguments, **keywords)
        self.commit()

    def _cues(self, cue: Cue, agents: Iterable[MemoryAgent] | None) -> dict[MemoryAgent, Any]:
        asked = [one for one in self.agents if isinstance(one, MemoryAgent)] if agents is None else agents
        return {agent: cue(agent) if callable(cue) else cue for agent in asked}

    def _take_name(self, name: str | None) -> str:
        name = f"agent-{len(self._scope_names) + 1}" if name is None else checks.scope_name(name)
        if name in self._scope_names:
            raise InvalidInputError(
                f"the model has had an agent named {name!r:.60}; two would share a memory"
            )
        self._scope_names.add(name)
        return name


class MemoryAgent(mesa.Agent):  # type: ignore[misc]
    """A `mesa.Agent` with a memory. Its `name` is its scope's: "agent-1" and so on, unless one is given."""

    model: MemoryModel

    def __init__(self, model: MemoryModel, name: str | None = None, **options: Any) -> None:
        self.name = checks.instance(model, "model", MemoryModel)._take_name(name)
        super().__init__(model, **options)

    @property
    def memory(self) -> Memory:
        """A handle on this agent's scope. A write through it is stored at once."""
        return self.model.memory.scope(self.name)

    def observe(self, text: str, **keywords: Any) -> None:
        """Queue an episode, with `Memory.observe`'s keywords."""
        fields = {"text": text, **keywords}
        Observation.of(fields, self._now())  # so that a mistake is raised in the agent that made it
        self.model._observations.append((self.name, copy.deepcopy(fields)))

    def tell(
        self, listener: MemoryAgent, what: RecallMatch | Episode, text: str | None = None, **keywords: Any
    ) -> None:
        """Pass on a memory, as it is or in other words. It can be traced, and goes with its source."""
        checks.instance(listener, "listener", MemoryAgent)
        if not isinstance(what, RecallMatch | Episode):
            raise InvalidInputError(f"tell takes a recall's match or an Episode, not {type(what).__name__}")
        source = what.id if isinstance(what, Episode) else what.episode_id
        keywords = {"speaker": self.name, **keywords}
        listener.observe(what.text if text is None else text, derived_from=[source], **keywords)

    def believe(self, belief: Belief | str) -> None:
        """Queue a belief. One with `evidence` goes when all of that is unlearned."""
        given = Belief(belief) if isinstance(belief, str) else checks.instance(belief, "belief", Belief)
        Assertion.of(given, self._now())
        self.model._beliefs.append((self.name, copy.deepcopy(given)))

    def _now(self) -> int:
        return times.to_micros(self.model.now, "the model's time")


class _Packer(pickle.Pickler):
    """Handles, classes and functions are kept aside, so a lambda or a local class can be among them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.kept: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, Memory | type | FunctionType):
            return None
        self.kept.append(value)
        return len(self.kept) - 1


class _Unpacker(pickle.Unpickler):
    def __init__(self, data: bytes, kept: list[Any]) -> None:
        super().__init__(io.BytesIO(data))
        self._kept = kept

    def persistent_load(self, index: int) -> Any:
        return self._kept[index]
