import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from raw_logs import next_rows, open_log

from mnemolog.eventlog.chain import Draft, Head, link
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.events import Encoded, Observed, Superseded
from mnemolog.eventlog.rows import SCHEMA
from mnemolog.eventlog.segments import decode_segment, encode_segment, segment_name, segment_seq

START = Head(41, b"h" * 32)


@pytest.mark.parametrize("repeats", [1, 20], ids=["plain", "compressed"])
def test_rows_come_back_as_written(repeats):
    drafts = [
        Draft(Observed("記憶\0<|endoftext|>", -5, metadata={"k": [1]}), "a", -1, [], b"k" * 16),
        Draft(Observed("sha256:" + "0" * 64, 0), "b", 2**55, []),
        Draft(Encoded("e", 2, b"\0\xff"), "a", 0, [420001]),
        Draft(Superseded(), "", 0, [420001, 430001]),
    ]
    rows = link(drafts * repeats, 1, START, 7)
    assert decode_segment(encode_segment(rows), "name", START) == rows


def test_a_segment_must_follow_the_head():
    data = encode_segment(link([Draft(Observed("x", 0), "a", 0)], 1, START, 0))
    with pytest.raises(DamagedLogError, match=r"the-file.*hash chain"):
        decode_segment(data, "the-file", Head(START.seq, b"x" * 32))


def test_the_footer_repeats_no_content(storage):
    data = encode_segment(next_rows(open_log(storage), "a secret"))
    assert data.count(b"a secret") == 1
    assert pq.read_schema(pa.BufferReader(data)).equals(SCHEMA)


def test_names_sort_as_their_numbers_do():
    numbers = [1, 9, 10, 10**11]
    assert [segment_seq(name) for name in sorted(map(segment_name, numbers))] == numbers


@pytest.mark.parametrize("name", ["manifests", ".tmp-00", "1.parquet", "000000000001.parquet.bak"])
def test_other_files_are_not_segments(name):
    assert segment_seq(name) is None
