"""Storing a multimodal episode: its files first, and then the events that name them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from mnemolog.actors.background.media import encoded
from mnemolog.actors.requests.base import Command, Operation
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.episodes import Observation, Observe
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.eventlog.errors import (
    EncoderVersionMismatchError,
    InvalidInputError,
)
from mnemolog.projections.episodic.media.matching import MediaEmbedding
from mnemolog.projections.episodic.media.records import ROLES
from mnemolog.projections.scope import Scope
from mnemolog.workers.media.clips import Clip
from mnemolog.workers.media.frames import InlineLatent


class Attachment(NamedTuple):
    event: events.MediaAttached
    embedded: MediaEmbedding | None = None  # if it is encoded already


class Outcome(NamedTuple):
    id: int
    keys_in_use: set[str]


def embed_media(
    owner: Owner, modality: str, part: Clip | InlineLatent, limit: int | None = None
) -> MediaEmbedding:
    """The store must have an encoder for it."""
    encoder = owner.control_log.current().encoders[ROLES[modality]]
    if isinstance(part, Clip):
        return owner.background.media.perceive(encoder, part, limit)
    if part.encoder != encoder.version:
        raise EncoderVersionMismatchError(
            f"the latent is of {part.encoder!r:.60}, and the store's encoder is {encoder.version!r}"
        )
    return owner.background.media.perceive(encoder, part.latent)  # type: ignore[arg-type]


@dataclass(frozen=True, slots=True)
class EnsureEncoders(Operation[dict[str, MediaEmbedding]]):
    """Choose the store's encoders before any file is written. Returns the latents' embeddings."""

    modalities: list[str]
    latents: dict[str, InlineLatent]

    def run(self, owner: Owner, call: Call) -> dict[str, MediaEmbedding]:
        for modality in self.modalities:
            owner.background.media.ensure_encoder(ROLES[modality], call.now)
        return {modality: embed_media(owner, modality, part) for modality, part in self.latents.items()}


def keys_of(attachments: list[Attachment]) -> set[str]:
    return {event.file[0] for event, _ in attachments if event.file is not None}


def attach(transaction: Transaction, episode: int, attachments: list[Attachment]) -> None:
    for event, embedded in attachments:
        track = transaction.add(event, [episode])
        if embedded is not None:
            transaction.add(encoded(embedded), [track])


def keys_in_use(scope: Scope, attachments: list[Attachment]) -> set[str]:
    """For a command that finds itself stored: it may be this very write, delivered twice."""
    return keys_of(attachments) & scope.tracks.file_keys()


@dataclass(frozen=True, slots=True)
class ObserveMedia(Command[Outcome | None]):
    observation: Observation
    attachments: list[Attachment]

    def prepare(self, owner: Owner, call: Call) -> Any:
        return Observe([self.observation]).prepare(owner, call)

    def decide(self, scope: Scope, transaction: Transaction) -> Outcome | None:
        if keys_of(self.attachments) & scope.tracks.discarded:
            return None
        stored = Observe([self.observation]).decide(scope, transaction)
        if stored.new:
            attach(transaction, stored.ids[0], self.attachments)
            return Outcome(stored.ids[0], keys_of(self.attachments))
        if (row := scope.episodes.row(stored.ids[0])) is not None:
            held, given = scope.tracks.of(row), self.attachments
            if [_content(track.event) for track in held] != [_content(one.event) for one in given]:
                key = self.observation.idempotency_key
                raise InvalidInputError(f"idempotency key {key!r:.60} was used for other media")
        return Outcome(stored.ids[0], keys_in_use(scope, self.attachments))


def _content(event: events.MediaAttached) -> tuple[str, str | None]:
    return event.modality, event.file and event.file[2]
