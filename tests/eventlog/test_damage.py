"""Whatever happens to a file, reading the log says so and names it."""

import re
from hashlib import sha256

import pytest
from raw_logs import FOLDER, compact, open_log, stored_texts, write

from mnemolog.eventlog import compaction, documents
from mnemolog.eventlog.chain import content_hash
from mnemolog.eventlog.errors import DamagedLogError, SchemaMismatchError
from mnemolog.eventlog.manifests import manifest_path
from mnemolog.eventlog.rows import CONTENT_COLUMNS
from mnemolog.eventlog.segments import encode_segment, segment_name
from mnemolog.eventlog.store import HEADER, Store
from mnemolog.operations.proof.verify import verify

KINDS = ["header", "manifest", "pack", "segment"]


@pytest.fixture
def log(storage):
    log = open_log(storage)
    for text in ("one", "two"):
        write(log, text)
        compact(log)
    write(log, "three", "four", "five")
    write(log, "six")
    assert verify(Store(storage)).ok
    return log


@pytest.fixture
def names(log):
    return {
        "header": HEADER,
        "manifest": manifest_path(FOLDER, log.manifest.number),
        "pack": f"{FOLDER}/{log.manifest.packs[0].name}",
        "segment": f"{FOLDER}/{segment_name(3)}",
        "last segment": f"{FOLDER}/{segment_name(6)}",
    }


def complaint(storage):
    # A header whose version has gone up can't be told from a newer release's.
    with pytest.raises((DamagedLogError, SchemaMismatchError)) as caught:
        stored_texts(storage)
    assert isinstance(caught.value, DamagedLogError) or HEADER in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("kind", KINDS)
def test_any_flipped_byte(storage, files, names, kind):
    name, data = names[kind], files[names[kind]]
    if kind == "pack":
        for segment in ("segment", "last segment"):
            del files[names[segment]]  # they only slow each reading
    for offset, byte in enumerate(data):
        files[name] = data[:offset] + bytes([byte ^ 1 << offset % 8]) + data[offset + 1 :]
        assert name in complaint(storage), offset


@pytest.mark.parametrize("kind", [*KINDS, "last segment"])
def test_a_file_cut_short_or_made_longer(storage, files, names, kind):
    name, data = names[kind], files[names[kind]]
    for changed in (b"", data[:1], data[: len(data) // 2], data[:-8], data[:-1], data + b"\n", data + data):
        files[name] = changed
        assert name in complaint(storage)


@pytest.mark.parametrize("kind", KINDS)
def test_a_missing_file(storage, files, names, kind):
    del files[names[kind]]
    assert names[kind] in complaint(storage)


def test_swapped_segments(storage, files, names):
    one, two = names["segment"], names["last segment"]
    files[one], files[two] = files[two], files[one]
    assert one in complaint(storage)


def test_a_segment_from_another_log(storage, files):
    store = Store(storage, "create", 2)
    write(store.log(1), "text")
    files[name := f"log/p0002/{segment_name(1)}"] = files[f"{FOLDER}/{segment_name(1)}"]
    (problem,) = verify(store).problems
    assert name in problem


def test_a_resealed_header_no_longer_starts_the_chain(storage, files, log):
    files[HEADER] = documents.dump(documents.load(files[HEADER], HEADER) | {"key": "0" * 64})
    assert "event 1 breaks the hash chain" in complaint(storage)


@pytest.mark.parametrize("change", [{"packs": []}, {"packs": [{}]}, {"floor": 1}, {"floor_hash": None}])
def test_a_resealed_manifest(storage, files, names, change):
    name = names["manifest"]
    files[name] = documents.dump(documents.load(files[name], name) | change)
    assert name in complaint(storage)


def with_text(row, text):
    return row._replace(text=text, content_hash=content_hash(row.salt, text, row.payload, row.blob))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda a, b, c: [a, b._replace(text="other"), c], "event 4 does not have the content"),
        (lambda a, b, c: [a, with_text(b, "other"), c], "event 4 breaks the hash chain"),
        (lambda a, b, c: [a, b._replace(tx_time=1), c], "event 4 breaks the hash chain"),
        (lambda a, b, c: [a, b._replace(salt=None), c], "event 4 has content without its salt"),
        (lambda a, b, c: [a, b._replace(**dict.fromkeys(CONTENT_COLUMNS)), c], "40001 has lost its content"),
        (lambda a, b, c: [a, b._replace(scope=None), c], segment_name(3)),
        (lambda a, b, c: [a, c], segment_name(3)),
        (lambda a, b, c: [a, c, b], segment_name(3)),
        (lambda a, b, c: [a, b, c._replace(seq=2)], segment_name(3)),
        (lambda a, b, c: [a, b], segment_name(5)),
    ],
)
def test_a_resealed_segment(storage, files, log, names, change, expected):
    files[names["segment"]] = encode_segment(change(*log.tail[0].rows))
    (problem,) = verify(Store(storage)).problems
    assert expected in problem


def test_a_sealed_file_that_is_not_parquet(storage, files, names):
    blank = b"sha256:" + b"0" * 64
    files[names["segment"]] = re.sub(b"0{64}", sha256(blank).hexdigest().encode(), blank)
    assert names["segment"] in complaint(storage)


def test_content_erased_from_a_pack_without_a_purge(storage, log):
    compaction.erase(log, [10001])
    (problem,) = verify(Store(storage)).problems
    assert "10001 has lost its content, though no purge covers it" in problem


def test_a_lost_last_segment_shows_only_in_the_head_hash(storage, files, names):
    before = verify(Store(storage))
    del files[names["last segment"]]
    after = verify(Store(storage))
    assert after.ok
    assert after.head_hash != before.head_hash
