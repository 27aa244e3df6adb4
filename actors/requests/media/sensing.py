"""The sensory gate, for frames with media. A frame is as surprising as the most surprising of its parts."""

from dataclasses import dataclass
from typing import NamedTuple

from mnemolog.actors.background.encoding import Embedding
from mnemolog.actors.requests import senses
from mnemolog.actors.requests.base import Command, Read
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.media import storing
from mnemolog.actors.requests.media.reading import require_current, wait_for_tracks
from mnemolog.actors.requests.media.storing import Attachment, Outcome
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.projections.episodic.media import matching
from mnemolog.projections.episodic.media.matching import MediaEmbedding
from mnemolog.projections.mind.surprise import Surprise
from mnemolog.projections.records import Modality
from mnemolog.projections.scope import Scope
from mnemolog.workers.media.clips import stored_clip


def _surprises(
    scope: Scope,
    embeddings: list[MediaEmbedding],
    caption: events.Observed | None,
    embedding: Embedding | None,
) -> list[Surprise]:
    require_current(scope, embeddings)
    of_words = [] if caption is None else [senses.surprise_of(scope, caption, embedding)]
    return of_words + [matching.surprise(scope, embedded) for embedded in embeddings]


@dataclass(frozen=True, slots=True)
class ScoreMedia(Read[float]):
    embeddings: list[MediaEmbedding]
    caption: events.Observed | None

    def prepare(self, owner: Owner, call: Call) -> Embedding | None:
        wait_for_tracks(owner, call)
        return None if self.caption is None else senses.ScoreSurprise(self.caption).prepare(owner, call)

    def answer(self, scope: Scope, call: Call, prepared: Embedding | None) -> float:
        return max(one.score for one in _surprises(scope, self.embeddings, self.caption, prepared))


def _encoded(owner: Owner, call: Call, attachment: Attachment) -> Attachment:
    if (clip := stored_clip(owner.store.media, call.scope_id, attachment.event)) is None:
        return attachment
    return attachment._replace(embedded=storing.embed_media(owner, clip.modality, clip))


class _Prepared(NamedTuple):
    words: senses.Sensing
    attachments: list[Attachment]  # all but a caption are encoded


@dataclass(frozen=True, slots=True)
class SenseMedia(Command[Outcome | None]):
    episode: events.Observed
    attachments: list[Attachment]

    def prepare(self, owner: Owner, call: Call) -> _Prepared | None:
        try:
            encoded = [_encoded(owner, call, attachment) for attachment in self.attachments]
        except DamagedLogError:
            if owner.peek(call, self._is_swept):
                return None
            raise
        wait_for_tracks(owner, call)
        return _Prepared(senses.Sense(self.episode).prepare(owner, call), encoded)

    def decide(self, scope: Scope, transaction: Transaction) -> Outcome | None:
        if (earlier := transaction.earlier(transaction.call.key())) is not None:
            return Outcome(earlier, storing.keys_in_use(scope, self.attachments))
        if self._is_swept(scope):
            return None
        words, attachments = transaction.call.prepared
        modalities = [event.modality for event, _ in attachments]
        caption = self.episode if Modality.Text in modalities else None
        embeddings = [embedded for _, embedded in attachments if embedded is not None]
        frame, promoted_to = senses.gate(
            transaction,
            self.episode,
            words if caption else words._replace(read=[]),
            _surprises(scope, embeddings, caption, words.embedding),
            modalities[0] if len(modalities) == 1 else Modality.Multimodal.value,
        )
        if promoted_to is None:
            return Outcome(frame, set())
        storing.attach(transaction, promoted_to, attachments)
        return Outcome(frame, storing.keys_of(attachments))

    def _is_swept(self, scope: Scope) -> bool:
        return not scope.tracks.discarded.isdisjoint(storing.keys_of(self.attachments))
