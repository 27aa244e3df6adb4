"""Handing a log's rows to their scopes, in batches of a size that suits each."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import pyarrow as pa

from mnemolog.eventlog.bulk import collector_paused
from mnemolog.eventlog.rows import Row, to_rows, to_table
from mnemolog.projections.batches import Batch
from mnemolog.projections.scope import Scope

_GATHERED_ROWS = 50_000
_ROWS_OF_ONE = 8192  # a large scope is folded in pieces that stay in the cache
_COLUMNS_FROM_ROWS = 512

_Part: TypeAlias = pa.Table | Sequence[Row]


def fold(parts: Iterable[_Part], scope_of: Callable[[str], Scope]) -> list[Scope]:
    """Apply rows to their scopes, and return the scopes that got any."""
    changed: dict[str, Scope] = {}
    with contextlib.ExitStack() as until_done:
        for part in _gathered(_large_scopes_apart(parts)):
            until_done.enter_context(collector_paused(len(part)))
            for scope_id, batch in _by_scope(part):
                changed[scope_id] = scope_of(scope_id)
                changed[scope_id].apply(batch)
    return list(changed.values())


def _large_scopes_apart(parts: Iterable[_Part]) -> Iterator[_Part]:
    """Each table that comes out is of one scope. What is too small for that comes out as rows."""
    for part in parts:
        if isinstance(part, pa.Table):
            for start in range(0, len(part), _ROWS_OF_ONE):
                yield from _split(part.slice(start, _ROWS_OF_ONE))
        else:
            yield part


def _split(table: pa.Table) -> Iterator[_Part]:
    if len(table) >= _COLUMNS_FROM_ROWS:
        import pyarrow.compute as pc

        scopes, counts = table["scope"].value_counts().flatten()
        if len(scopes) == 1:
            yield table
            return
        large = scopes.filter(pc.greater_equal(counts, _COLUMNS_FROM_ROWS))
        yield from (table.filter(pc.equal(table["scope"], scope)) for scope in large)
        table = table.filter(pc.invert(pc.is_in(table["scope"], large))) if len(large) else table
    yield to_rows(table)


def _gathered(parts: Iterable[_Part]) -> Iterator[_Part]:
    """A small scope's rows lie in several files, and each `apply` has a cost of its own."""
    rows: list[Row] = []
    for part in parts:
        if isinstance(part, pa.Table):
            yield from (rows, part)
            rows = []
        else:
            rows += part
            if len(rows) >= (_GATHERED_ROWS if rows and rows[0].scope != rows[-1].scope else _ROWS_OF_ONE):
                yield rows
                rows = []
    yield rows


def _by_scope(part: _Part) -> Iterator[tuple[str, Batch]]:
    if isinstance(part, pa.Table):
        yield part["scope"][0].as_py(), Batch.of_table(part)
        return
    by_scope: defaultdict[str, list[Row]] = defaultdict(list)
    for row in part:
        by_scope[row.scope].append(row)
    for scope_id, rows in by_scope.items():
        yield scope_id, Batch.of_table(to_table(rows)) if len(rows) >= _ROWS_OF_ONE else Batch.of_rows(rows)
