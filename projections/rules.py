"""The rules that the control log keeps: legal holds, retention, and names that may not be stored again."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from mnemolog.eventlog import events
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.rows import ID_STRIDE
from mnemolog.projections.columns import Array

RuleEvent = events.HoldPlaced | events.RetentionSet | events.NamesBlocked
E = TypeVar("E", bound=RuleEvent)


@dataclass(frozen=True, slots=True)
class LoggedRule(Generic[E]):
    id: int
    at: int
    event: E
    selected: Array  # what a hold's target selected when it was placed
    purges_under_way: list[int]  # the audit ids of those that had started, and not finished, before it
    target_value: Any = None  # None once it is released
    released_at: int | None = None
    released_by: str | None = None

    @property
    def target_event(self) -> int:
        """The id of the erasable part, which is committed right after the permanent one."""
        return self.id + ID_STRIDE

    @property
    def target(self) -> Any:
        """The erasable part of a rule in force. To go on without it would widen or lift the rule."""
        if self.target_value is None:
            raise DamagedLogError(f"rule {self.id} is in force, but has lost its target; release it")
        return self.target_value

    def covers(self, scope_id: str) -> bool:
        return self.event.scopes is None or scope_id in self.event.scopes
