"""Moving a store to another encoder, of text or of media.

Every scope is encoded anew first, while the old encoder goes on answering. One event in the control log
then switches them all. The new vectors are events like any other, so a second attempt skips those it finds.
What was written or failed meanwhile is left to the background.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mnemolog.actors.client import Client
from mnemolog.actors.media.encoding import described_by, encoded
from mnemolog.actors.requests import upkeep
from mnemolog.actors.requests.base import Call, Command, Operation
from mnemolog.actors.transaction import Transaction
from mnemolog.eventlog import checks, events
from mnemolog.eventlog.errors import EncoderVersionMismatchError, InvalidInputError
from mnemolog.projections.media.records import EncoderConfig, EncoderRole
from mnemolog.projections.scope import Scope
from mnemolog.workers import encoders
from mnemolog.workers.batches import Failure
from mnemolog.workers.encoders import EncoderChoice
from mnemolog.workers.media.encoders import KINDS, MultimodalEncoder

if TYPE_CHECKING:
    from mnemolog.actors.engine import Engine

Target = encoders.EncoderOption | MultimodalEncoder | EncoderConfig
_Results = list[tuple[events.Event, int]]  # each with its source
_TEXTS_AT_ONCE = 128


def migrate(client: Client, target: Target, scope_ids: Iterable[str]) -> None:
    client.connection.require_writable()
    config, weight_sha = client.connection.config, ""
    if isinstance(target, EncoderConfig):
        role, weight_sha = checks.member(target.role, "role", EncoderRole), target.weight_sha
        target = replace(target, role=role)
        if role not in (*KINDS, EncoderRole.Gist):
            raise InvalidInputError(
                f"no encoder has the role {role}; the option `extractor` picks the extractor"
            )
        is_text = role == EncoderRole.Gist
        _require_usable(target)
        target = target.source or target.version if is_text else described_by(target, config, config.backend)
    ahead: Operation[None]
    switch: Operation[None]
    if isinstance(target, MultimodalEncoder):
        identity = client.ask_every_engine(_TryOut(target, weight_sha))[0]
        ahead, switch = _EncodeTracks(target), _UseMediaEncoder(identity)
    else:
        choice = encoders.choose(target)
        _require_weights(choice.config, weight_sha)
        ahead, switch = _EncodeTexts(choice), upkeep.UseEncoder(choice)
    client.ask_scopes(ahead, scope_ids)
    client.ask_every_engine(switch)


def _require_usable(target: EncoderConfig) -> None:
    if target.role == EncoderRole.Gist:
        for name in "projection_seed", "window_seconds", "frames_per_window":
            if getattr(target, name):
                raise InvalidInputError(f"{name} does not apply to the store's text encoder")
    elif target.version and not (target.source or target.huggingface_url):
        raise InvalidInputError(f"the version {target.version!r:.60} names no model; give its `source`")


def _require_weights(identity: EncoderConfig, weight_sha: str) -> None:
    if weight_sha not in ("", identity.weight_sha):
        raise EncoderVersionMismatchError(
            f"the weights of {identity.source or identity.version} have the hash {identity.weight_sha!r}, "
            f"not {weight_sha!r:.70}"
        )


@dataclass(frozen=True, slots=True)
class _Append(Command[None]):
    revision: int
    results: _Results

    def decide(self, scope: Scope, transaction: Transaction) -> None:
        if scope.revision == self.revision and transaction.earlier(key := transaction.call.key()) is None:
            for index, (event, source) in enumerate(self.results):
                transaction.add(event, [source], None if index else key)


def _in_batches(
    engine: Engine,
    call: Call,
    episodes: list[int],
    size: int,
    item: Callable[[Scope, int], Any],
    compute: Callable[[list[int], list[Any]], _Results],
) -> None:
    for start in range(0, len(episodes), size):

        def take(
            scope: Scope, batch: list[int] = episodes[start : start + size]
        ) -> tuple[int, dict[int, Any]]:
            rows = ((episode, scope.episodes.row(episode)) for episode in batch)
            return scope.revision, {episode: item(scope, row) for episode, row in rows if row is not None}

        revision, items = engine.peek(call, take)
        if items and (results := compute(list(items), list(items.values()))):
            engine.ask(call._replace(request=_Append(revision, results), token=None))


@dataclass(frozen=True, slots=True)
class _EncodeTexts(Operation[None]):
    choice: EncoderChoice

    def run(self, engine: Engine, call: Call) -> None:
        name, worker = self.choice.name, engine.encoding.embedder(self.choice)
        if worker is None or engine.control_log.current().encoder == name:
            return

        def compute(episodes: list[int], passages: list[Any]) -> _Results:
            return [
                (events.Encoded(name, vectors.shape[1], vectors.tobytes()), episode)
                for episode, vectors in zip(episodes, worker.embed(passages), strict=True)
                if not isinstance(vectors, Failure)
            ]

        log = engine.store.log(call.partition)
        log.refresh()
        earlier = (
            row for rows in log.rows([call.scope_id]) for row in rows if row.kind == events.Encoded.kind
        )
        done = [row.sources[0] for row in earlier if getattr(events.to_event(row), "encoder", None) == name]
        left = engine.peek(call, lambda scope: np.setdiff1d(scope.episodes.ids[scope.episodes.alive], done))
        _in_batches(engine, call, left.tolist(), _TEXTS_AT_ONCE, engine.encoding.item, compute)


@dataclass(frozen=True, slots=True)
class _TryOut(Operation[EncoderConfig]):
    encoder: MultimodalEncoder
    weight_sha: str

    def run(self, engine: Engine, call: Call) -> EncoderConfig:
        _require_weights(identity := engine.media.adopt(self.encoder), self.weight_sha)
        engine.media.worker(identity).try_out()
        return identity


@dataclass(frozen=True, slots=True)
class _EncodeTracks(Operation[None]):
    encoder: MultimodalEncoder

    def run(self, engine: Engine, call: Call) -> None:
        media = engine.media
        wanted = {self.encoder.role: media.adopt(self.encoder)}

        def compute(_: list[int], items: list[Any]) -> _Results:
            good = (result for result in media.compute(items) if not isinstance(result, Failure))
            return [(encoded(percept), track) for result in good for track, percept in result.items()]

        left = engine.peek(call, lambda scope: scope.episodes.ids[scope.tracks.pending(wanted)].tolist())
        _in_batches(engine, call, left, 1, lambda scope, row: media.item(scope, row, wanted), compute)


@dataclass(frozen=True, slots=True)
class _UseMediaEncoder(Operation[None]):
    identity: EncoderConfig

    def run(self, engine: Engine, call: Call) -> None:
        engine.media.choose(self.identity, call.now, replace=True)
