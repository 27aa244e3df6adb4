"""Recall, and blocks of text for a prompt."""

from pydantic import Field

from mnemolog import Context, InvalidInputError, Profile, Query, Recall, Tier
from mnemolog.api.recall import as_query
from mnemolog.server.access import Access
from mnemolog.server.operations.episodes import Batch, Filters, batch_of
from mnemolog.server.table import MAX_ITEMS, READERS, Body, Fraction, Reading, Some, Text, Time, operation

_MAX_BUDGET = 25 * MAX_ITEMS  # a context asks for a match for each 25 tokens
_MAX_BATCH_MATCHES = 20 * MAX_ITEMS


class Search(Filters):
    k: int | None = Field(None, ge=1, le=MAX_ITEMS)
    """The most episodes to return."""
    transaction_as_of: Time | None = None
    """Only what was known at this time."""
    tier_floor: Tier | None = None
    min_confidence: Fraction | None = None
    goal_bias_weight: Fraction | None = None
    rerank: bool | None = None


class Cue(Search):
    cue: Text
    """A question, or a few words on the subject."""

    def query(self) -> Query:
        return as_query(self.cue, None, self.given(Search))


class Ask(Reading, Cue):
    pass


class ScopedCue(Cue):
    scope: str | None = None


class AskMany(Body):
    queries: Some[ScopedCue]


class GetContext(Reading, Search):
    cue: Text | None = None
    """A question. Without one: the user's profile, the active goals, and the most important episodes."""
    token_budget: int = Field(1000, ge=1, le=_MAX_BUDGET)
    compact: bool = False
    """Shorter lines than JSON objects."""


class GetProfile(Reading):
    name: Text | None = None
    """Of the user, if not given."""
    token_budget: int = Field(500, ge=1, le=_MAX_BUDGET)


@operation(READERS, tool=True)
def recall(access: Access, body: Ask) -> Recall:
    """The episodes, facts and beliefs that best answer a cue."""
    return access.memory(body).recall(body.query())


@operation(READERS, tool=True)
def get_context(access: Access, body: GetContext) -> Context:
    """What recall finds, as a block of text within a budget of tokens, with ids to cite."""
    memory = access.memory(body)
    return memory.get_context(body.cue, body.token_budget, compact=body.compact, **body.given(Search))


@operation(READERS, tool=True)
def profile(access: Access, body: GetProfile) -> Profile:
    """What holds now about a person, the most useful first."""
    return access.memory(body).profile(body.name, body.token_budget)


@operation(READERS)
def recall_batch(access: Access, body: AskMany) -> Batch[Recall]:
    """Recalls in many scopes. If one is malformed or beyond the key, none is answered."""
    pairs = [(access.scope_name(one.scope), one.query()) for one in body.queries]
    if sum(query.k for _, query in pairs) > _MAX_BATCH_MATCHES:
        raise InvalidInputError(f"the queries' k add up to more than {_MAX_BATCH_MATCHES:,}; split the call")
    return batch_of(
        access, lambda: access.agent(pairs[0][0]).recall_batch(pairs) if pairs else [], lambda one: one
    )
