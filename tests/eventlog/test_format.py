"""docs/reference/log-format.md is enough to read and check a store, without the package."""

import json
import re
import shutil
from hashlib import blake2b, sha256
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mnemolog import Memory, UnlearnTarget
from mnemolog.eventlog.rows import SCHEMA

PAGE = (Path(__file__).parents[2] / "docs/reference/log-format.md").read_text()


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A store with packs, segments and erased events; its visible episodes; its report."""
    path = tmp_path_factory.mktemp("format") / "memory"
    with Memory.open(path, encoder="lexical", scope="ana", partitions=2) as db:
        first = db.observe("größer 記憶\0", speaker="Ana", idempotency_key="once")
        kept = {first: "größer 記憶\0", db.observe("derived", derived_from=[first]): "derived"}
        db.learn("Ana", "likes", "tea", source_episodes=list(kept))
        db.purge(db.unlearn(UnlearnTarget.episode(db.observe("erased")), "asked").audit_id)
        kept[db.scope("tom").observe("in a segment")] = "in a segment"
        db.flush()
        return path, kept, db.verify()


def document(path):
    fields = json.loads(path.read_bytes())
    checksum = fields.pop("sha256")
    assert sha256(json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()).hexdigest() == checksum
    return fields, checksum


def events_of(folder):
    manifests = sorted(folder.glob("manifests/*.json"))
    manifest = document(manifests[-1])[0] if manifests else {"floor": 0, "packs": []}
    paths = [folder / pack["name"] for pack in manifest["packs"]]
    paths += [path for path in folder.glob("?" * 12 + ".parquet") if int(path.stem) > manifest["floor"]]
    events = []
    for table in map(pq.read_table, paths):
        events += (
            table.drop("tx_time").append_column("tx_time", table["tx_time"].cast(pa.int64())).to_pylist()
        )
    return sorted(events, key=lambda event: event["seq"])


def integers(*values):
    return b"".join(value.to_bytes(8, "little", signed=True) for value in values)


def hash_of_content(event):
    parts = [event["text"], event["payload"], event["blob"]]
    parts = [part.encode() if isinstance(part, str) else part for part in parts]
    lengths = integers(*(-1 if part is None else len(part) for part in parts))
    return sha256(event["salt"] + lengths + b"".join(part or b"" for part in parts)).digest()


def hash_of_link(previous, event):
    strings = [event["kind"].encode(), event["scope"].encode(), event["key_hash"] or b""]
    numbers = integers(*(event[name] for name in ("id", "seq", "version", "tx_time", "control_seq")))
    lengths = integers(*map(len, strings), len(event["sources"]))
    rest = b"".join(strings) + integers(*event["sources"]) + event["content_hash"]
    return sha256(previous + numbers + lengths + rest).digest()


def test_the_documented_hashes_are_the_stored_ones(made):
    path, _, report = made
    header, checksum = document(path / "log/store.json")
    heads, count = b"", 0
    for number, name in enumerate(["control", *(f"p{n + 1:04d}" for n in range(header["partitions"]))]):
        head = sha256(f"{checksum}/{name}".encode()).digest()
        for seq, event in enumerate(events_of(path / "log" / name), 1):
            head, count = hash_of_link(head, event), count + 1
            assert (event["id"], event["chain_hash"]) == (seq * 10_000 + number, head)
            assert event["salt"] is None or hash_of_content(event) == event["content_hash"]
        heads += head
    assert report.erased_events > 0
    assert (sha256(heads).hexdigest(), count) == (report.head_hash, report.events)


def test_the_documented_scope_id_and_key_hash(made):
    path, kept, _ = made
    header, _ = document(path / "log/store.json")
    key = bytes.fromhex(header["key"])
    slot = int.from_bytes(sha256(b"ana").digest()[:2], "little")
    partition = slot % header["partitions"] + 1
    scope = (
        f"{partition:04d}-{slot:04x}" + blake2b(b"ana", key=key, digest_size=10, person=b"scope").hexdigest()
    )
    key_hash = blake2b(f"{scope[5:]}/observed/once".encode(), key=key, digest_size=16, person=b"key").digest()
    (event,) = [e for e in events_of(path / f"log/p{partition:04d}") if e["id"] == next(iter(kept))]
    assert (event["scope"], event["key_hash"]) == (scope, key_hash)


def test_the_documented_file_checksums(made):
    segments = list(made[0].glob("log/*/" + "?" * 12 + ".parquet"))
    for path in segments:
        digest = pq.read_metadata(path).metadata[b"mnemolog.checksum"].removeprefix(b"sha256:")
        assert sha256(path.read_bytes().replace(digest, b"0" * 64)).hexdigest().encode() == digest
    folder = made[0] / "log/control"
    (pack,) = document(max(folder.glob("manifests/*.json")))[0]["packs"]
    data = (folder / pack["name"]).read_bytes()
    for span in [*(group["span"] for group in pack["groups"]), pack["footer"]]:
        assert sha256(data[span["start"] :][: span["length"]]).hexdigest() == span["sha256"]
    assert segments


def test_the_documented_query_reads_each_episode_once(made, tmp_path, monkeypatch):
    path, kept, _ = made
    shutil.copytree(path, tmp_path / "memory")
    pack = next(tmp_path.glob("memory/log/p*/*.m*.parquet"))
    shutil.copy(pack, pack.with_name("as-during-a-compaction.parquet"))
    monkeypatch.chdir(tmp_path)
    (query,) = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    with duckdb.connect(config=offline) as connection:
        assert [row[:2] for row in connection.sql(query).fetchall()] == sorted(kept.items())


def test_the_page_lists_the_columns_in_order():
    table = PAGE.partition("## Schema")[2].partition("\n## ")[0]
    assert re.findall(r"^\| `(\w+)`", table, re.MULTILINE) == SCHEMA.names
