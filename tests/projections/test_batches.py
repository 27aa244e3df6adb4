"""A large scope is folded from Arrow's columns and a small one from rows. Both must give one state."""

import json
import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

from mnemolog import Memory, UnlearnTarget
from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Draft, Head, link
from mnemolog.eventlog.errors import SchemaMismatchError
from mnemolog.eventlog.rows import to_table
from mnemolog.projections import folding
from mnemolog.projections.batches import Observations

START = datetime(2030, 1, 1, tzinfo=UTC)


def turn(rng, earlier):
    optional = {
        "speaker": rng.choice(["Ana", "Bo"]),
        "session": rng.choice(["one", '"at":7,']),
        "at": rng.choice([START, datetime(1901, 2, 3, tzinfo=timezone(timedelta(hours=2)))]),
        "metadata": {"at": rng.randrange(2), "line": "a\nb"},
        "importance": 0.9,
        "tags": ["red"],
        "confidence": 0.5,
        "idempotency_key": str(rng.random()),
        "derived_from": earlier[-1:],
        "source": "secret",
    }
    text = rng.choice(["I live in Oslo.", "I think that Tom likes jazz.", "Café ☕", "My sister is Eva."])
    return {"text": text, **{name: value for name, value in optional.items() if rng.random() < 0.2}}


def test_columns_give_the_state_that_rows_give(tmp_path, monkeypatch):
    rng, now = random.Random(0), [START]
    with Memory.open(tmp_path, encoder="lexical", partitions=1, clock=lambda: now[0]) as db:
        for name, count in [("a", 30), ("b", 2), ("c", 20)] * 3:
            now[0] += timedelta(minutes=rng.randint(-9, 9))  # a clock that steps back moves episodes' times
            earlier = db.scope(name).observe_many([turn(rng, []) for _ in range(count)])
            db.scope(name).observe_many([turn(rng, earlier) for _ in range(count)])
        db.purge(db.scope("a").unlearn(UnlearnTarget.source("secret"), "asked").audit_id)
        by_rows, tables, of_table = db.replay(), [], Observations.of_table
        monkeypatch.setattr(Observations, "of_table", lambda one: (tables.append(one), of_table(one))[1])
        monkeypatch.setattr(folding, "_COLUMNS_FROM_ROWS", 50)
        monkeypatch.setattr(folding, "_ROWS_OF_ONE", 170)
        assert db.replay().digests == by_rows.digests
        assert sum(map(len, tables)) > 200
        tables.clear()
        assert {name: db.scope(name).state_digest() for name in by_rows.digests} == by_rows.digests
        assert tables


def rows_with(*payloads):
    rows = link([Draft(events.Observed("Hello", 0), "0001-a", 5)] * len(payloads), 1, Head(0, b""), 0)
    return [row._replace(payload=json.dumps(one)) for row, one in zip(rows, payloads, strict=True)]


def test_another_writer_may_order_and_space_the_fields_otherwise():
    found = Observations.of_table(to_table(rows_with({"at": 1}, {"speaker": "Ana", "at": 2})))
    assert (found.starts, found.each(lambda event: event.speaker)) == ([1, 2], [None, "Ana"])


def test_a_later_version_is_refused_though_its_payload_is_like_the_others():
    first, second = (row._replace(payload='{"at":1}') for row in rows_with({}, {}))
    with pytest.raises(SchemaMismatchError, match="version 99"):
        Observations.of_table(to_table([first, second._replace(version=99)]))
