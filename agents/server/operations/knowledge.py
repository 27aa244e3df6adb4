"""Facts and concepts."""

from pydantic import Field

from mnemolog import Concept, ConsolidationReport, Contradiction, Fact
from mnemolog.projections.scope import Scope
from mnemolog.server.access import Access
from mnemolog.server.operations.episodes import Value
from mnemolog.server.results import Created, Page
from mnemolog.server.table import (
    READERS,
    WRITERS,
    Body,
    Fraction,
    Id,
    Listing,
    Some,
    Text,
    Time,
    Writing,
    operation,
)


class Assertion(Body):
    subject: Text
    predicate: Text
    """Such as lives_in or likes."""
    object: Value
    valid_from: Time | None = None
    valid_until: Time | None = None
    source_episodes: Some[Id] | None = None
    """Its evidence. It goes when all of these are unlearned."""
    confidence: Fraction | None = None
    supersede: bool | None = None
    """False keeps the subject's other values for this predicate."""
    source: Text | None = None
    session: Text | None = None


class Learn(Writing, Assertion):
    pass


class Correct(Writing):
    fact_id: Id
    object: Value
    """The right value."""


class Walk(Body):
    as_of: Time | None = None
    """What held at this time, and not now."""
    transaction_as_of: Time | None = None
    predicate: Text | None = None
    incoming: bool | None = None
    """Also the facts that have the entity as their object."""
    history: bool | None = None
    """Also those that no longer hold."""
    depth: int | None = Field(None, ge=1, le=32)


class QueryKnowledge(Listing, Walk):
    entity: Text


class ListFacts(Listing):
    history: bool = False
    """Also those that no longer hold."""


class About(Listing):
    about: Text | None = None
    """Only what names this person or thing."""


@operation(WRITERS, tool=True)
def learn(access: Access, body: Learn) -> Created:
    """State a fact. It ends the subject's other values for this predicate, unless `supersede` is false."""
    return Created(access.memory(body).learn(**body.given(Assertion), idempotency_key=body.idempotency_key))


@operation(WRITERS, tool=True)
def correct(access: Access, body: Correct) -> Created:
    """Replace the object of one fact that holds. The result is the corrected fact's id."""
    return Created(access.memory(body).correct(body.fact_id, body.object))


@operation(READERS, tool=True)
def query_knowledge(access: Access, body: QueryKnowledge) -> Page[Fact]:
    """The facts about one person or thing."""
    return body.page(access.memory(body).query_knowledge(body.entity, **body.given(Walk)))


def _facts(scope: Scope, now: int, history: bool, offset: int, limit: int) -> tuple[list[Fact], int]:
    periods = [one for one in scope.facts.periods() if history or one.holds_at(now)]
    periods.sort(key=lambda one: -one.rows[0])
    known = scope.facts.known_at()
    return [scope.consolidation.fact(one, known, now) for one in periods[offset : offset + limit]], len(
        periods
    )


@operation(READERS)
def facts(access: Access, body: ListFacts) -> Page[Fact]:
    """All the scope's facts, the newest first."""
    read = access.memory(body).extension.read
    return body.page_of(*read(_facts, body.history, body.offset, body.limit, wait_for="facts"))


@operation(READERS)
def concepts(access: Access, body: Listing) -> Page[Concept]:
    """The people, places and things that the scope names, the most mentioned first."""
    return body.page(access.memory(body).concepts())


@operation(READERS)
def contradictions(access: Access, body: About) -> Page[Contradiction]:
    """Each fact that another has denied or replaced."""
    return body.page(access.memory(body).contradictions(body.about))


@operation(WRITERS)
def consolidate(access: Access, body: Writing) -> ConsolidationReport:
    """Consolidate the scope's episodes into facts and beliefs now."""
    return access.memory(body).consolidate()
