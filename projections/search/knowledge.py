"""Finding the facts that bear on a query, by their words and by their structured signatures."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.facts import Facts, Period, Slot
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.search.keywords import KeywordIndex, Postings
from mnemolog.projections.search.query import Search, Tier
from mnemolog.projections.search.terms import telling_terms, terms
from mnemolog.projections.triples import key_signature

_MIN_CANDIDATES = 32
_WORDS_BESIDE_ROLES = 0.9  # words can't tell who did what to whom, so they yield to an exact triple


class FactHit(NamedTuple):
    period: Period
    relevance: float
    current: bool
    tier: Tier


class FactIndex:
    __slots__ = ("_facts", "_keywords", "_signatures")

    def __init__(self, facts: Facts, kernels: Kernels) -> None:
        self._facts = facts
        self._keywords = KeywordIndex()
        self._signatures = kernels.table()

    def find(
        self,
        search: Search,
        cue_terms: list[int],
        now: int,
        min_structural: float,
        passes: Callable[[Period], bool],
    ) -> list[FactHit]:
        """Best first. A subject's predicate ranks as a whole: its current facts, then its history."""
        facts = self._facts
        if not len(facts):
            return []
        known = facts.known_at(search.transaction_as_of)
        count = max(2 * search.k, _MIN_CANDIDATES)
        structural = self._by_structure(search, known, count, min_structural)
        relevance = self._by_words(cue_terms, known) * (_WORDS_BESIDE_ROLES if structural else 1.0)
        for row, cosine in structural.items():
            relevance[row] = max(cosine, relevance[row])
        rows = np.flatnonzero(relevance)[::-1]

        valid_time = now if search.valid_as_of is None else search.valid_as_of
        hits: list[FactHit] = []
        seen: set[Slot] = set()
        slots_found = 0
        for row in rows[np.argsort(-relevance[rows], kind="stable")]:
            if (slot := facts.assertions[row].slot) in seen:
                continue
            seen.add(slot)
            periods = [
                p
                for p in facts.timeline(slot, known)
                if (search.valid_as_of is None or p.holds_at(valid_time)) and passes(p)
            ]
            own = {p.rows[0]: float(relevance[p.rows].max()) for p in periods}
            periods.sort(key=lambda p: (not p.holds_at(valid_time), -own[p.rows[0]], -p.start))
            before = len(hits)
            for period in periods[:count]:
                current = period.holds_at(valid_time)
                # What replaced a matching fact answers the question too; its equals in a list may not.
                replaces = current and facts.assertions[period.rows[-1]].event.supersede
                if score := float(relevance[row]) if replaces else own[period.rows[0]]:
                    hits.append(FactHit(period, score, current, self._tier(period, cue_terms, structural)))
            if (slots_found := slots_found + (len(hits) > before)) == count:
                break
        return hits

    def _by_words(self, cue_terms: list[int], known: Mask) -> Array:
        assertions = self._facts.assertions
        if (first := len(self._keywords)) < len(assertions):
            spelled = (f"{a.event.subject} {a.event.predicate} {a.value}" for a in assertions[first:])
            self._keywords.extend(Postings.of(list(map(terms, spelled)), first))
        return np.minimum(self._keywords.score(cue_terms, known).coverage, 1).astype(np.float64)

    def _by_structure(self, search: Search, known: Mask, count: int, minimum: float) -> dict[int, float]:
        if not search.extracted_triples:
            return {}
        assertions = self._facts.assertions
        if (first := len(self._signatures)) < len(assertions):
            signatures = [key_signature((*a.slot, a.object_key)) for a in assertions[first:]]
            self._signatures.append(np.stack(signatures), np.arange(first, len(assertions)))
        queries = np.stack([key_signature(triple.key) for triple in search.extracted_triples])
        nearest = self._signatures.nearest(queries, count, known)
        found = zip(
            bits.cosine(nearest.distances).ravel().tolist(), nearest.labels.ravel().tolist(), strict=True
        )
        return {row: cosine for cosine, row in sorted(found) if cosine >= minimum}

    def _tier(self, period: Period, cue_terms: list[int], structural: dict[int, float]) -> Tier:
        similarity = max(structural.get(row, 0.0) for row in period.rows)
        if similarity:
            return Tier.Exact if similarity == 1 else Tier.Similarity
        event = self._facts.assertions[period.rows[0]].event
        names = (name for name in (event.subject, event.object) if isinstance(name, str))
        return Tier.Exact if any(set(telling_terms(name)) <= set(cue_terms) for name in names) else Tier.Gist
