"""Finding the procedures that suit a cue."""

from collections.abc import Mapping

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.hdc import bits
from mnemolog.projections.mind.procedures import Procedure, summary
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.confidence import likeness
from mnemolog.projections.search.keywords import KeywordIndex, Postings
from mnemolog.projections.search.query import Search
from mnemolog.projections.search.terms import telling_terms, terms

_MIN_RELEVANCE = 0.08
_TRACK_RECORD_SHARE = 0.25  # of the score; a procedure that never ran counts as succeeding half the time


def summaries(scope: Scope) -> dict[int, str]:
    return {entry.id: summary(entry.event) for entry in sorted(scope.procedures.state.latest.values())}


def find(scope: Scope, search: Search, vectors: Mapping[str, Array]) -> list[Procedure]:
    """Best first. `vectors` has the embeddings of the cue and the summaries, if there is a model."""
    if not (described := summaries(scope)):
        return []
    keywords = KeywordIndex()
    keywords.extend(Postings.of([terms(text) for text in described.values()]))
    coverage = keywords.score(telling_terms(search.text), np.ones(len(described), np.bool_)).coverage
    cue, *signatures = (
        scope.signatures(telling_terms(t), vectors.get(t))[0] for t in (search.text, *described.values())
    )
    relevance = likeness(bits.cosine(np.bitwise_count(np.stack(signatures) ^ cue).sum(axis=1)), coverage)
    if not vectors:  # short texts' lexical signatures share their tie-breaks, even with no word in common
        relevance[coverage == 0] = 0
    scored = []
    for procedure_id, fit in zip(described, relevance.tolist(), strict=True):
        if fit >= max(search.min_confidence, _MIN_RELEVANCE):
            rate = scope.procedures.stats(procedure_id).recent_success_rate
            scored.append(
                (fit * (1 - _TRACK_RECORD_SHARE * (0.5 if rate is None else 1 - rate)), procedure_id)
            )
    return list(
        filter(None, (scope.procedures.find(found) for _, found in sorted(scored, reverse=True)[: search.k]))
    )
