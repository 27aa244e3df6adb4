"""The sensory buffer and working memory."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

from mnemolog.actors.requests import generic, senses
from mnemolog.api.handle import Handle
from mnemolog.eventlog import checks, events
from mnemolog.projections.mind.senses import SensoryBuffer, SensoryFrame


class SenseMethods(Handle):
    def observe_sensory(self, frame: SensoryFrame | str) -> int:
        """Take in a frame, and return its id. It becomes an episode if it is surprising enough."""
        return self._client.ask(senses.Sense(self._episode_of(frame)))

    def surprise_score(self, frame: SensoryFrame | str) -> float:
        """From 0, for a repeat of an episode, to 1. Nothing is stored."""
        return self._client.ask(senses.ScoreSurprise(self._episode_of(frame)))

    def working_state(self) -> SensoryBuffer:
        """The latest frames, promoted or not."""
        config = self._client.connection.config
        return self._client.look(
            senses.buffer, config.sensory_buffer_capacity, config.sensory_buffer_duration
        )

    def set_context(self, session: str, key: str, value: Any, ttl: timedelta | float | None = None) -> None:
        """Keep a JSON value for a conversation, for `ttl` or `working_memory_ttl`. Recall doesn't see it."""
        ttl = self._client.connection.config.working_memory_ttl if ttl is None else ttl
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
        return self._client.look(senses.context, checks.label(session, "session"))

    def clear_context(self, session: str, key: str | None = None) -> None:
        self._client.ask(
            senses.EndContext(
                checks.label(session, "session"), checks.optional_label(key, "key"), commit=False
            )
        )

    def commit_session(self, session: str) -> list[int]:
        """Move the conversation's working memory to long-term memory, an episode for each key."""
        return self._client.ask(senses.EndContext(checks.label(session, "session"), None, commit=True))

    def _episode_of(self, frame: SensoryFrame | str) -> events.Observed:
        given = (
            SensoryFrame(frame) if isinstance(frame, str) else checks.instance(frame, "frame", SensoryFrame)
        )
        return senses.episode_of(given, self._client.connection.now())
