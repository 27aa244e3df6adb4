"""Carrying out a procedure's steps with the caller's tools. Stored text is only ever passed as data."""

import asyncio
import contextlib
import inspect
import re
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.mind.procedures import ExecutionTrace, Procedure, ProcedureStep, StepResult

# `AsyncMemory` sets this, so that an async tool runs on the loop that its connections belong to.
CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
_OUTPUT_CHARS = 10_000
_REFERENCE = re.compile(r"\$[^\W\d]\w*")

Tools = Mapping[str, Callable[..., Any]]


def run(procedure: Procedure, tools: Tools, inputs: Mapping[str, Any] | None) -> ExecutionTrace:
    if not isinstance(tools, Mapping) or not isinstance(inputs, Mapping | None):
        raise InvalidInputError(
            "tools must be a dict of functions by name, and inputs a dict of values by name"
        )
    steps, values = [step for step in procedure.steps if isinstance(step, ProcedureStep)], dict(inputs or {})
    _require_all(steps, tools, set(values))
    started, results = time.perf_counter(), list[StepResult]()
    for step in steps:
        for attempt in _attempts(step):
            result, output = _attempt(attempt, tools, values, fallback=attempt is not step)
            results.append(result)
            if result.success:
                values.update(dict.fromkeys(filter(None, (step.save_as, attempt.save_as)), output))
                break
        if not results[-1].success:
            break
    return ExecutionTrace(results[-1].success, _ms_since(started), results, results[-1].error)


def _attempts(step: ProcedureStep | None) -> Iterator[ProcedureStep]:
    while step is not None:
        yield step
        step = step.fallback


def _require_all(steps: list[ProcedureStep], tools: Tools, names: set[str]) -> None:
    """Refuse before anything has run, not halfway through."""
    for step in steps:
        for attempt in _attempts(step):
            if not callable(tools.get(tool := attempt.tool or attempt.action)):
                raise InvalidInputError(f"the procedure needs a tool named {tool!r:.60}, and none was passed")
            try:
                _filled(attempt.parameters, dict.fromkeys(names))
            except KeyError as missing:
                raise InvalidInputError(
                    f"the procedure needs an input named {missing}, and none was passed"
                ) from None
        names.update(filter(None, [step.save_as]))


def _attempt(
    step: ProcedureStep, tools: Tools, values: dict[str, Any], fallback: bool
) -> tuple[StepResult, Any]:
    started, output, error = time.perf_counter(), None, None
    try:
        output = tools[step.tool or step.action](**_filled(step.parameters, values))
        if inspect.iscoroutine(output):
            output = _await(output)
        if step.expected_output is not None and step.expected_output not in str(output):
            error = "the result does not contain the expected output"
    except Exception as raised:
        error = _shortened(f"{type(raised).__name__}: {raised}")
    return StepResult(
        step.action, error is None, _storable(output), error, _ms_since(started), fallback
    ), output


def _await(coroutine: Coroutine[Any, Any, Any]) -> Any:
    if (loop := CALLERS_LOOP.get()) is not None:
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()
    with ThreadPoolExecutor(1) as thread:  # this thread may have a loop running already
        return thread.submit(asyncio.run, coroutine).result()


def _filled(value: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: _filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, values) for item in value]
    if isinstance(value, str) and _REFERENCE.fullmatch(value):
        return values[value[1:]]
    return value[1:] if isinstance(value, str) and value.startswith("$$") else value


def _storable(output: object) -> Any:
    """A small JSON value as it is, and anything else as the start of its text."""
    with contextlib.suppress(InvalidInputError):
        if checks.json_size(copy := checks.json_value(output, "the output")) <= _OUTPUT_CHARS:
            return copy
    return _shortened(output if isinstance(output, str) else repr(output))


def _shortened(text: str) -> str:
    return (
        (text if len(text) <= _OUTPUT_CHARS else text[:_OUTPUT_CHARS] + "…").encode(errors="replace").decode()
    )


def _ms_since(started: float) -> float:
    return (time.perf_counter() - started) * 1000
