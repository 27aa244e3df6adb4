"""Carrying out a procedure's steps with the caller's tools. Stored text is only ever passed as data."""

import asyncio
import contextlib
import inspect
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.mind.procedures import (
    REFERENCE,
    ExecutionTrace,
    Procedure,
    ProcedureStep,
    StepResult,
)

# `AsyncMemory` sets this, so that an async tool runs on the loop that its connections belong to.
CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
_OUTPUT_CHARS = 10_000

Tools = Mapping[str, Callable[..., Any]]


class Awaiter:
    """Awaits all of a run's async tools on one loop, so that a step can use what an earlier one opened."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)  # the caller's thread may have a loop running already
        self._own_loop: asyncio.Runner | None = None

    def result(self, awaitable: Awaitable[Any]) -> Any:
        async def awaited() -> Any:
            return await awaitable

        if (loop := CALLERS_LOOP.get()) is not None:
            return asyncio.run_coroutine_threadsafe(awaited(), loop).result()
        self._own_loop = self._own_loop or asyncio.Runner()
        return self._thread.submit(self._own_loop.run, awaited()).result()

    def close(self) -> None:
        if self._own_loop is not None:
            self._thread.submit(self._own_loop.close)
        self._thread.shutdown()


def run(procedure: Procedure, tools: Tools, inputs: Mapping[str, Any] | None) -> ExecutionTrace:
    if not isinstance(tools, Mapping) or not isinstance(inputs, Mapping | None):
        raise InvalidInputError(
            "tools must be a dict of functions by name, and inputs a dict of values by name"
        )
    steps, values = [step for step in procedure.steps if isinstance(step, ProcedureStep)], dict(inputs or {})
    _require_all(steps, tools, set(values))
    started, results = time.perf_counter(), list[StepResult]()
    with contextlib.closing(Awaiter()) as awaiter:
        for step in steps:
            for attempt in _attempts(step):
                result, output = _attempt(attempt, tools, values, awaiter, fallback=attempt is not step)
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
    step: ProcedureStep, tools: Tools, values: dict[str, Any], awaiter: Awaiter, fallback: bool
) -> tuple[StepResult, Any]:
    started, output, error = time.perf_counter(), None, None
    try:
        returned = tools[step.tool or step.action](**_filled(step.parameters, values))
        output = awaiter.result(returned) if inspect.isawaitable(returned) else returned
        if step.expected_output is not None and step.expected_output not in str(output):
            error = "the result does not contain the expected output"
    except Exception as raised:
        error = _shortened(f"{type(raised).__name__}: {raised}")
    result = StepResult(step.action, error is None, _storable(output), error, _ms_since(started), fallback)
    return result, output


def _filled(value: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: _filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, values) for item in value]
    if isinstance(value, str) and REFERENCE.fullmatch(value):
        return values[value[1:]]
    return value[1:] if isinstance(value, str) and value.startswith("$$") else value


def _storable(output: object) -> Any:
    """A small JSON value as it is, and anything else as the start of its text."""
    with contextlib.suppress(InvalidInputError):
        if checks.json_size(copy := checks.json_value(output, "the output")) <= _OUTPUT_CHARS:
            return copy
    try:
        return _shortened(output if isinstance(output, str) else repr(output))
    except Exception:  # the step has been carried out, so its record must not be lost
        return f"<{type(output).__name__}>"


def _shortened(text: str) -> str:
    return (
        (text if len(text) <= _OUTPUT_CHARS else text[:_OUTPUT_CHARS] + "…").encode(errors="replace").decode()
    )


def _ms_since(started: float) -> float:
    return (time.perf_counter() - started) * 1000
