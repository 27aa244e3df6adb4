"""An older version of an event is upgraded when it is read, and a newer one is refused."""

import json
import shutil
from pathlib import Path

import pytest

from mnemolog import SchemaMismatchError
from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Draft, Head, link
from mnemolog.eventlog.store import HEADER
from mnemolog.projections.packing import pack, unpack

FIELDS = {
    "target_kind": "scope",
    "scopes": [],
    "events": [],
    "counts": {},
    "reason": "asked",
    "expires_at": 5,
}


def row(version, **fields):
    (made,) = link([Draft(events.Unlearned(**FIELDS, clock="wall"), "", 0)], 0, Head(0, b""), 0)
    return made._replace(version=version, payload=json.dumps({**FIELDS, **fields}))


def test_an_older_version_is_upgraded_and_a_snapshot_keeps_the_result():
    event = events.to_event(row(1))
    assert [event] == unpack(pack(event)) == [events.Unlearned(**FIELDS, clock="unknown")]
    assert events.to_event(row(2, clock="wall")).clock == "wall"


def test_a_newer_version_or_field_is_refused():
    with pytest.raises(SchemaMismatchError, match="version 3"):
        events.to_event(row(3, clock="wall"))
    with pytest.raises(SchemaMismatchError, match="'hold'"):
        events.to_event(row(2, clock="wall", hold=True))


def test_a_format_1_store_takes_writes_and_its_copies_have_format_2(open_local, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1", tmp_path / "store")
    db = open_local(scope="ana", encoder=None, tombstone_retention=60)
    db.observe("A new note.")
    db.flush()
    db.export_jsonl(tmp_path / "export.jsonl")
    open_local("imported", encoder=None).import_jsonl(tmp_path / "export.jsonl")
    db.repartition(tmp_path / "wider", 3)  # which rewrites the unlearns
    assert db.verify().ok
    for name in "imported", "wider":
        copy = open_local(name, scope="ana", encoder=None)
        assert (copy.verify().problems, copy.stats().episodes) == ([], 10)
        assert {a.event.clock for a in copy._client.connection.control().audits.values()} == {"unknown"}
    formats = [
        json.loads((tmp_path / name / HEADER).read_text())["format"]
        for name in ("store", "imported", "wider")
    ]
    assert formats == [1, 2, 2]
