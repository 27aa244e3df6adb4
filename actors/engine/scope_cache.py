"""Which of an engine's loaded scopes must go, to keep within its memory budget.

The least recently used go first. But a simulation visits all its scopes in turn, and by that rule alone
each would be evicted just before its next use. So most scopes that a batch loads are first in line to go,
and those that were there already stay.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping

_FIRST_LOAD_SCOPES = 64
_MAX_LOAD_SCOPES = 4096
_LOAD_SHARE = 0.25  # of the budget: how far one step of a batch may overshoot it
_KEEP_ONE_IN = 16  # of a batch's newcomers, so that scopes which are no longer used give way in time


class ScopeCache:
    def __init__(self, budget_bytes: int) -> None:
        self.budget_bytes = budget_bytes
        self.bytes = 0
        self.evictions = 0
        self._sizes: OrderedDict[str, int] = OrderedDict()  # the next to go comes first
        self._arrivals = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._sizes)

    def __contains__(self, scope_id: str) -> bool:
        return scope_id in self._sizes

    @property
    def load_allowance(self) -> int:
        """How many scopes may be loaded at once, going by the size of those that are."""
        with self._lock:
            if not self.bytes:
                return _FIRST_LOAD_SCOPES
            fitting = int(_LOAD_SHARE * self.budget_bytes * len(self._sizes) / self.bytes)
        return max(1, min(fitting, _MAX_LOAD_SCOPES))

    def used(self, sizes: Mapping[str, int]) -> list[str]:
        """Record a use of these scopes, and their sizes. Returns scopes to evict, never the last one."""
        with self._lock:
            for scope_id, size in sizes.items():
                before = self._sizes.get(scope_id)
                self._sizes[scope_id] = size
                self.bytes += size - (before or 0)
                passing = before is None and len(sizes) > 1
                self._arrivals += passing
                self._sizes.move_to_end(scope_id, last=not passing or self._arrivals % _KEEP_ONE_IN == 0)
            evicted = []
            while self.bytes > self.budget_bytes and len(self._sizes) > 1:
                scope_id, size = self._sizes.popitem(last=False)
                self.bytes -= size
                evicted.append(scope_id)
            self.evictions += len(evicted)
            return evicted

    def forget(self, scope_ids: Iterable[str]) -> None:
        with self._lock:
            self.bytes -= sum(self._sizes.pop(scope_id, 0) for scope_id in scope_ids)
