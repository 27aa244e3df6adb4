"""Procedures: steps for doing something, and the record of how they went."""

from __future__ import annotations

import copy
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar

from mnemolog.eventlog import events, times
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.projections.journal import Entry, Folded
from mnemolog.projections.records import Provenance, provenance_of
from mnemolog.projections.semantic.triples import name_key

REFERENCE = re.compile(r"\$[^\W\d]\w*")  # a parameter that stands for an input or a saved result
_RECENT_WEIGHT = 0.3


@dataclass(frozen=True, slots=True)
class ProcedureStep:
    """`run_procedure` calls the tool named `tool`, or else `action`, with `parameters` as keywords.

    A parameter "$name" stands for the input, or the earlier step's result, of that name; "$$" gives a "$".
    """

    action: str
    tool: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    expected_output: str | None = None  # the step fails unless its result's text contains this
    save_as: str | None = None
    fallback: ProcedureStep | None = None  # tried when the step fails

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> ProcedureStep:
        """A step from a mapping of its fields, in which the fallback is a mapping too."""
        fallback = fields["fallback"]
        return cls(**{**copy.deepcopy(fields), "fallback": fallback and cls.from_fields(fallback)})


@dataclass(frozen=True, slots=True)
class Procedure:
    """A later procedure of the same name replaces this one in recall. `id` and `created_at` are results."""

    name: str
    steps: Sequence[ProcedureStep | Mapping[str, Any] | str]
    description: str = ""
    applicable_contexts: Sequence[str] = field(default_factory=list)
    source_episodes: Sequence[int] = field(default_factory=list)
    provenance: Provenance = field(default_factory=Provenance)
    id: int | None = None
    created_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class StepResult:
    """How one step of a procedure went."""

    action: str
    success: bool
    output: Any = None
    error: str | None = None
    duration_ms: float = 0.0
    fallback: bool = False


@dataclass(frozen=True, slots=True)
class ExecutionTrace:
    """The record of one run of a procedure."""

    success: bool
    duration_ms: float = 0.0
    steps: Sequence[StepResult] = field(default_factory=list)
    error: str | None = None
    executed_at: datetime | None = None  # a result


@dataclass(frozen=True, slots=True)
class ProcedureStats:
    """The rates and the mean are None until there is an execution."""

    executions: int
    successes: int
    failures: int
    success_rate: float | None
    recent_success_rate: float | None  # a moving average, in which the latest run weighs 0.3
    mean_duration_ms: float | None
    last_executed: datetime | None


@dataclass(slots=True)
class Library:
    latest: dict[str, Entry] = field(default_factory=dict)  # by name
    runs: defaultdict[int, list[Entry]] = field(default_factory=lambda: defaultdict(list))


class Procedures(Folded[Library]):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.ProcedureObserved, events.ProcedureExecuted)
    __slots__ = ()

    def find(self, procedure_id: int) -> Procedure | None:
        entry = self.entry(procedure_id)
        if entry is None or not isinstance(event := entry.event, events.ProcedureObserved):
            return None
        return Procedure(
            name=event.name,
            steps=[ProcedureStep.from_fields(step) for step in event.steps],
            description=event.description,
            applicable_contexts=list(event.contexts),
            source_episodes=list(entry.sources),
            provenance=provenance_of(event),
            id=entry.id,
            created_at=times.to_datetime(entry.time),
        )

    def records(self, now: int) -> dict[str, list[Any]]:
        """Every procedure."""
        return {"procedures": list(filter(None, map(self.find, self.ids.tolist())))}

    def runs(self, procedure_id: int) -> list[Entry]:
        entry = self.entry(procedure_id)
        if entry is None or not isinstance(entry.event, events.ProcedureObserved):
            raise NotFoundError(f"there is no procedure {procedure_id} in this scope")
        return self.state.runs.get(procedure_id, [])

    def traces(self, procedure_id: int) -> list[ExecutionTrace]:
        return [
            ExecutionTrace(
                run.event.success,
                run.event.duration_ms,
                [StepResult(**step) for step in copy.deepcopy(run.event.steps)],
                run.event.error,
                times.to_datetime(run.time),
            )
            for run in self.runs(procedure_id)
        ]

    def stats(self, procedure_id: int) -> ProcedureStats:
        runs = self.runs(procedure_id)
        if not runs:
            return ProcedureStats(0, 0, 0, None, None, None, None)
        successes, recent = sum(run.event.success for run in runs), float(runs[0].event.success)
        for run in runs[1:]:
            recent += _RECENT_WEIGHT * (run.event.success - recent)
        mean_ms = sum(run.event.duration_ms for run in runs) / len(runs)
        last = times.to_datetime(runs[-1].time)
        return ProcedureStats(
            len(runs), successes, len(runs) - successes, successes / len(runs), recent, mean_ms, last
        )

    def _start(self) -> Library:
        return Library()

    def _step(self, state: Library, entry: Entry) -> None:
        if isinstance(entry.event, events.ProcedureObserved):
            state.latest[name_key(entry.event.name)] = entry
        else:
            state.runs[entry.sources[0]].append(entry)


def summary(event: events.ProcedureObserved) -> str:
    """The words by which a procedure is recalled."""
    parts = [
        event.name.replace("_", " "),
        event.description,
        *event.contexts,
        *(step["action"] for step in event.steps),
    ]
    return ". ".join(filter(None, parts))
