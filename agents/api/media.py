"""Video, sound and images."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from mnemolog.actors.requests import episodes, notes
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.actors.requests.media import reading, storing
from mnemolog.api.episodes import ObserveContext
from mnemolog.api.handle import Handle
from mnemolog.client import media, sharing
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import NotFoundError, warn_of_schema
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.episodic.media.records import EncoderConfig, EncoderRole, MultimodalSignatures
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.records import Modality, Visibility
from mnemolog.projections.semantic.triples import Triple, Value
from mnemolog.workers.media.clips import AudioClip, Clip, ImageClip, VideoClip, stored_clip
from mnemolog.workers.media.frames import Given, MultimodalFrame, parts_of, stand_in


class ObserveOptions(TypedDict, total=False):
    source: str | None
    session: str | None
    speaker: str | None
    at: TimeLike | None
    metadata: Mapping[str, Any] | None
    confidence: float | None
    importance: float | None
    tags: Iterable[str] | None
    subjects: Iterable[str] | None
    trace_id: str | None
    derived_from: Sequence[int] | None
    triples: Iterable[Triple | tuple[str, str, Value]] | None
    visibility: Visibility | str | None
    team: str | None
    idempotency_key: str | None


class MediaMethods(Handle):
    def observe_multimodal(
        self,
        video: VideoClip | Given = None,
        audio: AudioClip | Given = None,
        text: str | None = None,
        ctx: ObserveContext | None = None,
        *,
        image: ImageClip | Given = None,
        **options: Unpack[ObserveOptions],
    ) -> int:
        """Store one episode with its media, durably, and return its id. It is encoded in the background.

        Each medium is a clip, a path or a file's content. The keywords are `observe`'s.
        """
        client, parts = self._client, parts_of(MultimodalFrame(video, audio, text, image=image))
        fields: dict[str, Any] = {**options, "text": stand_in(parts) if text is None else text}
        for name in () if ctx is None else checks.instance(ctx, "ctx", ObserveContext).__match_args__:
            fields[name] = getattr(ctx, name) if fields.get(name) is None else fields[name]
        observation = episodes.Observation.of(fields, now := client.connection.now(), self._name_of)
        if text is None and observation.read is None:
            observation = observation._replace(read=[])  # a file's name states no facts
        command = functools.partial(storing.ObserveMedia, observation)
        destination = sharing.destination(client, *observation.audience)
        stored = media.with_files(destination, parts, text is not None, command, now)
        if not client.connection.config.strict_metadata and (schema := destination.read(notes.schema)):
            warn_of_schema(schema.problems(observation.event.metadata), stacklevel=2)
        return stored

    def extract_modality_signature(self, episode_id: int, modality: Modality | str) -> HV | None:
        """One modality's signature. None if it is missing, or not encoded within `encode_wait`."""
        wanted = checks.member(modality, "modality", Modality)
        scope_id, _ = _find(self._client, reading.tracks_of, episode_id)
        self._client.ask_scopes(reading.AwaitSignatures(), [scope_id])
        episode = _find(self._client, episodes.get, episode_id)
        signatures = episode.modality_signatures or MultimodalSignatures(text=episode.gist_signature)
        return signatures.bound() if wanted == Modality.Multimodal else getattr(signatures, wanted)

    def get_media(self, episode_id: int, modality: Modality | str) -> Clip | None:
        """The clip as it was given, read from the store when used. None if the episode has no such file."""
        wanted, storage = checks.member(modality, "modality", Modality), self._client.connection.store.media
        scope_id, tracks = _find(self._client, reading.tracks_of, episode_id)
        for track in tracks:
            if track.event.modality == wanted and (clip := stored_clip(storage, scope_id, track.event)):
                clip.require_whole()
                return clip
        return None

    def encoder_versions(self) -> dict[EncoderRole, EncoderConfig]:
        """The store's encoders. A role gets one with the first episode that needs it."""
        return dict(self._client.connection.control().encoders)


def _find(client: ScopeClient, look: Any, episode_id: int) -> Any:
    """In this scope, or in one that is shared with it."""
    request = ReadFunction(look, (checks.identifier(episode_id, "the episode id"),), {}, catch_up=False)
    found = client.ask(request) or next(
        filter(None, client.ask_scopes(request, sharing.shared_scopes(client))), None
    )
    if found is None:
        raise NotFoundError(f"{episode_id} is not an episode of this scope, or was unlearned")
    return found
