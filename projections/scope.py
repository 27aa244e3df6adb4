"""All of one scope's state, and the fold that builds it from the scope's rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mnemolog.eventlog import events, times
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import Array, Column, Mask, position
from mnemolog.projections.control import Control
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodes import Episodes, Supersessions
from mnemolog.projections.facts import Facts
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.keys import Keys
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.projection import Projection
from mnemolog.projections.records import Episode, Modality
from mnemolog.projections.search.gists import LEXICAL, Gists
from mnemolog.projections.search.index import TextIndex
from mnemolog.projections.search.knowledge import FactIndex
from mnemolog.projections.triples import triples_signature


class Scope:
    def __init__(self, scope_id: str, encoder: str | None, kernels: Kernels) -> None:
        self.id = scope_id
        self.name: str | None = None
        self.encoder = encoder
        self.kernels = kernels
        self.revision = 0  # the control log's position at this scope's latest unlearn or restore
        self.ledger = Ledger()
        self.keys = Keys()
        self.fenced = Column(np.int64)  # the events that a purge has listed for erasure
        self.episodes = Episodes(self.ledger)
        self.supersessions = Supersessions(self.ledger, self.episodes)
        self.gists = Gists(self.episodes, encoder, kernels)
        self.facts = Facts(self.ledger)
        self.fact_index = FactIndex(self.facts, kernels)
        self._index = TextIndex(self.episodes, self.gists if encoder == LEXICAL else None, kernels)
        # Each comes after those it refers to.
        self._projections: tuple[Projection, ...] = (
            self.episodes,
            self.supersessions,
            self.gists,
            self.facts,
        )

    @property
    def index(self) -> TextIndex:
        self._index.catch_up()
        return self._index

    def apply(self, rows: Sequence[Row]) -> None:
        self.ledger.extend(rows)
        by_type: defaultdict[type, list[tuple[Row, Any]]] = defaultdict(list)
        for row in rows:
            if row.key_hash is not None:
                self.keys.add(row.key_hash, row.id)
            if (event := events.to_event(row)) is not None:
                by_type[type(event)].append((row, event))
        for _, named in by_type[events.ScopeNamed]:
            self.name = named.text
        for _, erased in by_type[events.Erased]:
            self.fenced.extend(erased.events)
        for projection in self._projections:
            batch = [pair for event_type in projection.folds for pair in by_type.get(event_type, ())]
            if batch:
                projection.apply(
                    batch if len(projection.folds) == 1 else sorted(batch, key=lambda p: p[0].id)
                )

    def follow(self, control: Control) -> bool:
        """Hide what is unlearned and bring back what is restored. True if there was any such news."""
        if (revision := control.revision(self.id)) == self.revision:
            return False
        self.revision = revision
        self.ledger.hide(control.hidden)
        return True

    def unencoded(self) -> Mask:
        if self.encoder in (LEXICAL, None):
            return np.zeros(len(self.episodes), np.bool_)
        waiting: Mask = self.gists.chunk_counts == 0
        return waiting & self.episodes.alive

    def episode_records(self, rows: Array | Sequence[int]) -> list[Episode]:
        episodes, replaced = self.episodes, self.supersessions.known_at()
        self._index.catch_up()
        records = []
        for row in map(int, rows):
            event, link = int(episodes.ids[row]), position(replaced.old, row)
            triples, gist = self.facts.triples_of(event), self.gists.signature(row)
            records.append(
                Episode(
                    id=event,
                    text=episodes.texts[row],
                    speaker=episodes.speakers[row],
                    provenance=episodes.provenance(row),
                    confidence=episodes.confidence(row),
                    t_valid_start=times.to_datetime(episodes.valid_starts[row]),
                    t_valid_end=None if link is None else times.to_datetime(replaced.valid_ends[link]),
                    t_tx_start=times.to_datetime(episodes.tx_times[row]),
                    t_tx_end=None if link is None else times.to_datetime(replaced.tx_times[link]),
                    superseded_by=None if link is None else int(episodes.ids[replaced.new[link]]),
                    derived_from=self.ledger.sources_of(event),
                    triples=triples,
                    signature=triples_signature(triples) if triples else gist,
                    gist_signature=gist,
                    modalities=[Modality.Text],
                )
            )
        return records

    def digest(self) -> str:
        digest = Digest(self.episodes.ids[self.episodes.alive])
        self.index.digest(digest)
        for part in self._projections:
            digest.add()  # a boundary, so that no part can pass for the next
            part.digest(digest)
        return digest.hex()


def fold(batches: Iterable[Sequence[Row]], scope_of: Callable[[str], Scope]) -> list[Scope]:
    """Apply rows to their scopes, and return the scopes that got any."""
    changed: dict[str, Scope] = {}
    for batch in batches:
        by_scope: defaultdict[str, list[Row]] = defaultdict(list)
        for row in batch:
            by_scope[row.scope].append(row)
        for scope_id, rows in by_scope.items():
            changed[scope_id] = scope_of(scope_id)
            changed[scope_id].apply(rows)
    return list(changed.values())
