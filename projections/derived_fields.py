"""Constructor keywords for what a record works out from its other fields."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def accepts_derived(*names: str) -> Callable[[type[T]], type[T]]:
    """Let a dataclass take these properties as keywords, as agidb's structs do. Their values are not kept."""

    def decorate(record: Any) -> Any:
        initialize = record.__init__

        @functools.wraps(initialize)
        def with_derived(self: object, *fields: Any, **named: Any) -> None:
            for name in names:
                named.pop(name, None)
            initialize(self, *fields, **named)

        own = inspect.signature(initialize)
        added = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names]
        record.__init__ = with_derived
        record.__init__.__signature__ = own.replace(parameters=[*own.parameters.values(), *added])
        return record

    return decorate
