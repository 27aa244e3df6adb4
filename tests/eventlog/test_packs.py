import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from memory_storage import MemoryStorage

from mnemolog.eventlog.chain import Draft, Head, link
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.events import Observed
from mnemolog.eventlog.packs import encode_pack, parse_pack_name, read_pack
from mnemolog.eventlog.rows import to_rows, to_table

EVENTS = 9000
BIG = "s150-big"  # fills more than a row group


@pytest.fixture(scope="module")
def rows():
    scopes = (BIG if number % 3 == 0 else f"s{number % 299:03d}" for number in range(EVENTS))
    drafts = [Draft(Observed(f"secret {n}", 0), scope, n, []) for n, scope in enumerate(scopes)]
    return link(drafts, 1, Head(100, b"h" * 32), 0)


@pytest.fixture(scope="module")
def encoded(rows):
    return encode_pack(to_table(rows), manifest=3)


@pytest.fixture
def pack(encoded, files):
    files[f"log/{encoded[0].name}"] = encoded[1]
    return encoded[0]


def by_scope(rows):
    return sorted(rows, key=lambda row: (row.scope, row.seq))


def test_groups_and_footer_tile_a_plain_parquet_file(encoded, rows):
    pack, data = encoded
    spans = [*(group.span for group in pack.groups), pack.footer]
    assert [span.start for span in spans] + [len(data)] == [0] + [span.start + span.length for span in spans]
    file = pq.ParquetFile(pa.BufferReader(data))
    assert file.num_row_groups == len(pack.groups) > 3
    assert to_rows(file.read()) == by_scope(rows)
    assert (pack.events, parse_pack_name(pack.name)) == (EVENTS, (100 + EVENTS, 3))


def test_the_footer_holds_no_content(encoded):
    pack, data = encoded
    assert b"secret" not in data[pack.footer.start :]


@pytest.mark.parametrize("after", [0, 100, 101, 5000, 100 + EVENTS])
@pytest.mark.parametrize("scopes", [None, [], ["s000"], [BIG], ["s298", "s001"], ["absent", "s1505"]])
def test_reading_selects_by_scope_and_position(storage, pack, rows, scopes, after):
    expected = [row for row in rows if row.seq > after and (scopes is None or row.scope in scopes)]
    assert read_pack(storage, "log", pack, scopes, after)["id"].to_pylist() == [
        row.id for row in by_scope(expected)
    ]


def test_scopes_at_the_edges_of_groups_are_whole(storage, pack, rows):
    for scope in {scope for group in pack.groups for scope in (group.first_scope, group.last_scope)}:
        assert to_rows(read_pack(storage, "log", pack, [scope])) == [r for r in rows if r.scope == scope]


def test_one_scope_is_read_without_the_rest(encoded, rows):
    pack, data = encoded
    last, storage = pack.groups[-1], MemoryStorage()
    storage.create(f"log/{pack.name}", bytes(last.span.start) + data[last.span.start :])
    found = to_rows(read_pack(storage, "log", pack, [last.last_scope]))
    assert found == [row for row in rows if row.scope == last.last_scope]
    with pytest.raises(DamagedLogError, match=pack.name):
        read_pack(storage, "log", pack)
