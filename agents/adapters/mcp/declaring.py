"""What the tools are declared with: their effects, and the arguments that several of them take."""

from collections.abc import Callable
from enum import Enum
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from mnemolog.adapters.mcp import replies

ISO = "ISO 8601, such as 2025-03-01T19:00:00Z. Without a zone it is UTC, and a date alone is its midnight"

F = TypeVar("F", bound=Callable[..., replies.Reply])


class Effect(Enum):
    Reads = "reads"
    Adds = "adds"
    Destroys = "destroys"


EFFECTS: dict[str, Effect] = {}  # of each tool, by name


def tool(effect: Effect) -> Callable[[F], F]:
    def register(method: F) -> F:
        EFFECTS[method.__name__] = effect
        return method

    return register


def meaning(description: str, **limits: Any) -> Any:
    return Field(description=description, **limits)


Cue = Annotated[str, meaning("A question, or a few words on the subject.")]
Source = Annotated[
    str | None, meaning("Where it came from, such as chat or a file's name. It can be unlearned by this.")
]
Session = Annotated[str | None, meaning("The conversation that it is part of. It can be unlearned by this.")]
Speaker = Annotated[str | None, meaning('Who said it. "I" in the text is taken to be this person.')]
At = Annotated[str | None, meaning(f"When it happened, if not now. {ISO}.")]
Metadata = Annotated[dict[str, Any] | None, meaning("Any JSON object, which recall can filter on.")]
OnlySession = Annotated[str | None, meaning("Only this conversation.")]
Deadline = Annotated[str | None, meaning(f"{ISO}.")]
MediaPath = Annotated[str | None, meaning("A file on the server: absolute, or within a media folder.")]
Limit = Annotated[int, meaning("The most entries to return.", ge=1, le=100)]
Offset = Annotated[int, meaning("The next_offset of the reply before.", ge=0)]


class Criterion(BaseModel):
    model_config = ConfigDict(extra="forbid")
    description: str
    met: bool = False
