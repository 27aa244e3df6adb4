"""The caller's side of media: writing an episode's files, and recall by a clip, a sound or an image."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.media.reading import Perceive, RecallMedia
from mnemolog.actors.requests.media.storing import Attachment, EnsureEncoders, Outcome
from mnemolog.client import sharing
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import events
from mnemolog.eventlog.errors import (
    EncoderError,
    InvalidInputError,
    NotFoundError,
    StorageError,
)
from mnemolog.eventlog.media_files import StoredFile, Upload
from mnemolog.projections.episodic.media.matching import MediaEmbedding
from mnemolog.projections.search.query import Query, Tier, search_of
from mnemolog.projections.search.recall import merged
from mnemolog.projections.search.results import Recall
from mnemolog.workers.media.clips import Clip
from mnemolog.workers.media.frames import InlineLatent, MultimodalFrame, Parts, parts_of

_ATTEMPTS = 5


def with_files(
    client: ScopeClient,
    parts: Parts,
    captioned: bool,
    command: Callable[[list[Attachment]], Command[Outcome | None]],
    now: int,
) -> int:
    """Write the files and ask the command, which answers None if a sweep has taken them meanwhile."""
    client.connection.require_writable()
    latents = {modality: part for modality, part in parts.items() if isinstance(part, InlineLatent)}
    embeddings = client.ask(EnsureEncoders([*parts, *["text"] * captioned], latents), now)
    for _ in range(_ATTEMPTS):
        upload = Upload(client.connection.open_store.media, client.scope_id)
        with _undoing(upload, BaseException):
            attachments = _attachments(upload, parts, embeddings)
        attachments += [Attachment(events.MediaAttached("text"))] * captioned
        # After any other error the write may have been stored, so its files are left for a sweep to judge.
        with _undoing(upload, InvalidInputError, NotFoundError, EncoderError):
            outcome = client.ask(command(attachments), now)
        with contextlib.suppress(StorageError):
            upload.end(() if outcome is None else outcome.keys_in_use)
        if outcome is not None:
            return outcome.id
    raise StorageError("purges kept coming between the media and its episode; nothing was stored")


@contextlib.contextmanager
def _undoing(upload: Upload, *errors: type[BaseException]) -> Any:
    try:
        yield
    except errors:
        with contextlib.suppress(StorageError):
            upload.end()
        raise


def _attachments(upload: Upload, parts: Parts, embeddings: dict[str, MediaEmbedding]) -> list[Attachment]:
    attachments, files = [], dict[object, StoredFile]()
    for modality, part in parts.items():
        event = events.MediaAttached(modality)
        if isinstance(part, Clip):
            if part.source not in files:  # a film's picture and its sound are one file
                with part.source.open() as source:
                    files[part.source] = upload.add(source)
            file = files[part.source]
            event.file = file.key, file.size, file.sha256
            event.info = {k: v for k, v in asdict(part.info).items() if v is not None and k != "modality"}
        attachments.append(Attachment(event, embeddings.get(modality)))
    return attachments


_CUE_WINDOWS = 8

_BY_WORDS = 200  # matches of a cue's text that are weighed together with its media

_FOR_WORDS_ONLY = (
    "entity_name",
    "extracted_triples",
    "trace_attention",
    "goal_bias_weight",
    "recency_window",
)


def recall(
    client: ScopeClient, cue: Clip | MultimodalFrame, query: Query, in_words: Callable[[Query], Recall]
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
    request = RecallMedia(query, client.ask(Perceive(parts, _CUE_WINDOWS)), len(parts), confidences)
    result = merged(client.ask(request), client.ask_scopes(request, sharing.shared_scopes(client)), search.k)
    if by_words is not None:
        facts, beliefs = by_words.semantic_atoms[: search.k], by_words.beliefs[: search.k]
        result = replace(result, semantic_atoms=facts, beliefs=beliefs)
    return replace(result, elapsed_ms=(time.perf_counter() - started) * 1000)
