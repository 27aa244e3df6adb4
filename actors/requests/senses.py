"""The sensory gate, and working memory."""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from mnemolog.actors.background.encoding import Embedding
from mnemolog.actors.requests.base import Command, Read
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.episodes import Observation, require_room, stage_episode
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.projections.journal import Entry
from mnemolog.projections.mind.senses import SensoryBuffer
from mnemolog.projections.mind.surprise import Surprise, surprise
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import telling_terms
from mnemolog.projections.semantic.names import label_of
from mnemolog.workers.encoding.worker import Passage
from mnemolog.workers.extraction.worker import EpisodeText
from mnemolog.workers.media.frames import MultimodalFrame

WORKING_MEMORY = "working_memory"  # the source of the episodes that `commit_session` makes


def episode_of(frame: MultimodalFrame, text: str | None, now: int) -> events.Observed:
    """The episode that a frame would become."""
    fields = {
        "text": text,
        "at": frame.received_at,
        "source": frame.source,
        "session": frame.session,
        "speaker": frame.speaker,
    }
    return Observation.of(fields, now).event


def _embedding(owner: Owner, call: Call, episode: events.Observed) -> Embedding | None:
    embedding = owner.background.encoding.embedding(Passage(episode.text, episode.speaker))
    owner.catch_up(call)
    owner.background.encoding_loop.wait_for(call.scope_id, owner.config.encode_wait.total_seconds())
    return embedding


def surprise_of(scope: Scope, episode: events.Observed, embedding: Embedding | None) -> Surprise:
    vectors = None if embedding is None else embedding.vectors
    terms = telling_terms(
        f"{episode.text} {label_of(episode.speaker or '')}"
    )  # as an episode's signature has them
    return surprise(scope, episode.text, scope.signatures(terms, vectors), episode.speaker)


@dataclass(frozen=True, slots=True)
class ScoreSurprise(Read[float]):
    episode: events.Observed

    def prepare(self, owner: Owner, call: Call) -> Embedding | None:
        return _embedding(owner, call, self.episode)

    def answer(self, scope: Scope, call: Call, prepared: Embedding | None) -> float:
        return surprise_of(scope, self.episode, prepared).score


class Sensing(NamedTuple):
    embedding: Embedding | None
    read: list[events.Event] | None


@dataclass(frozen=True, slots=True)
class Sense(Command[int]):
    """The frame is logged either way, with the gate's decision, so replay never decides again."""

    episode: events.Observed

    def prepare(self, owner: Owner, call: Call) -> Sensing:
        owner.background.encoding.ensure_encoder(call.now)
        owner.background.reading.mark(self.episode, owner.control_log.current().encoder)
        return Sensing(
            _embedding(owner, call, self.episode),
            owner.background.extraction.at_once([EpisodeText.of(self.episode)])[0],
        )

    def decide(self, scope: Scope, transaction: Transaction) -> int:
        if (earlier := transaction.earlier(transaction.call.key())) is not None:
            return earlier
        prepared = transaction.call.prepared
        return gate(
            transaction, self.episode, prepared, [surprise_of(scope, self.episode, prepared.embedding)]
        )[0]


def gate(
    transaction: Transaction,
    event: events.Observed,
    sensing: Sensing,
    surprises: list[Surprise],
    modality: str | None = None,
) -> tuple[int, int | None]:
    """Stage a frame, given each part's surprise. Returns its id, and its episode's if promoted."""
    score, episode = max(part.score for part in surprises), None
    sources = list(dict.fromkeys(part.repeats or 0 for part in surprises))
    if promoted := score >= _threshold(transaction) or 0 in sources:
        require_room(transaction, 1)
        sources = [episode := stage_episode(transaction, event, sensing.read)]
        if sensing.embedding is not None:  # so that the very next frame is compared with this one
            sensing.embedding.stage(transaction, episode)
    labels = event.source, event.session, event.speaker
    frame = events.Sensed(event.text, event.at, score, promoted, *labels, modality)
    return transaction.add(frame, sources, transaction.call.key()), episode


def _threshold(transaction: Transaction) -> float:
    """The caller's, if given. Or else a calibration's, unless it is weak or was made for another encoder."""
    config, control = transaction.config, transaction.control
    fitted = config.brain_calibration or control.calibration
    overruled = "surprise_threshold" in config.model_fields_set
    if overruled or fitted is None or fitted.weak or not fitted.suits(control.encoder):
        return config.surprise_threshold
    return fitted.theta_brain


def buffer(scope: Scope, now: int, capacity: int, duration: timedelta) -> SensoryBuffer:
    return scope.frames.buffer(now, capacity, duration)


def context(scope: Scope, now: int, session: str) -> dict[str, object]:
    return scope.working_memory.values(session, now)


@dataclass(frozen=True, slots=True)
class EndContext(Command[list[int]]):
    """Clears a session's entries, or one of them. With `commit`, each becomes an episode first."""

    session: str
    key: str | None
    commit: bool

    def prepare(self, owner: Owner, call: Call) -> bool:
        if self.commit:
            owner.background.encoding.ensure_encoder(call.now)
        return owner.background.extraction.is_on

    def decide(self, scope: Scope, transaction: Transaction) -> list[int]:
        call, made = transaction.call, list[int]()
        while (earlier := transaction.earlier(call.key(len(made)))) is not None:
            made.append(earlier)
        for key, versions in {} if made else scope.working_memory.board(self.session).items():
            if self.key not in (None, key):
                continue
            cleared, latest, unique = events.ContextCleared(), versions[-1], call.key(len(made))
            if self.commit and scope.clock.now(call.now) < latest.event.expires_at:
                require_room(transaction, len(made) + 1)
                cleared.episode = stage_episode(
                    transaction, _episode(scope, latest), None if call.prepared else [], key=unique
                )
                made.append(cleared.episode)
            event = transaction.add(
                cleared, [version.id for version in versions], None if self.commit else unique
            )
            made += [] if self.commit else [event]
        return made


def _episode(scope: Scope, entry: Entry) -> events.Observed:
    key, value = entry.event.key, entry.event.value
    text = f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
    at = scope.clock.as_logged(entry.id, entry.time)
    return events.Observed(text, at, WORKING_MEMORY, entry.event.session, metadata={"key": key})
