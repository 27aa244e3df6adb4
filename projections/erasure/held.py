"""What a legal hold covers in one scope, and whether a purge would remove any of it.

Hidden events count: a hold is for the bytes. What a purge that has started will remove is past saving.
"""

from collections.abc import Iterable

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.selection import select
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.scope import Scope

_NONE = np.zeros(0, np.int64)


def matching(scope: Scope, target: UnlearnTarget, search: Search | None) -> Array | None:
    """What the target selects, with a belief's basis. None if it is an id that this scope never had."""
    found = select(scope, target, search)
    if found is None:
        return None
    ids = np.union1d(*found)
    if target.kind == "pattern" and "metadata" in target.value:
        with scope.ledger.supposing(_NONE, _NONE):  # hiding an episode hides the metadata that it was given
            ids = np.union1d(ids, (select(scope, target, search) or found).events)
    # A trace cites all that a recall returned, so to hold it would hold whatever was recalled alongside.
    return np.setdiff1d(ids, scope.attention.ids)


class Held:
    """The `selected` events, and what was derived from them."""

    def __init__(self, scope: Scope, selected: Array) -> None:
        self._scope, ledger = scope, scope.ledger
        self._selected = np.intersect1d(selected, ledger.ids)
        self._derived = np.setdiff1d(ledger.ids[~ledger.alive_without(self._selected)], scope.attention.ids)
        self.episodes = np.intersect1d(self._derived, scope.episodes.ids)

    def lost_to(self, selected: Array, suppressed: Array, purged: Array) -> bool:
        """Whether a purge of these would remove any. `purged` is what earlier purges select."""
        ledger = self._scope.ledger
        left = ledger.alive_without(purged)
        doomed = ledger.ids[left & ~ledger.alive_without(np.union1d(purged, selected))]
        named = np.intersect1d(np.union1d(selected, suppressed), ledger.ids[left])
        # A finding goes with any turn that its reader was shown, and is then read again from its own turn.
        # So it is that turn's alone to keep or to lose.
        return (
            bool(len(np.intersect1d(doomed, self.episodes)))
            or not all(self._turns_held(np.intersect1d(doomed, self._selected), if_none=False))
            or bool(len(np.intersect1d(named, self._selected)))
            or any(self._turns_held(np.intersect1d(named, self._derived), if_none=True))
        )

    def to_keep(self) -> Array:
        """The events, of any scope, that an unlearn must leave out for the hold to allow its purge."""
        ledger = self._scope.ledger
        waiting = np.union1d(self._selected, self.episodes).tolist()
        own, found = set(ledger.ids.tolist()), set(waiting)
        while waiting:
            sources = set(ledger.sources_of(waiting.pop())) - found
            found |= sources
            waiting += sources & own
        return np.union1d(self._derived, np.fromiter(found, np.int64))

    def _turns_held(self, ids: Array, if_none: bool) -> Iterable[bool]:
        """For each event, whether the turn that a reader found it in is held."""
        ledger, readings, held = self._scope.ledger, self._scope.readings, set(self.episodes.tolist())
        for event in ids.tolist():
            source = next(iter(ledger.sources_of(event)), event)
            turn = readings.episode_of(source)
            yield if_none if turn == source else turn in held
