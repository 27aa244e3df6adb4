"""Learning facts and reading them back."""

from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from mnemolog.actors.requests.base import Call, Command, Read
from mnemolog.actors.transaction import Transaction
from mnemolog.eventlog import events, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.records import Fact
from mnemolog.projections.scope import Scope
from mnemolog.projections.triples import Triple, predicate_key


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
        return transaction.add(event, self.evidence, key)

    def _event(self, transaction: Transaction) -> events.Learned:
        triple, value = self.triple, self.triple.object
        many_valued = predicate_key(triple.predicate) in map(
            predicate_key, transaction.config.multi_valued_predicates
        )
        return events.Learned(
            subject=triple.subject,
            predicate=triple.predicate,
            object=times.to_micros(value, "object") if isinstance(value, datetime) else value,
            object_is_time=isinstance(value, datetime) or None,
            valid_from=transaction.call.now if self.valid_from is None else self.valid_from,
            valid_until=self.valid_until,
            supersede=not many_valued if self.supersede is None else self.supersede,
            confidence=triple.confidence,
            source=self.source,
            session=self.session,
        )


def _statement(event: events.Learned) -> tuple[object, ...]:
    return event.subject, event.predicate, event.object


@dataclass(frozen=True, slots=True)
class QueryKnowledge(Read[list[Fact]]):
    entity: str
    valid_as_of: int | None
    transaction_as_of: int | None
    predicate: str | None
    incoming: bool
    history: bool

    def answer(self, scope: Scope, call: Call, prepared: None) -> list[Fact]:
        facts = scope.facts
        valid_time = call.now if self.valid_as_of is None else self.valid_as_of
        periods = [
            period
            for period in facts.about(self.entity, facts.known_at(self.transaction_as_of), self.incoming)
            if period.holds_at(valid_time)
            or (self.history and (self.valid_as_of is None or period.start <= valid_time))
            if self.predicate is None
            or facts.assertions[period.rows[0]].slot[1] == predicate_key(self.predicate)
        ]
        periods.sort(key=lambda period: (0, 0) if period.holds_at(valid_time) else (1, -period.start))
        return [facts.fact(period) for period in periods]
