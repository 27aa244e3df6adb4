"""Storing procedures and their executions, and recalling them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from mnemolog.actors.requests.base import Read
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import checks, events
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.columns import Array
from mnemolog.projections.mind import procedure_search
from mnemolog.projections.mind.procedures import (
    REFERENCE,
    ExecutionTrace,
    Procedure,
    ProcedureStats,
    ProcedureStep,
    StepResult,
)
from mnemolog.projections.records import provenance_fields
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import Query, search_of, to_json

_MAX_FALLBACKS = 8
_STEP_FIELDS = [field.name for field in fields(ProcedureStep)]
_QUERY_FIELDS = {"cue_text", "entity_name", "extracted_triples", "k", "min_confidence"}


def procedure_event(procedure: Procedure) -> events.ProcedureObserved:
    given = (_step_fields(step, _MAX_FALLBACKS) for step in checks.items(procedure.steps, "steps"))
    steps = checks.bounded(given, "the steps", checks.json_chars)
    if not steps:
        raise InvalidInputError("a procedure needs at least one step")
    return events.ProcedureObserved(
        name=checks.label(procedure.name, "the procedure's name"),
        description=checks.string(procedure.description, "description", checks.MAX_NAME_CHARS),
        steps=checks.json_value(steps, "the steps"),
        contexts=checks.labels(procedure.applicable_contexts, "applicable_contexts", "a context"),
        **provenance_fields(procedure.provenance),
    )


def execution_event(trace: ExecutionTrace) -> events.ProcedureExecuted:
    given = (
        {
            "action": checks.label(checks.instance(step, "a step of the trace", StepResult).action, "action"),
            "success": checks.flag(step.success, "success"),
            "output": checks.json_value(step.output, "a step's output"),
            "error": checks.optional_label(step.error, "error"),
            "duration_ms": checks.number(step.duration_ms, "duration_ms", 0),
            "fallback": checks.flag(step.fallback, "fallback"),
        }
        for step in checks.items(trace.steps, "steps")
    )
    steps = checks.bounded(given, "the trace's steps", checks.json_size, checks.MAX_BATCH_CHARS)
    duration_ms = checks.number(trace.duration_ms, "duration_ms", 0)
    return events.ProcedureExecuted(
        checks.flag(trace.success, "success"), duration_ms, steps, checks.optional_label(trace.error, "error")
    )


def record(scope: Scope, transaction: Transaction, procedure: int, event: events.ProcedureExecuted) -> int:
    scope.procedures.runs(procedure)  # refuses an unknown id
    return transaction.add(event, [procedure])


def get(scope: Scope, now: int, procedure: int) -> Procedure | None:
    return scope.procedures.find(procedure)


def stats(scope: Scope, now: int, procedure: int) -> ProcedureStats:
    return scope.procedures.stats(procedure)


def traces(scope: Scope, now: int, procedure: int) -> list[ExecutionTrace]:
    return scope.procedures.traces(procedure)


@dataclass(frozen=True, slots=True)
class RecallProcedure(Read[list[Procedure]]):
    query: Query

    def __post_init__(self) -> None:
        if unused := sorted(to_json(self.query).keys() - _QUERY_FIELDS):
            raise InvalidInputError(f"recall_procedure has no use for the query's {unused[0]}")
        search_of(self.query).require_text()

    def prepare(self, owner: Owner, call: Call) -> dict[str, Array]:
        summaries = list(owner.peek(call, procedure_search.summaries).values())
        texts = [search_of(self.query).text, *summaries] if summaries else []
        encoder = owner.control_log.current().encoder
        return {
            text: vector
            for text in texts
            if (vector := owner.background.encoding.vector(encoder, text)) is not None
        }

    def answer(self, scope: Scope, call: Call, prepared: dict[str, Array]) -> list[Procedure]:
        return procedure_search.find(scope, search_of(self.query), prepared)


def _step_fields(step: object, fallbacks_left: int) -> dict[str, Any]:
    if isinstance(step, Mapping):
        if "action" not in step or step.keys() - _STEP_FIELDS:
            raise InvalidInputError(f"a step needs an 'action', and may have {', '.join(_STEP_FIELDS[1:])}")
        step = ProcedureStep(**step)
    given = ProcedureStep(step) if isinstance(step, str) else checks.instance(step, "a step", ProcedureStep)
    if given.fallback is not None and not fallbacks_left:
        raise InvalidInputError(f"a step has at most {_MAX_FALLBACKS} fallbacks")
    save_as = checks.optional_label(given.save_as, "save_as")
    if save_as is not None and not REFERENCE.fullmatch(f"${save_as}"):
        raise InvalidInputError(f'save_as must be a name like "total" or "step_2", not {save_as!r:.60}')
    return {
        "action": checks.label(given.action, "a step's action"),
        "tool": checks.optional_label(given.tool, "tool"),
        "parameters": checks.json_object(given.parameters, "parameters") or {},
        "expected_output": checks.optional_label(given.expected_output, "expected_output"),
        "save_as": save_as,
        "fallback": None if given.fallback is None else _step_fields(given.fallback, fallbacks_left - 1),
    }
