"""Facts and concepts."""

from pydantic import Field

from mnemolog import Concept, ConsolidationReport, Contradiction, Fact
from mnemolog.eventlog import times
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.facts import Period
from mnemolog.server.access import Access
from mnemolog.server.operations.episodes import Value, found
from mnemolog.server.results import Created, Page
from mnemolog.server.table import (
    READERS,
    WRITERS,
    Body,
    Fraction,
    Id,
    Listing,
    Reading,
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
    as_of: Time | None = None
    """What held at this time, and not now."""
    words: str = Field("", max_length=200)
    """Only facts that have each of these in their subject, predicate or object, in any letter case."""


class ByFact(Reading):
    fact_id: Id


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


def _facts(scope: Scope, now: int, body: ListFacts, as_of: int | None) -> Page[Fact]:
    moment, words = now if as_of is None else as_of, body.words.casefold().split()

    def has_words(period: Period) -> bool:
        stated = scope.facts.wording(period).event
        text = f"{stated.subject} {stated.predicate} {stated.object}".casefold()
        return all(word in text for word in words)

    periods = [one for one in scope.facts.periods() if body.history or one.holds_at(moment)]
    page = body.page(sorted(filter(has_words, periods) if words else periods, key=lambda one: -one.rows[0]))
    known = scope.facts.known_at()
    return body.page_of([scope.consolidation.fact(one, known, now) for one in page.items], page.total)


@operation(READERS)
def facts(access: Access, body: ListFacts) -> Page[Fact]:
    """All the scope's facts, the newest first."""
    as_of = None if body.as_of is None else times.to_micros(body.as_of, "as_of")
    return access.memory(body).extension.read(_facts, body, as_of, wait_for="facts")


def _fact(scope: Scope, now: int, fact_id: int) -> Fact | None:
    row, known = scope.facts.row(fact_id), scope.facts.known_at()
    periods = [] if row is None else scope.facts.timeline(scope.facts.statement(row).slot, known)
    return next((scope.consolidation.fact(one, known, now) for one in periods if row in one.rows), None)


@operation(READERS)
def get_fact(access: Access, body: ByFact) -> Fact:
    """One of the scope's own facts, whether or not it still holds."""
    return found(access.memory(body).extension.read(_fact, body.fact_id), f"fact {body.fact_id}")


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
