"""The engine's side of the reader, which sees each episode with the turns before it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemolog.actors.background.encoding import EncodingJob
from mnemolog.actors.background.extraction import episode_text, reader_of
from mnemolog.actors.background.hosting import Host, LazyWorker, spread
from mnemolog.actors.background.jobs import BATCH_EPISODES
from mnemolog.actors.config import Config
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.projections.columns import Mask, position
from mnemolog.projections.scope import Scope
from mnemolog.workers.batches import Failure
from mnemolog.workers.extraction.base import Reader
from mnemolog.workers.extraction.worker import EpisodeInContext, ReadingWorker

READS_PER_SECOND = 100  # roughly, of chat turns on one core
_CONTEXT_CHARS = 2000
_LLM_BATCH_EPISODES = 8  # an unlearn or a close throws away the replies that are not committed


class _Item(NamedTuple):
    reader: Reader
    context: list[int]
    episode: EpisodeInContext


class _Result(NamedTuple):
    reader: str
    context: list[int]
    findings: list[events.Event]


class ReadingJob:
    name = "reading"

    def __init__(self, config: Config, encoding: EncodingJob, host: Host) -> None:
        self._config, self._encoding = config, encoding
        self._readers: dict[str | None, Reader | None] = {}
        self._worker = LazyWorker(host)
        self.is_llm = config.extractor == "llm"
        self.batch = _LLM_BATCH_EPISODES if self.is_llm else BATCH_EPISODES

    @property
    def is_quick(self) -> bool:
        """Whether a read may wait for it."""
        return self._config.extractor in ("auto", "reader")

    def reader(self, encoder: str | None) -> Reader | None:
        """The one for a store with this encoder, if there is one."""
        if encoder not in self._readers:
            self._readers[encoder] = reader_of(self._config, encoder, self._encoding.named)
        return self._readers[encoder]

    def mark(self, episode: events.Observed, encoder: str | None) -> None:
        """Note in an episode that is about to be stored whether the reader is to read it."""
        if (reader := self.reader(encoder)) is not None and reader.wants(episode.speaker):
            episode.read_later = True

    def pending(self, scope: Scope) -> Mask:
        if not scope.readings.in_use or self.reader(scope.encoder) is None:
            return np.zeros(len(scope.episodes), np.bool_)
        return scope.readings.pending() & ~scope.unread.mask  # the rules' findings are to come first

    def item(self, scope: Scope, row: int) -> _Item:
        rows, reader = scope.readings.context_of(row), self.reader(scope.encoder)
        assert reader is not None
        before = [episode_text(scope, one) for one in reversed(rows)]
        before = [one._replace(text=one.text[-_CONTEXT_CHARS:]) for one in before]
        return _Item(
            reader, scope.episodes.ids[rows].tolist(), EpisodeInContext(episode_text(scope, row), before)
        )

    def compute(self, items: Sequence[_Item]) -> list[_Result | Failure]:
        reader = items[0].reader
        worker = self._worker.get(f"extractor/{reader.name}", lambda: ReadingWorker(reader))
        return [
            found if isinstance(found, Failure) else _Result(reader.name, item.context, found)
            for item, found in zip(items, spread(worker, "read", [one.episode for one in items]), strict=True)
        ]

    def gentle_batch(self) -> None:
        return None

    def record(self, transaction: Transaction, results: dict[int, _Result]) -> None:
        scope = transaction.scope
        retracted = _retracted(scope, transaction.control.retracted)
        for episode, (reader, context, findings) in results.items():
            earlier = scope.facts.citing([episode])
            if episode in retracted:
                kept = {
                    _said(scope.facts.assertions[row].event)
                    for row in earlier
                    if scope.facts.ids[row] not in transaction.control.retracted
                }
                findings = [
                    one for one in findings if not isinstance(one, events.Learned) or _said(one) in kept
                ]
            has_statements = bool(earlier) or any(isinstance(one, events.Learned) for one in findings)
            reading = transaction.add(events.Read(reader, has_statements), [episode, *context])
            for event in findings:
                transaction.add(event, [reading])


def _retracted(scope: Scope, assertions: frozenset[int]) -> set[int]:
    """The episodes that one of these was read from.

    A purged fact has no content to compare with, so another reading of them may only repeat what was kept.
    """
    own = (one for one in assertions if position(scope.ledger.ids, one) is not None)
    return {scope.readings.episode_of(source) for one in own for source in scope.ledger.sources_of(one)[:1]}


def _said(event: events.Learned) -> tuple[object, ...]:
    return event.subject, event.predicate, event.object
