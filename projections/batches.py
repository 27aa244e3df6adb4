"""Some of one scope's rows, decoded for the fold. Episodes are most of a log, so they come as columns."""

from collections.abc import Callable, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple, Self, TypeVar, cast

import numpy as np
import pyarrow as pa

from mnemolog.eventlog import events
from mnemolog.eventlog.rows import Row, to_rows

T = TypeVar("T")

_ENVELOPE_FIELDS = ("id", "kind", "version", "key_hash", "sources")
_ENVELOPE_GETTERS = [attrgetter(name) for name in _ENVELOPE_FIELDS]
_TIME = r'^\{"at":(?P<at>-?\d{1,18})[,}]'
_TIME_CHARACTERS = '{"at:-0123456789'  # trimming these is much quicker than capturing what follows


class Envelopes(NamedTuple):
    ids: Sequence[int]
    kinds: Sequence[str]
    versions: Sequence[int]
    key_hashes: Sequence[bytes | None]
    sources: Sequence[Sequence[int]]

    @classmethod
    def of_rows(cls, rows: Sequence[Row]) -> Self:
        return cls(*[list(map(field_of, rows)) for field_of in _ENVELOPE_GETTERS])

    @classmethod
    def of_table(cls, table: pa.Table) -> Self:
        return cls(*(table[name].to_pylist() for name in _ENVELOPE_FIELDS))


class Observations(NamedTuple):
    """Episodes in log order. Those that differ only in their text and time may share one event."""

    ids: list[int]
    tx_times: list[int]
    starts: list[int]
    texts: list[str]
    cited: list[int]  # all their sources
    chars: int  # of their texts and payloads
    shared: list[events.Observed]  # for every field but `text` and `at`
    places: list[int] | None = None  # each episode's among `shared`, unless each has its own

    def each(self, function: Callable[[events.Observed], T]) -> list[T]:
        """The function's result for each episode. It must read neither the text nor the time."""
        results = list(map(function, self.shared))
        return results if self.places is None else list(map(results.__getitem__, self.places))

    @classmethod
    def of_rows(cls, rows: Sequence[Row]) -> Self:
        observed = _observed(rows)
        return cls(
            [row.id for row in rows],
            [row.tx_time for row in rows],
            [event.at for event in observed],
            [event.text for event in observed],
            list(chain.from_iterable([row.sources for row in rows])),
            sum([row.content_size for row in rows]),
            observed,
        )

    @classmethod
    def of_table(cls, table: pa.Table) -> Self:
        """A conversation's turns repeat their session, speaker and source, so few payloads are parsed."""
        import pyarrow.compute as pc

        starts = pc.extract_regex(payloads := table["payload"].combine_chunks(), _TIME)
        if starts.null_count:  # the format leaves the order of the fields to the writer
            return cls.of_rows(to_rows(table))
        rests = pc.ascii_ltrim(payloads, _TIME_CHARACTERS).dictionary_encode().indices.to_numpy()
        alike = table["version"].to_numpy().astype(np.int64) << 32 | rests
        _, firsts, places = np.unique(alike, return_index=True, return_inverse=True)
        return cls(
            table["id"].to_pylist(),
            table["tx_time"].cast(pa.int64()).to_pylist(),
            starts.field("at").cast(pa.int64()).to_pylist(),
            table["text"].to_pylist(),
            pc.list_flatten(table["sources"]).to_pylist(),
            sum(pc.sum(pc.utf8_length(table[name])).as_py() for name in ("text", "payload")),
            _observed(to_rows(table.take(firsts))),
            places.tolist(),
        )


class Batch(NamedTuple):
    envelopes: Envelopes
    last_hash: bytes
    observations: Observations | None
    others: Sequence[Row]  # with the episodes whose content is erased

    @classmethod
    def of_rows(cls, rows: Sequence[Row]) -> Self:
        episodes: list[Row] = []
        others: list[Row] = []
        for row in rows:
            (episodes if row.kind == events.Observed.kind and row.payload is not None else others).append(row)
        observations = Observations.of_rows(episodes) if episodes else None
        return cls(Envelopes.of_rows(rows), rows[-1].chain_hash, observations, others)

    @classmethod
    def of_table(cls, table: pa.Table) -> Self:
        """As `of_rows`. It is the quicker way for hundreds of rows that are in a table already."""
        import pyarrow.compute as pc

        is_episode = pc.and_(pc.equal(table["kind"], events.Observed.kind), table["payload"].is_valid())
        episodes, others = table.filter(is_episode), to_rows(table.filter(pc.invert(is_episode)))
        observations = Observations.of_table(episodes) if len(episodes) else None
        return cls(Envelopes.of_table(table), table["chain_hash"][-1].as_py(), observations, others)


def _observed(rows: Sequence[Row]) -> list[events.Observed]:
    return cast(list[events.Observed], list(map(events.to_event, rows)))
