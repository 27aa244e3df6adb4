"""A query's filters: which episodes it may rank, and which facts and beliefs it may see."""

from collections.abc import Iterable

import numpy as np

from mnemolog.projections.columns import Array, Mask, positions, present
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.filters import passes_without_metadata
from mnemolog.projections.search.query import Search
from mnemolog.projections.search.terms import telling_terms
from mnemolog.projections.semantic.facts import Known


class Selection:
    __slots__ = ("_known", "allowed", "filtered", "named", "notes", "scope", "search", "valid_time")

    def __init__(self, scope: Scope, search: Search, now: int) -> None:
        episodes = scope.episodes
        valid_time = now if search.valid_as_of is None else search.valid_as_of
        self.notes = scope.notes.known_at(search.transaction_as_of)
        filtered = episodes.visible_in(search.session_id)
        if search.filters_on_notes:
            self.notes.narrow(filtered, search, valid_time, scope.index.metadata)
        allowed = filtered.copy()
        if search.transaction_as_of is not None:
            allowed &= episodes.tx_times <= search.transaction_as_of
        if search.valid_as_of is not None:
            allowed &= episodes.valid_starts <= search.valid_as_of
        if not search.include_superseded:
            scope.supersessions.exclude_ended(allowed, valid_time, search.transaction_as_of)
        self.scope, self.search, self.valid_time = scope, search, valid_time
        self.filtered: Mask = filtered  # by session and metadata
        self.allowed: Mask = allowed  # and by time
        self.named = None if search.entity_name is None else self._naming(search.entity_name)
        self._known: Known | None = None

    @property
    def known(self) -> Known:
        if self._known is None:
            self._known = self.scope.facts.known_at(self.search.transaction_as_of)
        return self._known

    def rows(self, episodes: Iterable[int]) -> Array:
        return present(positions(self.scope.episodes.ids, list(episodes)))

    def admits(self, evidence: Iterable[int], sessions: Iterable[str | None]) -> bool:
        """Knowledge passes the filters through its evidence, or by having been stated in the session.

        With no evidence, it passes a filter on metadata as an episode with no metadata would.
        """
        search = self.search
        if search.session_id is None and not search.filters_on_notes:
            return True
        if self.filtered[self.rows(cited := list(evidence))].any():
            return True
        if search.needs_notes or (
            search.metadata and (cited or not passes_without_metadata(search.metadata))
        ):
            return False
        return search.session_id is None or search.session_id in sessions

    def _naming(self, entity: str) -> Mask:
        """The allowed rows that have every term of one of its names."""
        concepts, named = self.scope.concepts, np.zeros_like(self.allowed)
        for terms in map(telling_terms, concepts.names_of(concepts.key_of(entity))):
            holding = self.scope.index.keywords.occurrences(terms, self.allowed)[1]
            rows, counts = np.unique(holding, return_counts=True)
            named[rows[counts == len(terms)]] = True
        return named
