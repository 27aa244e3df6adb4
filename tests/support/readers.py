"""The readers behind `ingest`, without a store."""

import io
import json
from datetime import UTC, datetime

import pyarrow.parquet as pq
import pytest

from mnemolog import InvalidInputError
from mnemolog.ingest import observations, source
from mnemolog.ingest.records import Hints, Reading

NOON = datetime(2025, 3, 25, 12, 5, tzinfo=UTC)


def reading_of(data, name="in", encoding=None, **hints):
    stream = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return Reading(source.Source(name, stream, None, encoding, None), Hints(**hints))


def read(data, name="in", **hints):
    batches = observations.batches(reading_of(data, name, **hints), now=0)
    return [entry.observation.event for batch in batches for entry in batch]


def texts(data, name="in", **hints):
    return [event.text for event in read(data, name, **hints)]


def turns(value, **hints):
    return [(event.speaker, event.text) for event in read(json.dumps(value), **hints)]


def refusal(data, name="in", **hints):
    with pytest.raises(InvalidInputError) as caught:
        read(data, name, **hints)
    return str(caught.value)


def as_parquet(table, **options):
    pq.write_table(table, sink := io.BytesIO(), **options)
    return sink.getvalue()
