"""The engine's side of the consolidator, which compares what was read with earlier statements."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemolog.actors.background.hosting import Host, LazyWorker, spread
from mnemolog.actors.background.jobs import BATCH_EPISODES
from mnemolog.actors.background.reading import ReadingJob
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.projections.columns import Mask, position
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.candidates import Case
from mnemolog.projections.semantic.names import DEFAULT_SPEAKER
from mnemolog.projections.semantic.verdicts import Verdict
from mnemolog.workers.batches import Failure
from mnemolog.workers.consolidation.consolidator import Consolidator, Hearing
from mnemolog.workers.extraction.reader.reader import ModelReader
from mnemolog.workers.extraction.reader.windows import MAX_CHARS


class _Item(NamedTuple):
    reader: ModelReader | None
    hearing: Hearing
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
        waiting = scope.verdicts.pending()
        return waiting & ~scope.readings.pending() if np.count_nonzero(waiting) else waiting

    def item(self, scope: Scope, row: int) -> _Item:
        case = _case(scope, int(scope.episodes.ids[row]))
        reader, episodes = self._reading.reader(scope.encoder), scope.episodes
        hearing = Hearing(case, episodes.texts[row][:MAX_CHARS], episodes.speakers[row] or DEFAULT_SPEAKER)
        is_new = case.ids != scope.verdicts.shown_for(row)
        return _Item(reader if isinstance(reader, ModelReader) else None, hearing, is_new)

    def compute(self, items: Sequence[_Item]) -> list[_Result | Failure]:
        reader, cases = items[0].reader, [item.hearing for item in items if item.is_new]
        worker = self._worker.get(
            f"extractor/consolidator/{reader and reader.name}", lambda: Consolidator(reader)
        )
        judged = iter(spread(worker, "judge", cases) if cases else ())
        found = [(item.hearing.case.ids, next(judged) if item.is_new else None) for item in items]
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
    row = position(scope.episodes.ids, episode)
    case = scope.candidates.case(episode, "" if row is None else scope.episodes.texts[row])
    return case if len(case.ids) > case.own else Case([], [], 0)
