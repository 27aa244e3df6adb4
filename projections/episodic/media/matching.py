"""Comparing a clip, a sound or an image with a scope's tracks: for recall, and for the sensory gate."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array, positions
from mnemolog.projections.episodic.media.records import EncoderRole
from mnemolog.projections.episodic.media.tracks import distances_to
from mnemolog.projections.hdc import bits
from mnemolog.projections.mind.surprise import Surprise
from mnemolog.projections.records import Visibility
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import Search, Tier
from mnemolog.projections.search.results import Recall, RecallMatch, surest_tier
from mnemolog.projections.search.selection import Selection


class MediaEmbedding(NamedTuple):
    """An encoder's output for one track or cue."""

    role: EncoderRole
    encoder: str
    vectors: Array  # int8, one for each window


def likeness(distances: Array) -> Array:
    """About 0 for unrelated signatures, and 1 for equal ones."""
    scaled: Array = 1 - 2 * distances / bits.BITS
    return scaled


def recall(
    scope: Scope,
    search: Search,
    cues: Sequence[MediaEmbedding],
    media_parts: int,
    by_words: Mapping[int, float] | None,
    floors: tuple[float, float],
    now: int,
) -> Recall:
    """Each part of the cue counts alike. `floors` are the least confidence for a gist match, and for any.

    That includes those of its `media_parts` that the store has no encoder for, and so are not in `cues`:
    an encoder stays when the episode that brought it is unlearned.
    """
    selection = Selection(scope, search, now)
    allowed = selection.allowed
    signatures = [(cue.role, scope.kernels.project(cue.vectors)) for cue in cues]
    parts = np.full((media_parts + (by_words is not None), len(allowed)), -np.inf)
    for part, (role, windows) in zip(parts, signatures, strict=False):
        rows, distances = scope.tracks.distances(role, windows, allowed)
        np.maximum.at(part, rows, likeness(distances).mean(axis=0))
    if by_words:
        rows = positions(scope.episodes.ids, list(by_words))
        parts[-1, rows[rows >= 0]] = np.array(list(by_words.values()))[rows >= 0]
    rows = np.flatnonzero(np.isfinite(parts).any(axis=0) & allowed)
    scores = np.nan_to_num(parts[:, rows], neginf=0).sum(axis=0) / len(parts)
    matches = []
    for index in np.lexsort((-rows, -scores))[: search.k].tolist():  # the newer of two equals first
        confidence = max(float(scores[index]), 0.0)
        tier = Tier.Gist if confidence >= floors[0] else Tier.NearestNeighbor
        sure_enough = confidence >= max(search.min_confidence, floors[1])
        if sure_enough and list(Tier).index(tier) <= list(Tier).index(search.tier_floor):
            matches.append(_match(selection, int(rows[index]), confidence, tier, signatures))
    return Recall(
        matches=matches,
        semantic_atoms=[],
        tier_used=surest_tier(matches),
        pending=int(np.count_nonzero(scope.tracks.pending())),
        active_goals=sorted(scope.goals.known_at(search.goals_as_of).state.active),
    )


def surprise(scope: Scope, embedded: MediaEmbedding) -> Surprise:
    """The surprise of its most surprising window, against the closest track that is not superseded."""
    current = scope.episodes.visible_in(None)
    current[scope.supersessions.known_at().old] = False
    rows, distances = scope.tracks.distances(embedded.role, scope.kernels.project(embedded.vectors), current)
    if not len(rows):
        return Surprise(1.0, None)
    score = 1 - max(float(likeness(distances).max(axis=1).min()), 0.0)
    return Surprise(score, int(scope.episodes.ids[rows[distances.mean(axis=0).argmin()]]))


def _match(
    selection: Selection, row: int, confidence: float, tier: Tier, cues: list[tuple[EncoderRole, bits.Words]]
) -> RecallMatch:
    scope, episodes = selection.scope, selection.scope.episodes
    own = Visibility.Session if episodes.session_only[row] else Visibility.Private
    return RecallMatch(
        episode_id=int(episodes.ids[row]),
        text=episodes.texts[row],
        confidence=confidence,
        tier=tier,
        low_confidence=tier == Tier.NearestNeighbor,
        similarity=math.sin(confidence * math.pi / 2),  # the cosine that goes with this share of equal bits
        **selection.notes.shown(row),
        speaker=episodes.speakers[row],
        t_valid_start=episodes.valid_start(row),
        score=confidence,
        visibility=own if scope.space is None else Visibility(scope.space),
        team=scope.name if scope.space == Visibility.Team else None,
        modalities=scope.tracks.modalities(row),
        media_offset_ms=_offset_ms(scope, row, cues),
    )


def _offset_ms(scope: Scope, row: int, cues: list[tuple[EncoderRole, bits.Words]]) -> int | None:
    """Where the window starts that is most like the start of a cue."""
    found = []
    for track in scope.tracks.of(row):
        duration, windows = track.info.duration_ms, scope.tracks.windows(track)
        for role, cue in cues:
            if role == track.role and duration is not None and len(windows):
                distances = distances_to(cue[0], windows)
                found.append((int(distances.min()), int(distances.argmin()) * duration // len(windows)))
    return min(found)[1] if found else None
