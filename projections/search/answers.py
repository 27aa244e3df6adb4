"""The current facts in a recall's best episodes that its cue asks about."""

from mnemolog.projections.records import Fact
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.outdated import periods_told
from mnemolog.projections.search.query import Query, search_of
from mnemolog.projections.search.relations import predicate_terms
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.terms import telling_terms


def facts_asked(scope: Scope, now: int, query: Query, episodes: list[int]) -> list[Fact]:
    """The current facts of these episodes whose predicate or object is in the cue.

    They are about whomever the first one names.
    """
    selection = Selection(scope, search := search_of(query), now)
    cue = set(telling_terms(search.text))
    periods = dict.fromkeys(
        period
        for row in selection.rows(episodes).tolist()
        for period in periods_told(selection, row)
        if period.holds_at(selection.valid_time)
        and cue & predicate_terms(period.statement.predicate).union(telling_terms(period.statement.object))
    )
    people = [
        name for first in list(periods)[:1] for name in (first.statement.subject, first.statement.object)
    ]
    return [scope.facts.fact(period) for period in periods if period.statement.subject in people]
