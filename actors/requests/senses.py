"""The sensory gate, and working memory."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

from mnemolog.actors.encoding import Embedding
from mnemolog.actors.requests.base import Call, Command, Read
from mnemolog.actors.requests.episodes import Observation, require_room, stage_episode
from mnemolog.actors.transaction import Transaction
from mnemolog.eventlog import checks, events
from mnemolog.projections.journal import Entry
from mnemolog.projections.mind.senses import SensoryBuffer, SensoryFrame
from mnemolog.projections.mind.surprise import Surprise, surprise
from mnemolog.projections.records import Modality
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import telling_terms
from mnemolog.workers.encoding import Passage
from mnemolog.workers.extraction.worker import Heard

if TYPE_CHECKING:
    from mnemolog.actors.engine import Engine

WORKING_MEMORY = "working_memory"  # the source of the episodes that `commit_session` makes


def episode_of(frame: SensoryFrame, now: int) -> events.Observed:
    """The episode that a frame would become."""
    checks.member(frame.modality, "modality", Modality)
    fields = {
        "text": frame.data,
        "at": frame.received_at,
        "source": frame.source,
        "session": frame.session,
        "speaker": frame.speaker,
    }
    return Observation.of(fields, now).event


def _embedding(engine: Engine, call: Call, episode: events.Observed) -> Embedding | None:
    embedding = engine.encoding.embedding(Passage(episode.text, episode.speaker))
    engine.wait_for(engine.encoding_loop, call, engine.config.encode_wait.total_seconds())
    return embedding


def _surprise(scope: Scope, episode: events.Observed, embedding: Embedding | None) -> Surprise:
    vectors = None if embedding is None else embedding.vectors
    terms = telling_terms(f"{episode.text} {episode.speaker or ''}")  # as an episode's signature has them
    return surprise(scope, episode.text, scope.signatures(terms, vectors), episode.speaker)


@dataclass(frozen=True, slots=True)
class ScoreSurprise(Read[float]):
    episode: events.Observed

    def prepare(self, engine: Engine, call: Call) -> Embedding | None:
        return _embedding(engine, call, self.episode)

    def answer(self, scope: Scope, call: Call, prepared: Embedding | None) -> float:
        return _surprise(scope, self.episode, prepared).score


class _Sensing(NamedTuple):
    embedding: Embedding | None
    read: list[events.Event] | None


@dataclass(frozen=True, slots=True)
class Sense(Command[int]):
    """The frame is logged either way, with the gate's decision, so replay never decides again."""

    episode: events.Observed

    def prepare(self, engine: Engine, call: Call) -> _Sensing:
        engine.encoding.settle(call.now)
        return _Sensing(
            _embedding(engine, call, self.episode), engine.extracting.at_once([Heard.of(self.episode)])[0]
        )

    def decide(self, scope: Scope, transaction: Transaction) -> int:
        if (earlier := transaction.earlier(key := transaction.call.key())) is not None:
            return earlier
        event, (embedding, read) = self.episode, transaction.call.prepared
        score, source = _surprise(scope, event, embedding)
        if promoted := score >= transaction.config.surprise_threshold or source is None:
            require_room(transaction, 1)
            source = stage_episode(transaction, event, read)
            if embedding is not None:  # so that the very next frame is compared with this one
                embedding.stage(transaction, source)
        frame = events.Sensed(
            event.text, event.at, score, promoted, event.source, event.session, event.speaker
        )
        return transaction.add(frame, [source or 0], key)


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

    def prepare(self, engine: Engine, call: Call) -> bool:
        if self.commit:
            engine.encoding.settle(call.now)
        return engine.extracting.is_on

    def decide(self, scope: Scope, transaction: Transaction) -> list[int]:
        call, made = transaction.call, list[int]()
        while (earlier := transaction.earlier(call.key(len(made)))) is not None:
            made.append(earlier)
        for key, versions in {} if made else scope.working_memory.board(self.session).items():
            if self.key not in (None, key):
                continue
            cleared, latest, unique = events.ContextCleared(), versions[-1], call.key(len(made))
            if self.commit and call.now < latest.event.expires_at:
                require_room(transaction, len(made) + 1)
                cleared.episode = stage_episode(
                    transaction, _episode(latest), None if call.prepared else [], key=unique
                )
                made.append(cleared.episode)
            event = transaction.add(
                cleared, [version.id for version in versions], None if self.commit else unique
            )
            made += [] if self.commit else [event]
        return made


def _episode(entry: Entry) -> events.Observed:
    key, value = entry.event.key, entry.event.value
    text = f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
    return events.Observed(text, entry.time, WORKING_MEMORY, entry.event.session, metadata={"key": key})
