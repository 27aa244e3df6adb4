"""Keeping the rewordings of one consolidated fact from filling a recall's first places."""

from collections import Counter

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.terms import is_negated, telling_terms, terms
from mnemolog.projections.semantic.facts import Statement

_KEPT = 2  # of each atom's episodes
_LOOKED_AT = 256
_RELEVANT_SHARE = 0.5


def spread(selection: Selection, rows: Array, order: Array, direct: Array) -> Array:
    """The same order, except that other relevant episodes go before an atom's third and later ones."""
    scope = selection.scope
    if not len(scope.epochs) or not len(scope.facts):
        return order
    head = order[:_LOOKED_AT].tolist()
    window = _Window(selection, rows[head[: 4 * selection.search.k]])
    if not window.atoms:
        return order
    seen: Counter[Statement] = Counter()
    first, repeats, rest = list[int](), list[int](), list[int]()
    for index in head:
        said = window.statements(int(rows[index]))
        if said and all(seen[statement] >= _KEPT for statement in said):
            repeats.append(index)
        else:
            seen.update(statement for statement in said if statement in window.atoms)
            same_topic = any(statement.slot == atom.slot for statement in said for atom in window.atoms)
            relevant = not repeats or same_topic or direct[index] >= _RELEVANT_SHARE * direct[repeats[0]]
            (first if relevant else rest).append(index)
        if len(first) >= selection.search.k:
            break
    moved = len(first) + len(repeats) + len(rest)
    return np.concatenate([np.array(first + repeats + rest, np.int64), order[moved:]])


class _Window:
    """The atoms that the best episodes are evidence for."""

    def __init__(self, selection: Selection, best_rows: Array) -> None:
        self._scope, self._known = selection.scope, selection.known
        rows_of = {
            statement: row for row in reversed(best_rows.tolist()) for statement in self._extracted(row)
        }
        agreement = self._scope.consolidation.agreement
        self.atoms = {
            s: row for s, row in rows_of.items() if agreement(s, self._known).atom_epoch is not None
        }

    def statements(self, row: int) -> set[Statement]:
        """What was read from an episode or, failing that, the atoms that it seems to put in other words."""
        return self._extracted(row) or {
            atom for atom, model in self.atoms.items() if self._rewords(row, atom, model)
        }

    def _extracted(self, row: int) -> set[Statement]:
        facts = self._scope.facts
        cited = facts.citing([int(self._scope.episodes.ids[row])])
        return {facts.statement(assertion) for assertion in cited if self._known.mask[assertion]}

    def _rewords(self, row: int, atom: Statement, model: int) -> bool:
        episodes = self._scope.episodes
        text, model_text = episodes.texts[row], episodes.texts[model]
        alike = episodes.speakers[row] == episodes.speakers[model] and len(text) <= 3 * len(model_text)
        return (
            alike
            and is_negated(text) == is_negated(model_text)
            and set(telling_terms(atom.object)) <= set(terms(text))
        )
