"""An agent's tools, as plain functions for a framework to wrap. The model reads their docstrings."""

# LlamaIndex cannot read postponed annotations.
from collections.abc import Callable
from typing import Literal

from mnemolog.adapters import handles
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError

SOURCE = "remember tool"


def functions(memory: "handles.AnyMemory", token_budget: int, can_forget: bool) -> list[Callable[..., str]]:
    """No tool takes a scope, so a model cannot leave the handle's."""
    handles.checked(memory)

    def search_memory(query: str) -> str:
        """Search long-term memory for what the user said earlier, in this conversation or another.

        Args:
            query: A question, or a few words on the subject.
        """
        return memory.get_context(query, token_budget).text or "Nothing is remembered about that."

    def remember(text: str) -> str:
        """Keep something in long-term memory.

        Args:
            text: One statement that makes sense alone, with names in place of pronouns.
        """
        return f"Remembered as episode {memory.observe(text, source=SOURCE)}."

    def forget(kind: Literal["episode", "fact", "belief"], id: int) -> str:
        """Forget one memory that search_memory returned, and all that was derived from it.

        Args:
            kind: The name of the field that has the memory's text.
            id: The memory's id.
        """
        if kind not in ("episode", "fact", "belief"):
            raise InvalidInputError('kind must be "episode", "fact" or "belief"')
        try:
            handles.unlearn(memory, kind, id, "forgotten through an agent's tool")
        except NotFoundError:
            return f"There is no {kind} {id}."
        return f"Forgot {kind} {id}."

    return [search_memory, remember, forget] if can_forget else [search_memory, remember]
