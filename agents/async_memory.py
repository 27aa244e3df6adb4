"""`AsyncMemory`: `Memory`'s methods, awaited. Each runs on a thread, so the event loop never blocks."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Coroutine, Generator
from types import TracebackType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from mnemolog.actors.config import Config
from mnemolog.memory import Memory, StorePath

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound="AsyncMemory")


def _awaited(
    method: Callable[Concatenate[Memory, P], R],
) -> Callable[Concatenate[AsyncMemory, P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: AsyncMemory, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self._memory, *args, **kwargs)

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


class AsyncMemory:
    """Cancelling a call does not undo it: a write that has begun is still stored."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    @classmethod
    def open(cls, path: StorePath, config: Config | None = None, **options: Any) -> _Opening[Self]:
        return _Opening(cls, lambda: Memory.open(path, config, **options))

    @classmethod
    def create(cls, path: StorePath, config: Config | None = None, **options: Any) -> _Opening[Self]:
        return _Opening(cls, lambda: Memory.create(path, config, **options))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self.close(wait=error is None)

    @property
    def scope_name(self) -> str:
        return self._memory.scope_name

    def scope(self, name: str) -> Self:
        """A handle on another scope. It takes no time, so awaiting it is allowed but not needed."""
        return type(self)(self._memory.scope(name))

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    close = _awaited(Memory.close)
    scopes = _awaited(Memory.scopes)
    observe = _awaited(Memory.observe)
    observe_many = _awaited(Memory.observe_many)
    get_episode = _awaited(Memory.get_episode)
    supersede = _awaited(Memory.supersede)
    between = _awaited(Memory.between)
    learn = _awaited(Memory.learn)
    query_knowledge = _awaited(Memory.query_knowledge)
    recall = _awaited(Memory.recall)
    unlearn = _awaited(Memory.unlearn)
    unlearn_report = _awaited(Memory.unlearn_report)
    unlearn_history = _awaited(Memory.unlearn_history)
    restore_within_window = _awaited(Memory.restore_within_window)
    purge = _awaited(Memory.purge)
    flush = _awaited(Memory.flush)
    state_digest = _awaited(Memory.state_digest)
    replay = _awaited(Memory.replay)
    verify = _awaited(Memory.verify)
    sql = _awaited(Memory.sql)
    stats = _awaited(Memory.stats)
    migrate_encoders = _awaited(Memory.migrate_encoders)
