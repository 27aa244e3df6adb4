"""Learning a fact, and having episodes read again for theirs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.triples import Triple, predicate_key
from mnemolog.workers.extraction.base import Reader
from mnemolog.workers.extraction.worker import CALLER, triple_fields


@dataclass(frozen=True, slots=True)
class Learn(Command[int]):
    blind: ClassVar[bool] = True
    triple: Triple
    valid_from: int | None
    valid_until: int | None
    evidence: tuple[int, ...]
    supersede: bool | None
    source: str | None
    session: str | None
    idempotency_key: str | None
    subjects: list[str] | None = None

    def decide(self, scope: Scope, transaction: Transaction) -> int:
        event = self._event(transaction)
        key = transaction.key_hash(event.kind, self.idempotency_key)
        if (earlier := transaction.earlier(key)) is not None:
            row = scope.facts.row(earlier)
            stored = transaction.staged(earlier) if row is None else scope.facts.assertions[row].event
            if isinstance(stored, events.Learned) and _statement(stored) != _statement(event):
                raise InvalidInputError(
                    f"idempotency key {self.idempotency_key!r:.60} already stored another fact"
                )
            return earlier
        if event.valid_until is not None and event.valid_until <= event.valid_from:
            raise InvalidInputError("valid_until must be after valid_from, which is now unless it is given")
        transaction.require_episodes(self.evidence, "source episode")
        transaction.schedule_epoch()
        return transaction.add(event, self.evidence, key)

    def _event(self, transaction: Transaction) -> events.Learned:
        triple = self.triple
        many_valued = predicate_key(triple.predicate) in map(
            predicate_key, transaction.config.multi_valued_predicates
        )
        return events.Learned(
            **triple_fields(triple),
            valid_from=transaction.call.now if self.valid_from is None else self.valid_from,
            valid_until=self.valid_until,
            supersede=not many_valued if self.supersede is None else self.supersede,
            confidence=triple.confidence,
            source=self.source,
            session=self.session,
            subjects=self.subjects,
        )


def _statement(event: events.Learned) -> tuple[object, ...]:
    return event.subject, event.predicate, event.object


@dataclass(frozen=True, slots=True)
class RequestReading(Command[int]):
    """Has the reader read a scope's episodes, again if it has already. Returns how many."""

    def prepare(self, owner: Owner, call: Call) -> Reader:
        if (reader := owner.background.reading.reader(owner.control_log.current().encoder)) is None:
            raise InvalidInputError('there is no reader; open the store with extractor="reader" or "llm"')
        return reader

    def decide(self, scope: Scope, transaction: Transaction) -> int:
        episodes, facts, reader = scope.episodes, scope.facts, transaction.call.prepared
        given = {one.evidence[0] for one in facts.assertions if one.event.extractor == CALLER}
        rows = np.flatnonzero(episodes.alive & ~episodes.session_only).tolist()
        wanted = [int(episodes.ids[row]) for row in rows if reader.wants(episodes.speakers[row])]
        wanted = [episode for episode in wanted if episode not in given]
        if wanted and transaction.earlier(key := transaction.call.key()) is None:
            transaction.add(events.ReadRequested(wanted), (), key)
        return len(wanted)
