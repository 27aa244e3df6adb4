"""From a structured signature back to its triples, by unbinding and clean-up.

Unbinding a role leaves a noisy copy of every filler that it had, and the nearest known names are
those fillers. Which of them belong together shows in the XOR of the three bound pairs: the majority of
three vectors correlates with their XOR, and a mix of several triples' parts does not.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.triples import (
    Triple,
    Value,
    bound,
    filler,
    key_signature,
    name_key,
    predicate_key,
    value_key,
)

_MAX_FILLERS = 16
_MIN_CORRELATION = 5 / np.sqrt(bits.BITS)  # five standard deviations of chance
_MIN_SHARE_OF_BEST = 0.4
_SEARCHED = 24  # candidates, of which every set of up to three is tried
_NEARLY_EXACT = 0.9


def signature_to_triples(scope: Scope, now: int, signature: HV, names: Sequence[Value]) -> list[Triple]:
    """The clean-up memory is every name in the scope's facts and concepts, and those in `names`."""
    entities, predicates = _vocabulary(scope, names)
    subjects = {key: name for key, name in entities.items() if isinstance(name, str)}
    parts = [
        _fillers(signature.bits, role, known)
        for role, known in enumerate([[*subjects], [*predicates], [*entities]])
    ]
    keys = list(itertools.product(*parts))
    if not keys:
        return []
    pairs = [{key: bound(role, filler(key)) for key in part} for role, part in enumerate(parts)]
    together = -_correlation(
        np.stack([pairs[0][s] ^ pairs[1][p] ^ pairs[2][o] for s, p, o in keys]), signature.bits
    )
    order = np.argsort(-together, kind="stable")
    likely = int(np.count_nonzero(together >= max(_MIN_CORRELATION, _MIN_SHARE_OF_BEST * together.max())))
    if not likely:
        return []
    ranked = [keys[i] for i in order[: max(likely, _SEARCHED)]]
    chosen, fit = _best_set(np.stack([key_signature(key) for key in ranked]), likely, signature.bits)
    confidence = float(np.clip(fit, 0, 1))
    return [
        Triple(subjects[s], predicates[p], entities[o], confidence) for s, p, o in (ranked[i] for i in chosen)
    ]


def _best_set(candidates: bits.Words, likely: int, signature: bits.Words) -> tuple[Sequence[int], float]:
    """The candidates that rebuild the signature best, and how well.

    Triples that share parts lend weight to their mixtures, which may then outrank them. So where the
    best few don't rebuild it, small sets are searched for one that does.
    """
    fits = _correlation(np.stack([bits.majority(candidates[: n + 1]) for n in range(likely)]), signature)
    if fits.max() < 1:
        pool = range(min(len(candidates), _SEARCHED))
        sets = [chosen for size in (1, 2, 3) for chosen in itertools.combinations(pool, size)]
        # The majority of one is itself, and that of two has the tie-breaker, here the last row, for a third.
        rows = np.array([(one * 3 if len(one) == 1 else (*one, -1))[:3] for one in sets])
        a, b, c = np.vstack([candidates, bits.TIE_BREAK])[rows.T]
        searched = _correlation((a & b) | (c & (a | b)), signature)
        if searched.max() > max(fits.max(), _NEARLY_EXACT):
            return sets[int(searched.argmax())], searched.max()
    return range(int(fits.argmax()) + 1), fits.max()


def _vocabulary(scope: Scope, names: Sequence[Value]) -> tuple[dict[str, Value], dict[str, str]]:
    entities = {value_key(name): name for name in names}
    predicates = {predicate_key(name): name for name in names if isinstance(name, str)}
    for entry in sorted(scope.concepts.living()):
        entities.update((name_key(name), name) for name, _, _ in entry.event.concepts)
    facts = scope.facts
    rows = np.flatnonzero(facts.alive)
    for row in rows[np.argsort(facts.orders[rows], kind="stable")].tolist():
        assertion = facts.assertions[row]
        subject, predicate, value = assertion.key
        entities[subject], entities[value] = assertion.event.subject, assertion.value
        predicates[predicate] = assertion.event.predicate
    return entities, predicates


def _fillers(signature: bits.Words, role: int, keys: list[str]) -> list[str]:
    if not keys:
        return []
    correlations = _correlation(bound(role, np.stack([filler(key) for key in keys])), signature)
    return [keys[i] for i in np.argsort(-correlations)[:_MAX_FILLERS] if correlations[i] >= _MIN_CORRELATION]


def _correlation(signatures: bits.Words, other: bits.Words) -> Array:
    correlation: Array = 1 - 2 * np.bitwise_count(signatures ^ other).sum(axis=1) / bits.BITS
    return correlation
