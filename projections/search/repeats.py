"""Keeping the rewordings of one fact from filling a recall's first places."""

from collections import Counter
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.mind.stance import denies
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.terms import telling_terms, terms
from mnemolog.projections.semantic.facts import Statement
from mnemolog.projections.semantic.statements import Slot

_KEPT = 2  # of each atom's episodes
_COMPARED, _ALIKE_COSINE = 5, 0.5
_SHORT_TERMS = 10  # a longer episode says more than the fact that it repeats
_TASTES = ("prefers", "has_favourite", "has_favorite", "eats", "drinks")
_LOOKED_AT = 256
_RELEVANT_SHARE = 0.5
_DOUBTFUL = 3  # episodes that may be other answers to an open question, though nothing was read from them


class _Place(IntEnum):
    First = 0  # ranked above every repeat, or another answer on an atom's topic
    Relevant = 1
    Doubtful = 2
    Repeat = 3
    Rest = 4


def spread(selection: Selection, rows: Array, order: Array, direct: Array) -> Array:
    """The same order, except that other relevant episodes go before an atom's third and later ones."""
    scope = selection.scope
    shown = rows[order[: max(selection.search.k, _COMPARED)]]
    if not len(scope.facts) or np.count_nonzero(scope.index.keywords.lengths[shown] <= _SHORT_TERMS) <= _KEPT:
        return order
    alike = _starts_alike(selection, rows[order[:_COMPARED]])
    if not (alike or len(scope.epochs)):
        return order
    head = order[:_LOOKED_AT].tolist()
    window = _Window(selection, rows[head[: 4 * selection.search.k]], alike)
    if not window.atoms:
        return order
    seen: Counter[Statement] = Counter()
    places: list[list[int]] = [[] for _ in _Place]
    first, repeats, doubtful = places[_Place.First], places[_Place.Repeat], places[_Place.Doubtful]
    for index in head:
        said = window.statements(row := int(rows[index]))
        is_short = scope.index.keywords.lengths[row] <= _SHORT_TERMS
        if said and is_short and all(seen[statement] >= _KEPT for statement in said):
            repeats.append(index)
            continue
        seen.update(statement for statement in said if statement in window.atoms)
        if not repeats or any(map(window.is_alternative, said)):
            place = _Place.First
        elif direct[index] >= _RELEVANT_SHARE * direct[repeats[0]]:
            place = _Place.Relevant
        elif not said and len(doubtful) < _DOUBTFUL and window.is_open_for(row):
            place = _Place.Doubtful
        else:
            place = _Place.Rest
        places[place].append(index)
        if len(first) >= selection.search.k:
            break
    moved = [index for place in places for index in place]
    return np.concatenate([np.array(moved, np.int64), order[len(moved) :]])


def _starts_alike(selection: Selection, best_rows: Array) -> bool:
    """A quick test, before any fact is read, of whether the best episodes may repeat one another."""
    gists, lengths = selection.scope.gists, selection.scope.index.keywords.lengths
    short = best_rows[lengths[best_rows] <= _SHORT_TERMS]
    return len(short) > _KEPT and any(
        np.count_nonzero(gists.cosines_to(row, short) >= _ALIKE_COSINE) > _KEPT
        for row in short[:_KEPT].tolist()
    )


def _kind(statement: Statement) -> tuple[str, str, bool]:
    return (
        statement.subject,
        "likes" if statement.predicate in _TASTES else statement.predicate,
        statement.negated,
    )


class _Said(NamedTuple):
    speaker: str | None
    text: str


class _Window:
    """The atoms that the best episodes are evidence for."""

    def __init__(self, selection: Selection, best_rows: Array, starts_alike: bool) -> None:
        self._scope, self._known, episodes = selection.scope, selection.known, selection.scope.episodes
        # Each episode is held against many statements, and is read once.
        self._said = cache(lambda row: _Said(episodes.speakers[row], episodes.texts[row]))
        self._terms, self._telling = cache(lambda text: set(terms(text))), cache(telling_terms)
        self._denies = cache(lambda row: denies(episodes.texts[row]))
        rows_of = {
            statement: row
            for row in reversed(best_rows.tolist())
            for statement in sorted(self._extracted(row))
        }
        # Asking whether a statement is an atom loads its subject's facts, and mostly changes nothing.
        shown = {row: self._extracted(row) for row in best_rows[: selection.search.k].tolist()}
        if not any(self._may_repeat(statement, model, shown) for statement, model in rows_of.items()):
            rows_of = {}
        counted = shown if starts_alike else {}
        self.atoms = {s: row for s, row in rows_of.items() if self._is_repeated(s, row, counted)}
        cue = set(terms(selection.search.text))
        unnamed = {
            atom: row for atom, row in self.atoms.items() if not cue.issuperset(telling_terms(atom.object))
        }
        self._open_slots = {atom.slot for atom in unnamed}
        self._open_speakers = {
            self._scope.episodes.speakers[row]
            for atom, row in unnamed.items()
            if not self._is_exclusive(atom.slot)
        }

    def is_alternative(self, said: Statement) -> bool:
        """Whether it denies an atom, or gives another value where the cue doesn't name the atom's."""
        return said.opposite in self.atoms or said.slot in self._open_slots

    def is_open_for(self, row: int) -> bool:
        """Whether its speaker has an atom that the cue doesn't name, and that leaves room for others."""
        return self._scope.episodes.speakers[row] in self._open_speakers

    def statements(self, row: int) -> set[Statement]:
        """What was read from an episode or, failing that, the atoms that it seems to put in other words."""
        return set(map(self._broadened, self._extracted(row))) or {
            atom for atom, model in self.atoms.items() if self._rewords(row, atom, model)
        }

    def _is_exclusive(self, slot: Slot) -> bool:
        """By the assertions that are known. The graph counts unlearned ones too."""
        facts, known = self._scope.facts, self._known.mask
        rows = (row for rows in facts.statements(slot).values() for row in rows)
        return slot in facts.graph.exclusive and any(
            known[row] and facts.assertions[row].event.supersede for row in rows
        )

    def _is_repeated(self, statement: Statement, model: int, shown: dict[int, set[Statement]]) -> bool:
        """Whether it is an atom, or is said too often among the first places though not consolidated yet."""
        saying = (
            statement in said if said else self._rewords(row, statement, model) for row, said in shown.items()
        )
        return (
            sum(saying) > _KEPT
            or self._scope.consolidation.agreement(statement, self._known).atom_epoch is not None
        )

    def _may_repeat(self, statement: Statement, model: int, shown: dict[int, set[Statement]]) -> bool:
        stating = sum(any(one.slot == statement.slot for one in said) for said in shown.values() if said)
        alike = [row for row, said in shown.items() if not said and self._resembles(row, statement, model)]
        if stating + len(alike) <= _KEPT:
            return False
        return stating + sum(self._rewords(row, statement, model) for row in alike) > _KEPT

    def _broadened(self, said: Statement) -> Statement:
        """Liking "drinking tea" repeats an atom about liking "tea", and so does drinking "tea"."""
        if said in self.atoms:
            return said
        alike = (atom for atom in self.atoms if _kind(atom) == _kind(said))
        return next((atom for atom in alike if f" {said.object}".endswith(f" {atom.object}")), said)

    def _extracted(self, row: int) -> set[Statement]:
        facts = self._scope.facts
        cited = facts.citing([int(self._scope.episodes.ids[row])])
        return {facts.statement(assertion) for assertion in cited if self._known.mask[assertion]}

    def _rewords(self, row: int, atom: Statement, model: int) -> bool:
        return self._resembles(row, atom, model) and self._denies(row) == self._denies(model)

    def _resembles(self, row: int, atom: Statement, model: int) -> bool:
        """The quick part of `_rewords`."""
        own, other = self._said(row), self._said(model)
        return (
            own.speaker == other.speaker
            and len(own.text) <= 3 * len(other.text)
            and self._terms(own.text).issuperset(self._telling(atom.object))
        )
