"""A framework's chat history as episodes. Each has a message's words, and all of it in its metadata."""

from __future__ import annotations

import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple

from mnemolog.adapters import handles
from mnemolog.eventlog import checks
from mnemolog.ingest.messages import ASSISTANT, TOOL, USER

# It takes the place of what `search_memory` returned. A copy would outlive the unlearning of its source.
NOT_KEPT = "(These search results were not kept. Search again if you need them.)"
_RECALLED = "<memories>\n"
_MESSAGE, _KEY = "message", "message_key"


class Message(NamedTuple):
    role: str
    text: str  # empty for a tool call, thinking or a picture
    whole: dict[str, Any]


class Entry(NamedTuple):
    episode: int
    key: str
    whole: dict[str, Any]


def is_recalled(role: str, text: str) -> bool:
    return role == TOOL and text.startswith(_RECALLED)


class Transcript:
    def __init__(self, memory: handles.AnyMemory, framework: str, session: str, user: str | None) -> None:
        self.memory, self._framework = handles.checked(memory), framework
        self._session, self._user = checks.label(session, "session_id"), checks.optional_label(user, "user")
        self._filter = {"transcript": framework}

    def append(self, messages: Iterable[Message]) -> None:
        """In one commit: all or none."""
        if observations := list(map(self._observation, messages)):
            self.memory.observe_many(observations)

    def latest(self, limit: int | None = None) -> list[Entry]:
        """In the order in which they were appended."""
        found = self.memory.episodes(
            session=self._session, metadata=self._filter, order="newest", limit=limit
        )
        held = {episode.id: episode.provenance.metadata for episode in found}  # pages may overlap
        return [Entry(id, held[id][_KEY], held[id][_MESSAGE]) for id in sorted(held)]

    def context(self, cue: str, token_budget: int, shown: Iterable[Entry]) -> str:
        """`get_context`'s block, without the messages that the model is shown anyway."""
        others = {"not": {_KEY: {"in": [entry.key for entry in shown]}}}
        return self.memory.get_context(cue, token_budget, metadata=others).text

    def detach(self, entries: Iterable[Entry]) -> None:
        """Take them out of the history. They can still be recalled."""
        for entry in entries:
            self.memory.annotate(entry.episode, remove_metadata=list(self._filter))

    def unlearn(self, entry: Entry) -> None:
        handles.unlearn(self.memory, "episode", entry.episode, f"removed through {self._framework}")

    def unlearn_all(self) -> None:
        if self.latest(1):
            pattern = {"session": self._session, "metadata": self._filter}
            handles.unlearn(self.memory, "pattern", pattern, f"cleared through {self._framework}")

    def _observation(self, message: Message) -> dict[str, Any]:
        role, text, whole = message
        is_speech = role in (USER, ASSISTANT) and bool(text.strip())
        return {
            "text": text if text.strip() and text != NOT_KEPT else "(no text)",
            "speaker": self._user or USER if role == USER else role,
            "session": self._session,
            "source": self._framework,
            "metadata": {**self._filter, _KEY: uuid.uuid4().hex, _MESSAGE: whole},
            **({} if is_speech else {"triples": [], "importance": 0.0}),
        }
