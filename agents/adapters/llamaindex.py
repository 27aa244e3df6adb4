"""A memory, a retriever and tools for LlamaIndex, on one scope of a local store or a server."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Iterator
from itertools import dropwhile, takewhile
from typing import Any, Self

from pydantic import PrivateAttr

from mnemolog.adapters import agent_tools, handles, transcript
from mnemolog.eventlog import checks, extras
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import messages as shapes

extras.require("llama_index.core", "llamaindex")

from llama_index.core.base.llms.types import ChatMessage, TextBlock, ToolCallBlock  # noqa: E402
from llama_index.core.memory import BaseMemory  # noqa: E402
from llama_index.core.retrievers import BaseRetriever  # noqa: E402
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode  # noqa: E402
from llama_index.core.tools import FunctionTool  # noqa: E402

__all__ = ["MnemologMemory", "MnemologRetriever", "memory_tools"]

_MAX_MESSAGES, _MAX_BUDGET = 1000, 25_000  # what a server takes


class MnemologMemory(BaseMemory):
    """For agents and chat engines. Each message is an episode of the handle's scope.

    The model gets the session's latest `max_messages`, after a system message of at most `token_budget`
    tokens with what the scope recalls for the user's last one. `user` is that person's name.
    """

    session_id: str
    max_messages: int
    token_budget: int
    _transcript: transcript.Transcript = PrivateAttr()

    def __init__(
        self,
        memory: handles.AnyMemory,
        session_id: str | None = None,
        *,
        user: str | None = None,
        max_messages: int = 40,
        token_budget: int = 1000,
    ) -> None:
        session_id = uuid.uuid4().hex if session_id is None else session_id
        history = transcript.Transcript(memory, "llamaindex", session_id, user)
        super().__init__(  # type: ignore[call-arg]
            session_id=session_id,
            max_messages=checks.integer(max_messages, "max_messages", 1, _MAX_MESSAGES),
            token_budget=checks.integer(token_budget, "token_budget", 1, _MAX_BUDGET),
        )
        self._transcript = history

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """A workflow copies its state, and a handle cannot be copied."""
        return self.__copy__()

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        """It cannot be saved. On this error a workflow saves its context without the memory, and warns."""
        raise InvalidInputError("a MnemologMemory holds a handle, and cannot be saved; pass it to each run")

    @classmethod
    def class_name(cls) -> str:
        return "MnemologMemory"

    @classmethod
    def from_defaults(cls, **kwargs: Any) -> Self:
        """As the constructor."""
        return cls(**kwargs)

    def get(self, input: str | None = None, **kwargs: Any) -> list[ChatMessage]:
        """What is recalled for `input`, or else for the user's last message, and then the latest messages."""
        entries = self._transcript.latest(self.max_messages)
        if len(entries) == self.max_messages:  # start with a whole turn
            entries = list(dropwhile(lambda entry: entry.whole["role"] != shapes.USER, entries)) or entries
        history = list(_with_whole_calls([_restored(entry) for entry in entries]))
        said = [input, *(one.content for one in reversed(history) if one.role == shapes.USER)]
        if (cue := next((text for text in said if text and text.strip()), None)) is None:
            return history
        recalled = self._transcript.context(cue, self.token_budget, entries)
        return [ChatMessage(role="system", content=recalled), *history] if recalled else history

    def get_all(self) -> list[ChatMessage]:
        """The session's whole history."""
        return list(map(_restored, self._transcript.latest()))

    def put(self, message: ChatMessage) -> None:
        """Append a message."""
        self.put_messages([message])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        """Append messages, in one commit."""
        self._transcript.append(map(_message, messages))

    def set(self, messages: list[ChatMessage]) -> None:
        """Make this the history. Only its new messages are stored; those left out can still be recalled."""
        wanted, entries = list(map(_message, messages)), self._transcript.latest()
        start = list(dropwhile(lambda entry: not wanted or entry.whole != wanted[0].whole, entries))
        pairs = takewhile(lambda pair: pair[0].whole == pair[1].whole, zip(start, wanted, strict=False))
        kept = {entry.episode for entry, _ in pairs}
        self._transcript.append(wanted[len(kept) :])
        self._transcript.detach(entry for entry in entries if entry.episode not in kept)

    def reset(self) -> None:
        """Empty the history. What was said can still be recalled; to forget it, unlearn the session."""
        self.set([])


class MnemologRetriever(BaseRetriever):
    """A node for each episode that the scope recalls. Keywords are those of `recall`."""

    def __init__(self, memory: handles.AnyMemory, k: int = 5, **options: Any) -> None:
        super().__init__()
        self._memory, self._k, self._options = handles.checked(memory), k, options

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        matches = self._memory.recall(query_bundle.query_str, self._k, **self._options).matches
        return [NodeWithScore(node=_node(match), score=match.confidence) for match in matches]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def memory_tools(
    memory: handles.AnyMemory, *, token_budget: int = 1000, can_forget: bool = False
) -> list[FunctionTool]:
    """The tools `search_memory`, `remember` and, with `can_forget`, `forget`, on the handle's scope."""
    return [
        FunctionTool.from_defaults(one) for one in agent_tools.functions(memory, token_budget, can_forget)
    ]


def _node(match: Any) -> TextNode:
    details = {
        "date": match.t_valid_start.date().isoformat(),
        "speaker": match.speaker,
        "source": match.provenance.source,
        "outdated": match.outdated,
    }
    shown = {name: value for name, value in details.items() if value}
    return TextNode(id_=str(match.episode_id), text=match.text, metadata=shown)


def _message(message: ChatMessage) -> transcript.Message:
    role, text = shapes.ROLES.get(message.role.value, shapes.ASSISTANT), message.content or ""
    if transcript.is_recalled(role, text):
        text = transcript.NOT_KEPT
        message = message.model_copy(update={"blocks": [TextBlock(text=text)]})
    return transcript.Message(role, text, message.model_dump(mode="json"))


def _restored(entry: transcript.Entry) -> ChatMessage:
    return ChatMessage.model_validate(entry.whole)


def _with_whole_calls(history: list[ChatMessage]) -> Iterator[ChatMessage]:
    """Models refuse a tool call without its result, or the reverse, and an erasure may have taken either."""
    answered = {one.additional_kwargs.get("tool_call_id") for one in history}
    called: set[str | None] = {None}
    for message in history:
        calls = {block.tool_call_id for block in message.blocks if isinstance(block, ToolCallBlock)}
        listed = message.additional_kwargs.get("tool_calls") or ()
        calls |= {one.get("id") for one in listed if isinstance(one, dict)}
        if calls <= answered and message.additional_kwargs.get("tool_call_id") in called:
            called |= calls
            yield message
