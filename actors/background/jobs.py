"""What a background job must provide, and how its failures are reported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from mnemolog.actors.requests.transaction import Transaction
from mnemolog.projections.columns import Mask
from mnemolog.projections.scope import Scope

BATCH_EPISODES = 128


class BackgroundJob(Protocol):
    name: str
    batch: int  # the most episodes, over all scopes, that are computed before a commit

    def pending(self, scope: Scope) -> Mask:
        """The episodes that are alive and have no result."""

    def item(self, scope: Scope, row: int) -> Any:
        """What the worker needs of an episode."""

    def compute(self, items: Sequence[Any]) -> Sequence[Any]:
        """A result or a `Failure` for each item. No lock is held."""

    def gentle_batch(self) -> int | None:
        """How many items at a time keep it out of callers' way; None if that is no concern."""

    def record(self, transaction: Transaction, results: dict[int, Any]) -> None:
        """Stage the results, which are keyed by episode."""


@dataclass(frozen=True, slots=True)
class FailedJob:
    """Background work that failed. Its episode is stored, and found by id, time and keyword."""

    job: str
    episode_id: int
    error: str
    attempts: int


def without_message(job: FailedJob) -> FailedJob:
    """The job as other scopes see it: without its message, which may quote the text."""
    return replace(job, error=job.error.partition(":")[0])
