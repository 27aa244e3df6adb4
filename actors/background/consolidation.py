"""The engine's side of the consolidator, which compares what was read with earlier statements."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemolog.actors.background.hosting import Host, LazyWorker, spread
from mnemolog.actors.background.jobs import BATCH_EPISODES
from mnemolog.actors.background.reading import ReadingJob
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.projections.columns import Mask
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.candidates import Case
from mnemolog.projections.semantic.verdicts import Verdict
from mnemolog.workers.batches import Failure
from mnemolog.workers.consolidation.consolidator import Consolidator
from mnemolog.workers.encoding.worker import Encoder


class _Item(NamedTuple):
    encoder: Encoder | None
    case: Case
    is_new: bool  # or else the verdicts in force are of this very case


class _Result(NamedTuple):
    ids: list[int]
    verdicts: list[Verdict] | None


class ConsolidationJob:
    name = "consolidation"
    batch = BATCH_EPISODES

    def __init__(self, reading: ReadingJob, host: Host) -> None:
        self._reading = reading
        self._worker = LazyWorker(host)

    def pending(self, scope: Scope) -> Mask:
        if not scope.readings.in_use or self._reading.reader(scope.encoder) is None:
            return np.zeros(len(scope.episodes), np.bool_)
        return scope.verdicts.pending() & ~scope.readings.pending()

    def item(self, scope: Scope, row: int) -> _Item:
        case = _case(scope, int(scope.episodes.ids[row]))
        encoder = getattr(self._reading.reader(scope.encoder), "encoder", None)
        return _Item(encoder, case, case.ids != scope.verdicts.shown_for(row))

    def compute(self, items: Sequence[_Item]) -> list[_Result | Failure]:
        encoder, cases = items[0].encoder, [item.case for item in items if item.is_new]
        worker = self._worker.get(
            f"extractor/consolidator/{encoder and encoder.name}", lambda: Consolidator(encoder)
        )
        judged = iter(spread(worker, "judge", cases) if cases else ())
        found = [(item.case.ids, next(judged) if item.is_new else None) for item in items]
        return [
            verdicts if isinstance(verdicts, Failure) else _Result(ids, verdicts) for ids, verdicts in found
        ]

    def gentle_batch(self) -> None:
        return None

    def record(self, transaction: Transaction, results: dict[int, _Result]) -> None:
        # Where an earlier episode has been read meanwhile, the case is another, and stays pending.
        done = [
            episode for episode, (ids, _) in results.items() if _case(transaction.scope, episode).ids == ids
        ]
        for episode in done:
            ids, verdicts = results[episode]
            if verdicts is not None:
                transaction.add(
                    events.Judged([(new, old, how.value) for new, old, how in verdicts]), [episode, *ids]
                )
        if done:
            transaction.add(events.Compared(done))


def _case(scope: Scope, episode: int) -> Case:
    """An empty one if there is nothing to compare."""
    case = scope.candidates.case(episode)
    return case if len(case.ids) > case.own else Case([], [], 0)
