"""Storing a multimodal episode: its files first, and then the events that name them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from mnemolog.actors.client import Client
from mnemolog.actors.media.encoding import encoded
from mnemolog.actors.requests.base import Call, Command, Operation
from mnemolog.actors.requests.episodes import Observation, Observe
from mnemolog.actors.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.eventlog.errors import (
    EncoderError,
    EncoderVersionMismatchError,
    InvalidInputError,
    NotFoundError,
    StorageError,
)
from mnemolog.eventlog.media_files import StoredFile, Upload
from mnemolog.projections.media.matching import Percept
from mnemolog.projections.media.records import ROLES
from mnemolog.projections.scope import Scope
from mnemolog.workers.media.clips import Clip
from mnemolog.workers.media.frames import InlineLatent, Parts

if TYPE_CHECKING:
    from mnemolog.actors.engine import Engine

_ATTEMPTS = 5


class Attachment(NamedTuple):
    event: events.MediaAttached
    percept: Percept | None = None  # if it is encoded already


class Outcome(NamedTuple):
    id: int
    keys_in_use: set[str]


def percept_of(engine: Engine, modality: str, part: Clip | InlineLatent, limit: int | None = None) -> Percept:
    """The store must have an encoder for it."""
    encoder = engine.control_log.current().encoders[ROLES[modality]]
    if isinstance(part, Clip):
        return engine.media.perceive(encoder, part, limit)
    if part.encoder != encoder.version:
        raise EncoderVersionMismatchError(
            f"the latent is of {part.encoder!r:.60}, and the store's encoder is {encoder.version!r}"
        )
    return engine.media.perceive(encoder, part.latent)  # type: ignore[arg-type]


@dataclass(frozen=True, slots=True)
class _Agree(Operation[dict[str, Percept]]):
    """Settle on the encoders before any file is written. Returns what they make of the latents."""

    modalities: list[str]
    latents: dict[str, InlineLatent]

    def run(self, engine: Engine, call: Call) -> dict[str, Percept]:
        for modality in self.modalities:
            engine.media.settle(ROLES[modality], call.now)
        return {modality: percept_of(engine, modality, part) for modality, part in self.latents.items()}


def with_files(
    client: Client,
    parts: Parts,
    captioned: bool,
    command: Callable[[list[Attachment]], Command[Outcome | None]],
    now: int,
) -> int:
    """Write the files and ask the command, which answers None if a sweep has taken them meanwhile."""
    client.connection.require_writable()
    latents = {modality: part for modality, part in parts.items() if isinstance(part, InlineLatent)}
    percepts = client.ask(_Agree([*parts, *["text"] * captioned], latents), now)
    for _ in range(_ATTEMPTS):
        upload = Upload(client.connection.open_store.storage, client.scope_id)
        with _undoing(upload, BaseException):
            attachments = _attachments(upload, parts, percepts)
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


def _attachments(upload: Upload, parts: Parts, percepts: dict[str, Percept]) -> list[Attachment]:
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
        attachments.append(Attachment(event, percepts.get(modality)))
    return attachments


def keys_of(attachments: list[Attachment]) -> set[str]:
    return {event.file[0] for event, _ in attachments if event.file is not None}


def attach(transaction: Transaction, episode: int, attachments: list[Attachment]) -> None:
    for event, percept in attachments:
        track = transaction.add(event, [episode])
        if percept is not None:
            transaction.add(encoded(percept), [track])


def keys_in_use(scope: Scope, attachments: list[Attachment]) -> set[str]:
    """For a command that finds itself stored: it may be this very write, delivered twice."""
    return keys_of(attachments) & scope.tracks.file_keys()


@dataclass(frozen=True, slots=True)
class ObserveMedia(Command[Outcome | None]):
    observation: Observation
    attachments: list[Attachment]

    def prepare(self, engine: Engine, call: Call) -> Any:
        return Observe([self.observation]).prepare(engine, call)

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
