"""Moving a store to another encoder, of text or of media.

Every scope is encoded anew first, while the old encoder goes on answering. One event in the control log
then switches them all. The new vectors are events like any other, so a second attempt skips those it finds.
What was written or failed meanwhile is left to the background.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mnemolog.actors.background.media import encoded
from mnemolog.actors.requests.base import Command, Operation
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.eventlog.errors import EncoderVersionMismatchError
from mnemolog.projections.episodic.media.records import EncoderConfig
from mnemolog.projections.scope import Scope
from mnemolog.workers.batches import Failure
from mnemolog.workers.encoding.encoders import EncoderChoice
from mnemolog.workers.media.encoders import MultimodalEncoder

_Results = list[tuple[events.Event, int]]  # each with its source
_TEXTS_AT_ONCE = 128


def require_weights(identity: EncoderConfig, weight_sha: str) -> None:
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
    owner: Owner,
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

        revision, items = owner.peek(call, take)
        if items and (results := compute(list(items), list(items.values()))):
            owner.ask(call._replace(request=_Append(revision, results), token=None))


@dataclass(frozen=True, slots=True)
class EncodeTexts(Operation[None]):
    choice: EncoderChoice

    def run(self, owner: Owner, call: Call) -> None:
        name, worker = self.choice.name, owner.background.encoding.embedder(self.choice)
        if worker is None or owner.control_log.current().encoder == name:
            return

        def compute(episodes: list[int], passages: list[Any]) -> _Results:
            return [
                (events.Encoded(name, vectors.shape[1], vectors.tobytes()), episode)
                for episode, vectors in zip(episodes, worker.embed(passages), strict=True)
                if not isinstance(vectors, Failure)
            ]

        log = owner.store.log(call.partition)
        log.refresh()
        earlier = (
            row for rows in log.rows([call.scope_id]) for row in rows if row.kind == events.Encoded.kind
        )
        done = [row.sources[0] for row in earlier if getattr(events.to_event(row), "encoder", None) == name]
        left = owner.peek(call, lambda scope: np.setdiff1d(scope.episodes.ids[scope.episodes.alive], done))
        _in_batches(owner, call, left.tolist(), _TEXTS_AT_ONCE, owner.background.encoding.item, compute)


@dataclass(frozen=True, slots=True)
class TryOut(Operation[EncoderConfig]):
    encoder: MultimodalEncoder
    weight_sha: str

    def run(self, owner: Owner, call: Call) -> EncoderConfig:
        require_weights(identity := owner.background.media.adopt(self.encoder), self.weight_sha)
        owner.background.media.worker(identity).try_out()
        return identity


@dataclass(frozen=True, slots=True)
class EncodeTracks(Operation[None]):
    encoder: MultimodalEncoder

    def run(self, owner: Owner, call: Call) -> None:
        media = owner.background.media
        wanted = {self.encoder.role: media.adopt(self.encoder)}

        def compute(_: list[int], items: list[Any]) -> _Results:
            good = (result for result in media.compute(items) if not isinstance(result, Failure))
            return [(encoded(embedded), track) for result in good for track, embedded in result.items()]

        left = owner.peek(call, lambda scope: scope.episodes.ids[scope.tracks.pending(wanted)].tolist())
        _in_batches(owner, call, left, 1, lambda scope, row: media.item(scope, row, wanted), compute)


@dataclass(frozen=True, slots=True)
class UseMediaEncoder(Operation[None]):
    identity: EncoderConfig

    def run(self, owner: Owner, call: Call) -> None:
        owner.background.media.choose(self.identity, call.now, replace=True)
