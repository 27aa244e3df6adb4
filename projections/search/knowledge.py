"""Finding the facts and beliefs that bear on a query, by their words and by structured signatures."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array, Column, Mask, Saved, State
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.jit import kernel
from mnemolog.projections.mind.beliefs import Beliefs
from mnemolog.projections.search.keywords import KeywordIndex, Postings
from mnemolog.projections.search.query import Tier
from mnemolog.projections.search.terms import telling_terms, terms
from mnemolog.projections.semantic.facts import Facts, Known, Statement
from mnemolog.projections.semantic.triples import Triple, key_signature

_STRUCTURAL_CANDIDATES = 256
_FIRST_ROUND = 256
_WORDS_BESIDE_ROLES = 0.9  # words can't tell who did what to whom, so they yield to an exact triple


class Lead(NamedTuple):
    statement: Statement
    relevance: float
    structural: float  # its signature's cosine to one of the query's triples, if that was high enough
    stated: bool


class FactIndex(Saved):
    """An index of facts with one row for each wording, so a much repeated fact crowds out no other."""

    __slots__ = ("_facts", "_keywords", "_signatures")
    saved = ("_keywords", "_signatures")

    def __init__(self, facts: Facts, kernels: Kernels) -> None:
        self._facts = facts
        self._keywords = KeywordIndex()
        self._signatures = kernels.table()

    def leads(
        self, cue_terms: list[int], triples: Sequence[Triple], known: Known, min_structural: float
    ) -> Iterator[Lead]:
        """Best first; among equals the stated, then the more often asserted, then the newer."""
        facts = self._facts
        counts, stated, newest = _tally(
            facts.wordings.codes, known.mask, facts.stated, facts.orders, len(facts.wordings.distinct)
        )
        if not np.count_nonzero(allowed := counts > 0):
            return
        structural = (
            self._by_structure(triples, allowed, min_structural) if triples else np.zeros(len(allowed))
        )
        relevance = self._by_words(cue_terms, allowed)
        if triples and structural.any():
            relevance = np.maximum(relevance * _WORDS_BESIDE_ROLES, structural)
        for found in _in_rounds(relevance):
            graph, order = facts.graph, (newest[found], counts[found], stated[found], relevance[found])
            for code in found[np.lexsort(order)[::-1]].tolist():
                statement = graph.statement(facts.wordings.distinct[code])
                yield Lead(statement, relevance.item(code), structural.item(code), stated.item(code))

    def save(self) -> State:
        self._index_words()
        self._index_structure()
        return super().save()

    def _index_words(self) -> None:
        wordings = self._facts.wordings.distinct
        if (first := len(self._keywords)) < len(wordings):
            self._keywords.extend(
                Postings.of([terms(" ".join(wording)) for wording in wordings[first:]], first)
            )

    def _index_structure(self) -> None:
        wordings = self._facts.wordings.distinct
        if (first := len(self._signatures)) < len(wordings):
            signatures = np.stack([key_signature(wording) for wording in wordings[first:]])
            self._signatures.append(signatures, np.arange(first, len(wordings)))

    def _by_words(self, cue_terms: list[int], allowed: Mask) -> Array:
        self._index_words()
        return np.minimum(self._keywords.score(cue_terms, allowed).coverage, 1).astype(np.float64)

    def _by_structure(self, triples: Sequence[Triple], allowed: Mask, minimum: float) -> Array:
        cosines = np.zeros(len(allowed))
        self._index_structure()
        queries = np.stack([key_signature(triple.key) for triple in triples])
        for labels, distances in zip(
            *self._signatures.nearest(queries, _STRUCTURAL_CANDIDATES, allowed), strict=True
        ):
            # Which of several equals made the cut depends on when each was logged, so none counts.
            kept = distances < (distances[-1] if len(labels) == _STRUCTURAL_CANDIDATES else bits.BITS + 1)
            np.maximum.at(cosines, labels[kept], bits.cosine(distances[kept]))
        return np.where(cosines >= minimum, cosines, 0)


@kernel
def _tally(codes: Array, known: Mask, stated: Array, orders: Array, size: int) -> tuple[Array, Mask, Array]:
    """For each wording: how often it is known, whether it was ever stated, and its latest order."""
    counts, any_stated, newest = np.zeros(size, np.int32), np.zeros(size, np.bool_), np.zeros(size, np.int64)
    for row, code in enumerate(codes):
        if known[row]:
            counts[code] += 1
            any_stated[code] |= stated[row] != 0
            newest[code] = max(newest[code], orders[row])
    return counts, any_stated, newest


def _in_rounds(relevance: Array) -> Iterator[Array]:
    """The relevant wordings, the best few in a round of their own: the rest are seldom asked for."""
    found = (relevance > 0).nonzero()[0]
    if len(found) > _FIRST_ROUND:
        values = relevance[found]
        best = values >= np.partition(values, -_FIRST_ROUND)[-_FIRST_ROUND]
        yield found[best]
        found = found[~best]
    if len(found):
        yield found


def tier_of(lead: Lead, cue_terms: list[int]) -> Tier:
    if lead.structural:
        return Tier.Exact if lead.structural == 1 else Tier.Similarity
    names = (lead.statement.subject, lead.statement.object)
    return Tier.Exact if any(set(telling_terms(name)) <= set(cue_terms) for name in names) else Tier.Gist


class ClaimIndex:
    __slots__ = ("_beliefs", "_keywords", "_origins")

    def __init__(self, beliefs: Beliefs) -> None:
        self._beliefs = beliefs
        self._origins = Column(np.int64)
        self._keywords = KeywordIndex()

    def leads(self, cue_terms: list[int]) -> Iterator[tuple[str, float]]:
        """The claims that have any of the terms, with their share of them. Best first, then newest."""
        beliefs, rows = self._beliefs, self._beliefs.claims
        if not rows:
            return
        if (first := len(self._keywords)) < len(rows):
            new = [beliefs.entries[row] for row in rows[first:]]
            self._keywords.extend(Postings.of([terms(entry.event.text) for entry in new], first))
            self._origins.extend([entry.origin for entry in new])
        coverage = np.minimum(self._keywords.score(cue_terms, beliefs.alive[rows]).coverage, 1)
        found = np.flatnonzero(coverage)
        for index in found[np.lexsort((self._origins.values[found], coverage[found]))][::-1]:
            yield beliefs.entries[rows[index]].event.text, float(coverage[index])
