"""A scope's state as rows, for the SQL views that cannot be read off the log."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import pyarrow as pa

from mnemolog.eventlog import times
from mnemolog.eventlog.bulk import to_json
from mnemolog.projections.mind.goals import SuccessCriterion
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.triples import Value

Record = tuple[Any, ...]

_ID, _TEXT, _NUMBER, _FLAG = pa.int64(), pa.string(), pa.float64(), pa.bool_()
_TIME, _IDS = pa.timestamp("us", "UTC"), pa.list_(_ID)


class View(NamedTuple):
    rows: Callable[[Scope, int], Iterator[Record]]  # without the first column, which is the scope's name
    columns: dict[str, pa.DataType]

    def table(self, rows: Sequence[Record]) -> pa.Table:
        schema = pa.schema({"scope": _TEXT, **self.columns})
        return pa.table([[row[place] for row in rows] for place in range(len(schema))], schema=schema)


def rows_of(scope: Scope, now: int, views: Sequence[str]) -> dict[str, list[Record]]:
    name = scope.name
    return {view: [(name, *row) for row in VIEWS[view].rows(scope, now)] for view in views}


def _beliefs(scope: Scope, now: int) -> Iterator[Record]:
    for held in scope.beliefs.current():
        one = held.belief
        yield (
            *(one.id, one.claim, one.confidence, held.holds_at(now)),
            *(one.subject, one.predicate, _as_text(one.object), one.provenance.source),
            *(one.t_valid_start, one.t_valid_end, one.t_tx_start, one.withdrawn_at, one.withdrawal_reason),
            *(list(one.evidence), list(one.contradictions)),
        )


def _revisions(scope: Scope, now: int) -> Iterator[Record]:
    for belief in (held.belief for held in scope.beliefs.current()):
        for number, one in enumerate(belief.revision_log, 1):
            yield (
                *(belief.id, belief.claim, number, one.timestamp),
                *(one.previous_confidence, one.new_confidence, one.triggering_evidence, one.reason),
            )


def _knowledge(scope: Scope, now: int) -> Iterator[Record]:
    known = scope.facts.known_at()
    for period in scope.facts.periods():
        one = scope.consolidation.fact(period, known, now)
        yield (
            *(one.id, one.subject, one.predicate, _as_text(one.object), one.confidence, period.holds_at(now)),
            *(one.t_valid_start, one.t_valid_end, one.t_tx_start, one.superseded_by),
            *(one.consolidated, one.assertions, one.source_episodes),
        )


def _goals(scope: Scope, now: int) -> Iterator[Record]:
    for one in scope.goals.records(now)["goals"]:
        criteria: list[SuccessCriterion] = one.success_criteria
        yield (
            *(one.id, one.description, one.state.value, one.parent_id, one.deadline, one.overdue),
            *(one.created_at, one.state_since, one.state_reason),
            *([(criterion.description, criterion.met) for criterion in criteria], one.evidence),
        )


def _as_text(value: Value | None) -> str | None:
    """As the view `facts` writes an object."""
    if isinstance(value, datetime):
        moment = times.to_datetime(times.to_micros(value, "the object")).replace(tzinfo=None)
        return moment.isoformat(" ", "microseconds").rstrip("0").rstrip(".") + "+00"
    return value if value is None or isinstance(value, str) else to_json(value).replace("e+", "e")


_TRIPLE = dict.fromkeys(["subject", "predicate", "object"], _TEXT)
_TIMES = dict.fromkeys(["valid_from", "valid_until", "tx_time"], _TIME)

VIEWS = {
    "beliefs": View(
        _beliefs,
        {"id": _ID, "claim": _TEXT, "confidence": _NUMBER, "holds": _FLAG}
        | {**_TRIPLE, "source": _TEXT}
        | {**_TIMES, "withdrawn_at": _TIME, "withdrawal_reason": _TEXT}
        | {"evidence": _IDS, "contradictions": _IDS},
    ),
    "revisions": View(
        _revisions,
        {"belief_id": _ID, "claim": _TEXT, "number": _ID, "tx_time": _TIME}
        | {"previous_confidence": _NUMBER, "confidence": _NUMBER, "episode_id": _ID, "reason": _TEXT},
    ),
    "knowledge": View(
        _knowledge,
        {"id": _ID, **_TRIPLE, "confidence": _NUMBER, "holds": _FLAG}
        | {**_TIMES, "superseded_by": _ID}
        | {"consolidated": _FLAG, "assertions": _IDS, "source_episodes": _IDS},
    ),
    "goals": View(
        _goals,
        {
            "id": _ID,
            "description": _TEXT,
            "state": _TEXT,
            "parent_id": _ID,
            "deadline": _TIME,
            "overdue": _FLAG,
        }
        | {"tx_time": _TIME, "state_since": _TIME, "state_reason": _TEXT}
        | {"criteria": pa.list_(pa.struct({"description": _TEXT, "met": _FLAG})), "evidence": _IDS},
    ),
}
