"""Replacing the object of one fact."""

from dataclasses import dataclass, replace

from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.corrections import CORRECTED
from mnemolog.projections.semantic.facts import Period
from mnemolog.projections.semantic.triples import NEGATION, Triple, Value
from mnemolog.workers.extraction.worker import triple_fields


@dataclass(frozen=True, slots=True)
class Correct(Command[int]):
    """Asserts the right value in the wrong one's place, and returns the first assertion's id.

    That is done from when the wrong one was last said, and again from now, since a later reading of the
    episodes in between may find the wrong one there too.
    """

    fact: int
    object: Value

    def decide(self, scope: Scope, transaction: Transaction) -> int:
        if (earlier := transaction.earlier(key := transaction.call.key())) is not None:
            return earlier
        facts, now = scope.facts, transaction.call.now
        period, rivals = self._period(scope, now)
        assertions = [facts.assertions[row] for row in period.rows]
        wrong = facts.wording(period).event
        triple = Triple(wrong.subject, wrong.predicate, self.object)
        # What a caller stated without evidence does not depend on any episode, and nor does its correction.
        evidence = facts.evidence(period.rows) if all(one.evidence for one in assertions) else []
        alone = not (rivals or period.statement.negated) and any(one.event.supersede for one in assertions)
        right = replace(
            wrong,
            **triple_fields(triple),
            supersede=alone,
            confidence=1.0,
            extractor=None,
            attribute=next(filter(None, (one.event.attribute for one in assertions)), None),
        )
        negation = "" if period.statement.negated else NEGATION
        denial = replace(
            wrong,
            predicate=negation + period.statement.predicate,
            supersede=False,
            extractor=None,
            change=CORRECTED,
        )
        transaction.schedule_epoch()
        ids, since = [], assertions[-1].turn
        for moment in sorted({since, max(since, now)}):
            ids.append(transaction.add(replace(right, valid_from=moment), evidence))
            if not alone and facts.graph.statement(triple.key) != period.statement:
                transaction.add(replace(denial, valid_from=moment, valid_until=moment), evidence)
        transaction.put_key(ids[0], key)
        return ids[0]

    def _period(self, scope: Scope, now: int) -> tuple[Period, bool]:
        """The fact, and whether its predicate has other values beside it."""
        facts = scope.facts
        row = facts.row(self.fact)
        periods = [] if row is None else facts.timeline(facts.statement(row).slot, facts.known_at())
        if (period := next((one for one in periods if row in one.rows), None)) is None:
            raise NotFoundError(f"there is no fact {self.fact} in this scope")
        if period.end <= max(now, period.start):
            raise InvalidInputError(
                f"fact {self.fact} no longer holds; correct the one that does, "
                "or state the past with learn, valid_from and valid_until"
            )
        since = facts.assertions[period.rows[-1]].turn
        return period, any(
            one is not period and not one.statement.negated and one.end > since for one in periods
        )
