"""Recall: the cue is encoded, and the scope's encoding awaited, before any lock is taken."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from mnemolog.actors.requests.base import Call, Read
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.columns import Array
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import Query, Recall, search_of
from mnemolog.projections.search.recall import Thresholds, recall
from mnemolog.workers import encoders

if TYPE_CHECKING:
    from mnemolog.actors.engine import Engine


class _Cue(NamedTuple):
    encoder: str | None
    vector: Array | None
    thresholds: Thresholds


@dataclass(frozen=True, slots=True)
class RecallQuery(Read[Recall]):
    query: Query

    def __post_init__(self) -> None:
        if not search_of(self.query).text:
            raise InvalidInputError("the query is empty: give it a cue, an entity or triples")

    def prepare(self, engine: Engine, call: Call) -> _Cue:
        config = engine.config
        thresholds = Thresholds(
            config.similarity_threshold_tier_b,
            config.similarity_threshold_tier_c,
            config.similarity_threshold_tier_d,
        )
        stored = engine.control_log.current().encoder
        embedder = None if stored is None else engine.encoding.embedder(engine.encoding.choice(stored))
        if embedder is None:
            return _Cue(stored, None, thresholds)
        vector = embedder.embed_cue(search_of(self.query).text)
        engine.wait_for(engine.encoding_loop, call, config.encode_wait.total_seconds())
        return _Cue(stored, vector, thresholds)

    def answer(self, scope: Scope, call: Call, prepared: _Cue) -> Recall:
        # A store that had no encoder had no episodes, so what has arrived since is found by keyword.
        if prepared.encoder not in (None, scope.encoder):
            raise encoders.mismatch(str(scope.encoder), str(prepared.encoder))
        return recall(scope, self.query, prepared.vector, call.now, prepared.thresholds)
