"""Recall by a clip, a sound or an image, and reading an episode's media back."""

from dataclasses import dataclass
from typing import NamedTuple

from mnemolog.actors.requests.base import Operation, Read
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.media.storing import embed_media
from mnemolog.actors.requests.owner import Owner
from mnemolog.eventlog.errors import EncoderVersionMismatchError
from mnemolog.projections.episodic.media import matching
from mnemolog.projections.episodic.media.matching import MediaEmbedding
from mnemolog.projections.episodic.media.records import ROLES
from mnemolog.projections.episodic.media.tracks import Track
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import Query, search_of
from mnemolog.projections.search.results import Recall
from mnemolog.workers.media.frames import Parts


@dataclass(frozen=True, slots=True)
class Perceive(Operation[list[MediaEmbedding]]):
    """Leaves out a part for which the store has no encoder yet, and so nothing to compare it with."""

    parts: Parts
    limit: int | None

    def run(self, owner: Owner, call: Call) -> list[MediaEmbedding]:
        encoders = owner.control_log.current().encoders
        parts = ((modality, part) for modality, part in self.parts.items() if ROLES[modality] in encoders)
        return [embed_media(owner, modality, part, self.limit) for modality, part in parts]


def wait_for_tracks(owner: Owner, call: Call) -> None:
    owner.catch_up(call)
    owner.background.media_loop.wait_for(call.scope_id, owner.config.encode_wait.total_seconds())


def require_current(scope: Scope, embeddings: list[MediaEmbedding]) -> None:
    if any(scope.tracks.encoders[embedded.role].version != embedded.encoder for embedded in embeddings):
        raise EncoderVersionMismatchError("the store moved to another encoder during the call; call again")


class _Floors(NamedTuple):
    gist: float
    nearest: float


@dataclass(frozen=True, slots=True)
class RecallMedia(Read[Recall]):
    query: Query
    cues: list[MediaEmbedding]
    media_parts: int
    by_words: dict[int, float] | None

    def prepare(self, owner: Owner, call: Call) -> _Floors:
        wait_for_tracks(owner, call)
        return _Floors(owner.config.similarity_threshold_tier_c, owner.config.similarity_threshold_tier_d)

    def answer(self, scope: Scope, call: Call, prepared: _Floors) -> Recall:
        require_current(scope, self.cues)
        return matching.recall(
            scope, search_of(self.query), self.cues, self.media_parts, self.by_words, prepared, call.now
        )


def tracks_of(scope: Scope, now: int, episode: int) -> tuple[str, list[Track]] | None:
    """An episode's tracks, with the id of their scope."""
    row = scope.episodes.row(episode)
    return None if row is None else (scope.id, scope.tracks.of(row))


@dataclass(frozen=True, slots=True)
class AwaitSignatures(Operation[None]):
    def run(self, owner: Owner, call: Call) -> None:
        wait_for_tracks(owner, call)
        owner.background.wait_briefly(call.scope_id, for_encoding=True)
