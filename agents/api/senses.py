"""The sensory buffer and working memory."""

from datetime import timedelta
from functools import partial
from typing import Any

from mnemolog.actors.requests import generic, senses
from mnemolog.actors.requests.media import reading, sensing
from mnemolog.api.handle import Handle
from mnemolog.client import media
from mnemolog.eventlog import checks, events
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.mind.senses import SensoryBuffer, SensoryFrame
from mnemolog.projections.records import Modality
from mnemolog.workers.media.clips import Clip
from mnemolog.workers.media.frames import MultimodalFrame, Parts, parts_of, stand_in

Sensation = SensoryFrame | MultimodalFrame | Clip | str


class SenseMethods(Handle):
    def observe_sensory(self, frame: Sensation) -> int:
        """Take in a frame, and return its id. It becomes an episode if it is surprising enough."""
        episode, parts, captioned = _checked(frame, now := self._client.connection.now())
        if not parts:
            return self._client.ask(senses.Sense(episode), now)
        return media.with_files(self._client, parts, captioned, partial(sensing.SenseMedia, episode), now)

    def surprise_score(self, frame: Sensation) -> float:
        """How surprising a frame is, from 0, for a repeat of an episode, to 1. Nothing is stored."""
        episode, parts, captioned = _checked(frame, now := self._client.connection.now())
        if not parts:
            return self._client.ask(senses.ScoreSurprise(episode), now)
        if len(embeddings := self._client.ask(reading.Perceive(parts, None), now)) < len(parts):
            return 1.0  # the store has nothing of that modality
        return self._client.ask(sensing.ScoreMedia(embeddings, episode if captioned else None), now)

    def working_state(self) -> SensoryBuffer:
        """The latest sensory frames, whether or not they became episodes."""
        config = self._client.connection.config
        return self._client.read(
            senses.buffer, config.sensory_buffer_capacity, config.sensory_buffer_duration
        )

    def set_context(self, session: str, key: str, value: Any, ttl: timedelta | float | None = None) -> None:
        """Keep a JSON value for a conversation, for `ttl` or `working_memory_ttl`. Recall doesn't see it."""
        ttl = self._client.connection.policy().working_memory_ttl if ttl is None else ttl
        seconds = checks.number(
            ttl.total_seconds() if isinstance(ttl, timedelta) else ttl, "ttl, in seconds,", 1e-6, 1e10
        )
        expires_at = self._client.connection.now() + round(seconds * 10**6)
        event = events.ContextSet(
            checks.label(session, "session"),
            checks.label(key, "key"),
            expires_at,
            checks.json_value(value, "value"),
        )
        self._client.write(generic.append, event)

    def session_context(self, session: str) -> dict[str, Any]:
        """The conversation's working memory, without what has expired."""
        return self._client.read(senses.context, checks.label(session, "session"))

    def clear_context(self, session: str, key: str | None = None) -> None:
        """Drop one key of a conversation's working memory, or all of it."""
        self._client.ask(
            senses.EndContext(
                checks.label(session, "session"), checks.optional_label(key, "key"), commit=False
            )
        )

    def commit_session(self, session: str) -> list[int]:
        """Move the conversation's working memory to long-term memory, an episode for each key."""
        return self._client.ask(senses.EndContext(checks.label(session, "session"), None, commit=True))


def _checked(given: Sensation, now: int) -> tuple[events.Observed, Parts, bool]:
    """The episode that it would become, its media, and whether it has words."""
    if isinstance(given, MultimodalFrame):
        frame = given
    else:
        one = (
            SensoryFrame(given)
            if isinstance(given, str | Clip)
            else checks.instance(given, "frame", SensoryFrame)
        )
        modality: str = checks.member(one.modality, "modality", Modality).value
        if modality == Modality.Multimodal:
            raise InvalidInputError("a frame of several modalities is a MultimodalFrame")
        if modality == Modality.Text and isinstance(one.data, Clip):
            modality = one.data.modality
        elif modality == Modality.Text:
            checks.text(one.data, "text")
        labels = {name: getattr(one, name) for name in ("received_at", "source", "session", "speaker")}
        frame = MultimodalFrame(**{modality: one.data}, **labels)
    parts, captioned = parts_of(frame), frame.text is not None
    return senses.episode_of(frame, frame.text if captioned else stand_in(parts), now), parts, captioned
