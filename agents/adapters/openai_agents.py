"""A session and tools for the OpenAI Agents SDK, on one scope of a local store or a server."""

from __future__ import annotations

import asyncio
import importlib.util
import os
from typing import Any

import mnemolog
from mnemolog.adapters import agent_tools, handles, transcript
from mnemolog.eventlog import extras
from mnemolog.eventlog.errors import MissingExtraError
from mnemolog.ingest import messages

__all__ = ["MnemologSession", "memory_tools"]

# The SDK is imported as `agents`, which is also the name of this package's folder in its repository.
if (_found := importlib.util.find_spec("agents")) and os.path.samefile(
    _found.origin or ".", mnemolog.__file__
):
    raise MissingExtraError(
        "`import agents` finds Mnemolog's source folder, and not the OpenAI Agents SDK. "
        "Run from another folder, or with python -P"
    )
_sdk = extras.require("agents", "openai-agents")
_settings = extras.require("agents.memory.session_settings", "openai-agents")
_settled = extras.require("agents.memory.session", "openai-agents").await_session_mutation


class MnemologSession:
    """The SDK's `Session`. Each item is an episode of the handle's scope, which other sessions can recall.

    `user` is the name of the person who speaks as the user. The caller closes the handle.
    """

    def __init__(
        self,
        session_id: str,
        memory: handles.AnyMemory,
        *,
        user: str | None = None,
        session_settings: Any = None,
    ) -> None:
        self._transcript = transcript.Transcript(memory, "openai-agents", session_id, user)
        self.session_id = session_id
        self.session_settings = _settings.coerce_session_settings(session_settings or {})
        self._popping = asyncio.Lock()

    async def get_items(self, limit: int | None = None) -> list[Any]:
        """The history, or its latest `limit` items, oldest first."""
        limit = _settings.resolve_session_limit(limit, self.session_settings)
        entries = await asyncio.to_thread(self._transcript.latest, limit and max(limit, 0))
        items = [entry.whole for entry in entries]
        return items if limit is not None else _without_orphans(items)  # with a limit, the SDK does that

    async def add_items(self, items: list[Any]) -> None:
        """Append items, in one commit."""
        await _settled(asyncio.to_thread(self._transcript.append, list(map(_message, items))))

    async def pop_item(self) -> Any:
        """Unlearn the latest item and return it, or None if there is none."""
        async with self._popping:
            return await _settled(asyncio.to_thread(self._pop))

    async def clear_session(self) -> None:
        """Unlearn every item, and all that was learned from them."""
        await _settled(asyncio.to_thread(self._transcript.unlearn_all))

    def _pop(self) -> Any:
        for entry in self._transcript.latest(1):
            self._transcript.unlearn(entry)
            return entry.whole
        return None


def memory_tools(
    memory: handles.AnyMemory, *, token_budget: int = 1000, can_forget: bool = False
) -> list[Any]:
    """The tools `search_memory`, `remember` and, with `can_forget`, `forget`, on the handle's scope."""
    return [_sdk.function_tool(one) for one in agent_tools.functions(memory, token_budget, can_forget)]


def _without_orphans(items: list[Any]) -> list[Any]:
    """Models refuse a tool's output without its call, which an erasure may have taken."""
    calls = {(f"{item.get('type')}_output", item.get("call_id")) for item in items}
    return [
        item
        for item in items
        if not item.get("type", "").endswith("_call_output") or (item["type"], item.get("call_id")) in calls
    ]


def _message(item: Any) -> transcript.Message:
    turns = messages.read(item).turns
    role = turns[0].role if turns else messages.ROLES.get(item.get("role"), messages.TOOL)
    text = "\n".join(turn.text for turn in turns)
    if transcript.is_recalled(role, text):
        return transcript.Message(role, transcript.NOT_KEPT, {**item, "output": transcript.NOT_KEPT})
    return transcript.Message(role, text, item)
