"""Choosing the earlier statements that the consolidator compares an episode's statements with.

The choice is a rule over the statements that are alive and of earlier episodes, and uses no model and no
alias. So it is the same whenever it is made, and leaving out a statement that was not chosen changes nothing.
"""

from typing import NamedTuple

import numpy as np

from mnemolog.eventlog import events
from mnemolog.projections.columns import ABSENT, Array, Column, label_hash
from mnemolog.projections.search.terms import telling_terms
from mnemolog.projections.semantic import roles
from mnemolog.projections.semantic.facts import Facts
from mnemolog.projections.semantic.statements import ORDER_BITS
from mnemolog.projections.semantic.triples import NEGATION

_MAX_OWN = 32
_FOR_EACH = 12  # earlier statements
_FOR_A_CHANGE = 40  # which may end something in quite other words
_NAMED = 8  # which the episode has a word of, whatever was read from it
NAMING_CHARS = 1000
_TERMS = 6
_FILLERS = frozenset(
    telling_terms(
        "drinking eating playing doing going watching listening using old new class classes lessons"
    )
)


class Case(NamedTuple):
    """An episode's own statements, and after them earlier ones, newest first."""

    ids: list[int]
    statements: list[events.Learned]
    own: int


def object_terms(value: str) -> list[int]:
    terms = telling_terms(value)
    return [term for term in terms if term not in _FILLERS] or terms


def topic_terms(predicate: str) -> list[int]:
    """What a predicate such as `has_dentist` or `choir_time` is about."""
    head, _, last = predicate.rpartition("_")
    topic = roles.of_predicate(predicate) or (head if last in ("time", "place") else "")
    return telling_terms(roles.usual(topic).replace("_", " ")) if topic else []


def _best(rows: Array, ranks: Array, most: int) -> list[int]:
    best: list[int] = (rows[np.argpartition(ranks, -most)[-most:]] if len(rows) > most else rows).tolist()
    return best


class Candidates:
    __slots__ = ("_facts", "_features")

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._features = Column(np.int64, 2 + _TERMS)  # by wording: its subject, its predicate, its terms

    def case(self, episode: int, text: str) -> Case:
        facts = self._facts
        own = [row for row in facts.citing([episode]) if facts.alive[row] and not facts.stated[row]]
        own = sorted(own, key=lambda row: facts.orders[row])[:_MAX_OWN]
        if not own:
            return Case([], [], 0)
        features, codes, orders = self._caught_up(), facts.wordings.codes, facts.orders
        earlier = np.flatnonzero(facts.alive & (orders < episode << ORDER_BITS))
        latest = np.full(len(features), ABSENT)  # the order of each wording's latest assertion
        np.maximum.at(latest, codes[earlier], orders[earlier])
        earlier, chosen = earlier[orders[earlier] == latest[codes[earlier]]], set[int]()
        theirs = features[codes[earlier]]
        for row in own:
            mine = features[codes[row]]
            shares_a_term = np.isin(theirs[:, 2:], mine[2:][mine[2:] != 0]).any(axis=1)
            likeness = 4 * shares_a_term + 2 * (theirs[:, 1] == mine[1]) + 3 * (theirs[:, 0] == mine[0])
            changes = facts.assertions[row].event.change is not None
            fitting = np.flatnonzero(likeness if changes else (likeness > 0) & (likeness != 3))
            ranks = likeness[fitting] << 56 | orders[earlier[fitting]]
            chosen.update(_best(earlier[fitting], ranks, _FOR_A_CHANGE if changes else _FOR_EACH))
        said = [term >> 1 for term in telling_terms(text[:NAMING_CHARS])]
        named = earlier[np.isin(theirs[:, 2:], said).any(axis=1)]
        chosen.update(_best(named, orders[named], _NAMED))
        rows = [*own, *sorted(chosen, key=lambda row: (-orders[row], row))]
        return Case(facts.ids[rows].tolist(), [facts.assertions[row].event for row in rows], len(own))

    def _caught_up(self) -> Array:
        added = []
        for subject, worded, value in self._facts.wordings.distinct[len(self._features) :]:
            predicate = worded.removeprefix(NEGATION)
            terms = [*topic_terms(predicate), *object_terms(value), *[0] * _TERMS][:_TERMS]
            added.append((label_hash(subject), label_hash(predicate), *(term >> 1 for term in terms)))
        if added:
            self._features.extend(added)
        return self._features.values
