"""The engine's side of the reader, which sees each episode with the turns before it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemolog.actors.background.encoding import EncodingJob
from mnemolog.actors.background.extraction import episode_text, reader_of
from mnemolog.actors.background.hosting import Host, LazyWorker, in_process, spread
from mnemolog.actors.background.jobs import BATCH_EPISODES
from mnemolog.actors.config import Config
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.projections.columns import Mask, position
from mnemolog.projections.journal import Entry
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import telling_terms
from mnemolog.workers.batches import Failure
from mnemolog.workers.extraction.base import Reader
from mnemolog.workers.extraction.worker import Drafted, EpisodeInContext, ReadingWorker

READS_PER_SECOND = 100  # roughly, of chat turns on one core
_CONTEXT_CHARS = 2000
_GENTLE_EPISODES = 4  # a read that comes waits for these before its own scope's
_LLM_BATCH_EPISODES = 8  # an unlearn or a close throws away the replies that are not committed


class _Item(NamedTuple):
    reader: Reader
    context: list[int]
    episode: EpisodeInContext


class _Result(NamedTuple):
    reader: str
    context: list[int]
    found: Drafted


class ReadingJob:
    name = "reading"

    def __init__(self, config: Config, encoding: EncodingJob, host: Host) -> None:
        self._config, self._encoding = config, encoding
        self._readers: dict[str | None, Reader | None] = {}
        self._worker, self._is_here = LazyWorker(host), host is in_process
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

    def gentle_batch(self) -> int | None:
        return _GENTLE_EPISODES if self.is_quick and self._is_here else None

    def record(self, transaction: Transaction, results: dict[int, _Result]) -> None:
        scope = transaction.scope
        retracted = _retracted(scope, transaction.control.retracted)
        for episode, (reader, context, (findings, answer_vectors)) in results.items():
            earlier = scope.facts.citing([episode])
            findings = [one for one in findings if not _was_withdrawn(scope, episode, one)]
            if episode in retracted:
                findings = _without(retracted[episode], scope, episode, findings)
            has_statements = bool(earlier) or any(isinstance(one, events.Learned) for one in findings)
            reading = transaction.add(
                events.Read(reader, has_statements, answer_vectors), [episode, *context]
            )
            for event in findings:
                transaction.add(event, [reading])


def _retracted(scope: Scope, assertions: frozenset[int]) -> dict[int, set[int]]:
    """These assertions, by the episode that each was read from."""
    found: dict[int, set[int]] = {}
    for one in (one for one in assertions if position(scope.ledger.ids, one) is not None):
        for source in scope.ledger.sources_of(one)[:1]:
            found.setdefault(scope.readings.episode_of(source), set()).add(one)
    return found


def _without(
    retracted: set[int], scope: Scope, episode: int, findings: list[events.Event]
) -> list[events.Event]:
    """Leaves out what was unlearned. Once that is purged, it is known only as not among what was kept."""
    facts = scope.facts
    earlier = {int(facts.ids[row]): facts.assertions[row].event for row in facts.citing([episode])}
    kept = {_said(event) for one, event in earlier.items() if one not in retracted}
    known = retracted <= earlier.keys()
    gone = {term for one in retracted & earlier.keys() for term in telling_terms(str(earlier[one].object))}

    def stays(event: events.Event) -> bool:
        if isinstance(event, events.BeliefAsserted):
            return any(one.id not in retracted for one in _assertions_of(scope, episode, event.text))
        if not isinstance(event, events.Learned) or _said(event) in kept:
            return True
        return known and gone.isdisjoint(telling_terms(str(event.object)))

    return list(filter(stays, findings))


def _was_withdrawn(scope: Scope, episode: int, finding: events.Event) -> bool:
    if not isinstance(finding, events.BeliefAsserted):
        return False
    rows = scope.beliefs.remarks_on(one.id for one in _assertions_of(scope, episode, finding.text))
    return any(isinstance(scope.beliefs.entries[row].event, events.BeliefWithdrawn) for row in rows)


def _assertions_of(scope: Scope, episode: int, claim: str) -> list[Entry]:
    entries = (scope.beliefs.entries[row] for row in scope.beliefs.same_claim(claim))
    return [entry for entry in entries if entry.origin == episode]


def _said(event: events.Learned) -> tuple[object, ...]:
    return event.subject, event.predicate, event.object
