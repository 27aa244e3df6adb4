"""What to unlearn, and which of a scope's events that selects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.projections.columns import Array, position
from mnemolog.projections.scope import Scope


@dataclass(frozen=True, slots=True)
class UnlearnTarget:
    """Made with one of the class methods. Whatever was derived from the target goes with it."""

    kind: str
    value: Any

    def __post_init__(self) -> None:
        if not isinstance(self.kind, str) or self.kind not in _KINDS:
            raise InvalidInputError(f"an unlearn target's kind must be one of {', '.join(_KINDS)}")
        object.__setattr__(self, "value", _KINDS[self.kind].check(self.value, f"the {self.kind} to unlearn"))

    @classmethod
    def episode(cls, id: int) -> UnlearnTarget:
        return cls("episode", id)

    @classmethod
    def source(cls, name: str) -> UnlearnTarget:
        """Every episode and fact with exactly this source."""
        return cls("source", name)

    @classmethod
    def session(cls, id: str) -> UnlearnTarget:
        """Every episode and fact of exactly this session."""
        return cls("session", id)


def select(scope: Scope, target: UnlearnTarget) -> Array:
    """The ids, ascending. Events hidden by another unlearn are included, so that each restores alone."""
    selected = _KINDS[target.kind].select(scope, target.value)
    return np.union1d(selected, np.array(scope.working_memory.committed_as(set(selected.tolist())), np.int64))


def _episode(scope: Scope, episode: int) -> Array:
    if position(scope.episodes.ids, episode) is not None:
        return np.array([episode], np.int64)
    if episode in scope.fenced.values:
        return np.zeros(0, np.int64)
    raise NotFoundError(f"there is no episode {episode} in this scope")


def _labelled(field: str, scope: Scope, name: str) -> Array:
    return np.concatenate(
        [part.labelled(field, name) for part in (scope.episodes, scope.facts, *scope.journals)]
    )


class _Kind(NamedTuple):
    check: Callable[[Any, str], Any]
    select: Callable[[Scope, Any], Array]


_KINDS = {
    "episode": _Kind(checks.identifier, _episode),
    "source": _Kind(checks.label, partial(_labelled, "source")),
    "session": _Kind(checks.label, partial(_labelled, "session")),
}
