"""Recall by a clip, a sound or an image, and reading an episode's media back."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from mnemolog.actors import sharing
from mnemolog.actors.client import Client
from mnemolog.actors.media.storing import percept_of
from mnemolog.actors.requests.base import Call, Operation, Read
from mnemolog.eventlog.errors import EncoderVersionMismatchError, InvalidInputError
from mnemolog.projections.media import matching
from mnemolog.projections.media.matching import Percept
from mnemolog.projections.media.records import ROLES
from mnemolog.projections.media.tracks import Track
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import Query, Tier, search_of
from mnemolog.projections.search.recall import merged
from mnemolog.projections.search.results import Recall
from mnemolog.workers.media.clips import Clip
from mnemolog.workers.media.frames import MultimodalFrame, Parts, parts_of

if TYPE_CHECKING:
    from mnemolog.actors.engine import Engine

_CUE_WINDOWS = 8
_BY_WORDS = 200  # matches of a cue's text that are weighed together with its media
_FOR_WORDS_ONLY = (
    "entity_name",
    "extracted_triples",
    "trace_attention",
    "goal_bias_weight",
    "recency_window",
)


@dataclass(frozen=True, slots=True)
class Perceive(Operation[list[Percept]]):
    """Leaves out a part for which the store has no encoder yet, and so nothing to compare it with."""

    parts: Parts
    limit: int | None

    def run(self, engine: Engine, call: Call) -> list[Percept]:
        encoders = engine.control_log.current().encoders
        parts = ((modality, part) for modality, part in self.parts.items() if ROLES[modality] in encoders)
        return [percept_of(engine, modality, part, self.limit) for modality, part in parts]


def wait_for_tracks(engine: Engine, call: Call) -> None:
    engine.wait_for(engine.media_loop, call, engine.config.encode_wait.total_seconds())


def require_current(scope: Scope, percepts: list[Percept]) -> None:
    if any(scope.tracks.encoders[percept.role].version != percept.encoder for percept in percepts):
        raise EncoderVersionMismatchError("the store moved to another encoder during the call; call again")


class _Floors(NamedTuple):
    gist: float
    nearest: float


@dataclass(frozen=True, slots=True)
class _RecallMedia(Read[Recall]):
    query: Query
    cues: list[Percept]
    media_parts: int
    by_words: dict[int, float] | None

    def prepare(self, engine: Engine, call: Call) -> _Floors:
        wait_for_tracks(engine, call)
        return _Floors(engine.config.similarity_threshold_tier_c, engine.config.similarity_threshold_tier_d)

    def answer(self, scope: Scope, call: Call, prepared: _Floors) -> Recall:
        require_current(scope, self.cues)
        return matching.recall(
            scope, search_of(self.query), self.cues, self.media_parts, self.by_words, prepared, call.now
        )


def recall(
    client: Client, cue: Clip | MultimodalFrame, query: Query, in_words: Callable[[Query], Recall]
) -> Recall:
    """`query` has the filters, and `in_words` answers one that has a text."""
    started, search, frame = time.perf_counter(), search_of(query), MultimodalFrame.of(cue)
    if not (parts := parts_of(frame)):
        return in_words(query.replace(cue_text=frame.text))
    if unfit := [name for name in _FOR_WORDS_ONLY if getattr(search, name)]:
        raise InvalidInputError(f"{unfit[0]} applies to a recall by words, not by media")
    widened = query.replace(k=max(search.k, _BY_WORDS), min_confidence=0, tier_floor=Tier.NearestNeighbor)
    by_words = None if frame.text is None else in_words(widened.replace(cue_text=frame.text))
    confidences = None if by_words is None else {m.episode_id: m.confidence for m in by_words.matches}
    request = _RecallMedia(query, client.ask(Perceive(parts, _CUE_WINDOWS)), len(parts), confidences)
    result = merged(client.ask(request), client.ask_scopes(request, sharing.shared_scopes(client)), search.k)
    if by_words is not None:
        facts, beliefs = by_words.semantic_atoms[: search.k], by_words.beliefs[: search.k]
        result = replace(result, semantic_atoms=facts, beliefs=beliefs)
    return replace(result, elapsed_ms=(time.perf_counter() - started) * 1000)


def tracks_of(scope: Scope, now: int, episode: int) -> tuple[str, list[Track]] | None:
    """With the id of their scope."""
    row = scope.episodes.row(episode)
    return None if row is None else (scope.id, scope.tracks.of(row))


@dataclass(frozen=True, slots=True)
class AwaitSignatures(Operation[None]):
    def run(self, engine: Engine, call: Call) -> None:
        wait_for_tracks(engine, call)
        engine.wait_briefly(call, for_encoding=True)
