"""Storing a chat's messages, and reading a person's profile."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from mnemolog.actors.requests.episodes import Observation
from mnemolog.api.episodes import store
from mnemolog.api.handle import Handle, concept_ref
from mnemolog.client import profile_text
from mnemolog.client.profile_text import Profile
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.times import TimeLike
from mnemolog.ingest import messages as shapes
from mnemolog.projections.records import checked_subjects
from mnemolog.projections.semantic import profile
from mnemolog.projections.semantic.graph import ConceptRef
from mnemolog.workers.encoding import tokens

_MAX_BUDGET = 100_000_000


class ConversationMethods(Handle):
    def observe_messages(
        self,
        messages: Iterable[Any],
        *,
        session: str | None = None,
        user: str | None = None,
        source: str | None = None,
        at: TimeLike | None = None,
        metadata: Mapping[str, Any] | None = None,
        subjects: Iterable[str] | None = None,
        idempotency_key: str | None = None,
    ) -> list[int]:
        """Store a chat in OpenAI's, Anthropic's or Gemini's shape, in one commit. Ids are in order.

        Each turn is an episode, whose speaker is `user` or "user", "assistant", "system" or "tool". The last
        two give no facts. Thinking, tool calls and files are left out. With an `idempotency_key`, a chat
        that has grown can be passed whole again, and only its new turns are stored.
        """
        now = self._client.connection.now()
        common: dict[str, Any] = {"session": session, "source": source, "at": at, "metadata": metadata}
        common["subjects"] = checked_subjects(subjects)
        return store(self._client, observations(messages, now, user, idempotency_key, **common), now).ids

    def profile(
        self, name: ConceptRef | None = None, token_budget: int = 500, *, tokenizer: Any = None
    ) -> Profile:
        """What holds now about a person, the most useful first, in at most `token_budget` tokens.

        Without a name it is of "user" or else of the only person who speaks in this scope.
        `tokenizer` is as for `get_context`.
        """
        budget = checks.integer(token_budget, "token_budget", 1, _MAX_BUDGET)
        count = tokens.counter(self._client.connection.config.tokenizer if tokenizer is None else tokenizer)
        found = self._client.read_caught_up(profile.ranked, None if name is None else concept_ref(name))
        return profile_text.packed(found, budget, count)


def observations(
    messages: object, now: int, user: str | None, idempotency_key: str | None, **common: Any
) -> list[Observation]:
    """A chat's turns, checked. `common` has the keywords of `observe` that they share."""
    user, key = checks.optional_label(user, "user"), checks.optional_label(idempotency_key, "idempotency_key")
    fields = [
        {
            **common,
            "text": turn.text,
            "speaker": (turn.name or user or turn.role) if turn.role == shapes.USER else turn.role,
            "triples": [] if turn.role in (shapes.SYSTEM, shapes.TOOL) else None,
            "idempotency_key": key and f"{key}/{place}",
        }
        for place, turn in enumerate(_turns(messages))
    ]
    return Observation.many(fields, now)


def _turns(messages: object) -> Iterator[shapes.Turn]:
    if isinstance(messages, Mapping) or hasattr(messages, "model_dump"):
        raise InvalidInputError("messages must be a list; put a single message in one")
    for index, message in enumerate(checks.items(messages, "messages")):
        try:
            yield from shapes.read(message).turns
        except InvalidInputError as error:
            raise InvalidInputError(f"message {index}: {error}") from None
