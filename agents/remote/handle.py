"""What the generated calls are built on."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.remote.routes import ROUTES
from mnemolog.remote.transport import Transport

P = ParamSpec("P")
R = TypeVar("R")
H = TypeVar("H", covariant=True)
_PAGE_ITEMS = 1000  # the most that a server gives


class _UnlearnTarget(Protocol):
    @property
    def kind(self) -> str: ...

    @property
    def value(self) -> Any: ...


Target = Mapping[str, Any] | _UnlearnTarget  # such as {"episode": 7}, or UnlearnTarget.episode(7)


class Handle:
    def __init__(self, transport: Transport, scope: str | None) -> None:
        self._transport, self._scope = transport, scope

    def _arguments(self, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
        arguments = {"scope": self._scope if ROUTES[name].scoped else None, **given}
        if (target := given.get("target")) is not None and hasattr(target, "kind"):
            arguments["target"] = {target.kind: target.value}
        return {key: value for key, value in arguments.items() if value is not None}

    def _call(self, name: str, given: Mapping[str, Any], result: type[R]) -> R:
        return self._transport.call(name, self._arguments(name, given), result)

    def _find(self, name: str, given: Mapping[str, Any], result: type[R]) -> R | None:
        try:
            return self._call(name, given, result)
        except NotFoundError:
            return None

    def _list(self, name: str, given: Mapping[str, Any], result: type[Any]) -> list[Any]:
        """All the pages, or as many as `limit` needs."""
        limit, offset = given["limit"], given["offset"] or 0
        if limit is not None and (not isinstance(limit, int) or limit < 0):
            raise InvalidInputError("limit must be a whole number, 0 or more")
        items: list[Any] = []
        while offset is not None and len(items) != limit:
            size = _PAGE_ITEMS if limit is None else min(limit - len(items), _PAGE_ITEMS)
            page = self._call(name, {**given, "limit": size, "offset": offset}, result)
            items += page.items
            offset = page.next_offset
        return items


class AsyncHandle(Generic[H]):
    def __init__(self, handle: H) -> None:
        self._handle = handle


def awaited(
    method: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    """The method, run on a thread."""

    @functools.wraps(method)
    async def call(self: AsyncHandle[Any], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self._handle, *args, **kwargs)

    return call
