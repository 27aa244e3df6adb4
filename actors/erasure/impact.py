"""Counting what differs between two verdicts on a scope's events."""

import numpy as np

from mnemolog.projections.columns import Mask
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.gists import LEXICAL


def counts(scope: Scope, before: Mask, after: Mask) -> dict[str, int]:
    """What is alive in `before` and not in `after`, under the names of `UnlearnReport`'s fields."""
    gone = before & ~after
    episodes, facts = scope.episodes.among(gone), scope.facts.among(gone)
    touched = set(np.flatnonzero(facts).tolist())
    touched.update(scope.facts.citing(scope.episodes.ids[episodes].tolist()))
    known = scope.facts.known_at()._replace(mask=scope.facts.among(before))
    periods = scope.facts.periods_of(map(scope.facts.statement, touched), known)
    return {
        "events_removed": int(gone.sum()),
        "episodes_removed": int(episodes.sum()),
        "facts_removed": int(facts.sum()),
        "semantic_atoms_affected": sum(not touched.isdisjoint(period.rows) for period in periods),
        "signatures_invalidated": int(
            (episodes if scope.encoder == LEXICAL else scope.gists.chunk_counts[episodes]).sum()
        ),
    }
