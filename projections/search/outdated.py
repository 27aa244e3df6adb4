"""Which episodes answer a cue with something that no longer holds, by the facts read from them."""

import re
from typing import NamedTuple

from mnemolog.eventlog import times
from mnemolog.projections.search.relations import predicate_terms
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.terms import telling_terms, terms
from mnemolog.projections.semantic.facts import Period

_CLAUSE_END = re.compile(r"[.!?;,]\s|\n|\s(?:and|but)\s")
_READ_CHARS = 4000
_REMEMBERED_EPISODES = 4096


class _Told(NamedTuple):
    """A fact that an episode is evidence for."""

    period: Period
    topic: frozenset[int]  # the terms of its subject and predicate
    value: frozenset[int]  # of its object
    clause: frozenset[int]  # of the clauses that have its object


class _Reading(NamedTuple):
    facts: list[_Told]
    other_clauses: list[frozenset[int]]


class Standing(NamedTuple):
    """How an episode stands, judged by those of its facts that the cue asks about."""

    outdated: bool = False
    named: bool = False  # the cue names the outdated value, and not what it was a value of
    successors: tuple[int, ...] = ()  # the rows of the episodes that say what holds in its place


_CURRENT = Standing()


def periods_told(selection: Selection, row: int) -> list[Period]:
    """The periods of the facts that an episode is evidence for."""
    facts, known = selection.scope.facts, selection.known
    return [
        period
        for cited in facts.citing([selection.scope.episodes.ids.item(row)])
        if known.mask[cited]
        for said in [facts.statement(cited)]
        for period in facts.timeline(said.slot, known, [said.object])
        if period.statement == said and cited in period.rows
    ]


class Standings:
    """The standing of episodes for one cue, at the time that the query asks about."""

    def __init__(self, selection: Selection, cue_terms: list[int]) -> None:
        self._selection, self._cue, self._facts = selection, frozenset(cue_terms), selection.scope.facts
        self._found: dict[int, Standing] = {}
        self._any_ends = len(self._facts) > 0 and self._facts.may_end(selection.known)
        # Periods change as assertions arrive, and the memo outlives that.
        memo = selection.known.memo if self._any_ends else {}
        size, readings = memo.get(_Reading, (None, {}))
        if size != len(self._facts) or len(readings) > _REMEMBERED_EPISODES:
            memo[_Reading] = _, readings = len(self._facts), {}
        self._readings: dict[int, _Reading | None] = readings

    def of(self, row: int) -> Standing:
        if not self._any_ends:
            return _CURRENT
        if row not in self._found:
            if row not in self._readings:
                self._readings[row] = self._read(row)
            reading = self._readings[row]
            self._found[row] = _CURRENT if reading is None else self._judge(row, reading)
        return self._found[row]

    def _read(self, row: int) -> _Reading | None:
        """None unless one of its facts has an end."""
        episodes, periods = self._selection.scope.episodes, periods_told(self._selection, row)
        if all(period.end == times.NEVER for period in periods):
            return None
        clauses = [frozenset(terms(part)) for part in _CLAUSE_END.split(episodes.texts[row][:_READ_CHARS])]
        told = []
        for period in periods:
            topic = predicate_terms(period.statement.predicate).union(terms(period.statement.subject))
            value = frozenset(telling_terms(period.statement.object))
            own = frozenset[int]().union(*(clause for clause in clauses if clause & value))
            told.append(_Told(period, topic, value, own))
        return _Reading(told, [one for one in clauses if not any(one & fact.value for fact in told)])

    def _judge(self, row: int, reading: _Reading) -> Standing:
        cue, now = self._cue, self._selection.valid_time
        fits = [
            len(cue & (one.topic | one.value)) + len(cue & (one.topic | one.clause)) for one in reading.facts
        ]
        asked = [one for one, fit in zip(reading.facts, fits, strict=True) if fit == max(fits)]
        # "My sister Ana" only says whom the cue asks about, where it asks where that sister lives.
        subjects = {one.period.statement.subject for one in asked}
        asked = [one for one in asked if one.period.statement.object not in subjects] or asked
        if any(len(cue & clause) > max(fits) for clause in reading.other_clauses):
            return _CURRENT
        holding = [self._holding_after(one.period) for one in asked]
        if any(
            one.period.end > now or (new is not None and new.statement == one.period.statement)
            for one, new in zip(asked, holding, strict=True)
        ):
            return _CURRENT
        evidence = self._facts.evidence(cited for new in holding if new is not None for cited in new.rows[:1])
        successors = [
            other for other in self._selection.rows(evidence).tolist() if self._selection.allowed[other]
        ]
        if row in successors:  # it tells of the change itself
            return _CURRENT
        named = all(one.value <= cue and not cue & one.topic for one in asked)
        return Standing(True, named, tuple(successors))

    def _holding_after(self, period: Period) -> Period | None:
        """The last of the periods that followed it, up to the time asked about."""
        now, last = self._selection.valid_time, period
        while last.end <= now and last.successor is not None:
            last = last.successor
        return None if last is period else last
