"""Answering a run of reads from one partition's scopes."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any, NamedTuple, cast

from mnemolog.actors.requests.base import Read, StepwiseRead
from mnemolog.actors.requests.calls import Call, attempt
from mnemolog.eventlog.errors import MnemologError
from mnemolog.projections.hdc.pool import SignaturePool
from mnemolog.projections.scope import Scope
from mnemolog.projections.search import lockstep


class _Asked(NamedTuple):
    scope: Scope
    call: Call
    prepared: Any


def answers(
    ready: Iterable[tuple[Call, Any]], scope_of: Callable[[str], Scope], pool: Callable[[], SignaturePool]
) -> list[Any]:
    """Each call's result, or its error as a value. With each call comes what it has prepared."""

    def locate(call: Call, prepared: Any) -> _Asked:
        scope = scope_of(call.scope_id).at(call.now)
        now = scope.clock.now(call.now)
        return _Asked(scope, call if now == call.now else call._replace(now=now), prepared)

    outcomes: list[Any] = []
    # A scope keeps its reader's time, so only the calls of one moment are interleaved.
    for (stepwise, _), run in groupby(ready, _stepwise_and_time):
        asked: Iterable[Any] = (attempt(locate, *pair) for pair in run)
        if stepwise:
            asked = _after_steps(list(asked), pool)
        outcomes += [attempt(_answer, *one) if isinstance(one, _Asked) else one for one in asked]
    return outcomes


def _stepwise_and_time(pair: tuple[Call, Any]) -> tuple[bool, int]:
    return isinstance(pair[0].request, StepwiseRead), pair[0].now


def _after_steps(asked: list[Any], pool: Callable[[], SignaturePool]) -> list[Any]:
    located = {place: one for place, one in enumerate(asked) if isinstance(one, _Asked)}
    steps = [cast(StepwiseRead[Any], one.call.request).steps(*one) for one in located.values()]
    sizes = [max(len(scope.episodes), len(scope.gists.table)) for scope, _, _ in located.values()]
    results = lockstep.run(steps, sizes, pool)
    for (place, one), result in zip(located.items(), results, strict=True):
        asked[place] = result if isinstance(result, MnemologError) else _Asked(one.scope, one.call, result)
    return asked


def _answer(scope: Scope, call: Call, prepared: Any) -> Any:
    assert isinstance(call.request, Read)
    return call.request.answer(scope, call, prepared)
