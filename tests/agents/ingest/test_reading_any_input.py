"""Input without end, and generated input."""

import contextlib
import csv
import io
import json
import tracemalloc
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from readers import read, reading_of, texts

from mnemolog import InvalidInputError
from mnemolog.eventlog import times
from mnemolog.ingest import fields, formats, json_stream, observations, source
from mnemolog.ingest.records import Hints, Reading


class Endless(io.RawIOBase):
    def __init__(self, start, unit):
        self.pending, self.unit, self.given = start.encode(), unit.encode(), 0

    def readable(self):
        return True

    def readinto(self, buffer):
        size = len(buffer)
        if len(self.pending) < size:
            self.pending += self.unit * (size // len(self.unit) + 1)
        buffer[:], self.pending = self.pending[:size], self.pending[size:]
        self.given += size
        assert self.given < 2 * source.MAX_RECORD_CHARS
        return size


@pytest.mark.parametrize(
    ("name", "start", "unit"),
    [
        ("a.json", "", "["),
        ("a.json", '{"text": ', '{"a":'),
        ("a.json", '[{"text": "', "x"),
        ("a.json", "{", '"a": 1,'),
        ("a.jsonl", '{"text": "a"}\n', "x"),
        ("a.csv", 'n,text\n1,"', "x\n"),
        ("a.csv", "n,text\n", ","),
        ("a.md", "```\n", "\n"),
        ("a.txt", "", "x"),
    ],
)
def test_a_record_without_end_is_refused_at_its_limit(name, start, unit):
    reading = Reading(source.Source(name, io.BufferedReader(Endless(start, unit)), None, None, None), Hints())
    with pytest.raises(InvalidInputError, match=r"limit of|levels deep"):
        list(observations.batches(reading, 0))


@pytest.mark.parametrize(
    ("start", "unit", "end"),
    [
        ("[", '{"text": "%s"},', "]"),
        ('{"messages": [', '"%s",', "]}"),
        ("at,text\n", "01/02/2025,%s\n", "13/02/2025,a"),
    ],
    ids=["a list", "a wrapper", "dates in doubt"],
)
def test_the_reader_holds_a_small_part_of_a_large_file(start, unit, end):
    data = (start + unit % ("x" * 20_000) * 1_000 + end).encode()
    reading = reading_of(data)
    tracemalloc.start()
    try:
        count = sum(1 for _ in fields.of(reading, formats.records(reading)))
        assert tracemalloc.get_traced_memory()[1] < len(data) / 5
    finally:
        tracemalloc.stop()
    assert count >= 1_000


WORDS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\ufeff\0\x1f"), min_size=1)
WORDS = WORDS.map(str.strip).filter(bool)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_table_reads_back(rows, delimiter, quoting, encoding):
    csv.writer(out := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(
        [("Speaker", "Text"), *rows]
    )
    assert [(e.speaker, e.text) for e in read(out.getvalue().encode(encoding), "in.csv")] == rows


@settings(max_examples=60)
@given(st.lists(JSON, max_size=5), st.sampled_from([None, 1]), st.booleans(), st.integers(1, 9))
def test_streamed_json_equals_json_read_whole(items, indent, ascii_only, window):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_WINDOW_CHARS", window)
        reading = reading_of(json.dumps(items, indent=indent, ensure_ascii=ascii_only))
        assert [value for _, value in json_stream.values(reading)] == items


@settings(max_examples=150)
@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2068, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from(
        [
            ("%d/%m/%Y %H:%M:%S", "dmy"),
            ("%m/%d/%y %I:%M:%S %p", "mdy"),
            ("%y-%m-%d %H:%M:%S", "ymd"),
            ("%d.%m.%Y %H:%M:%S", "dmy"),
            ("%A, %B %d, %Y %I:%M:%S %p", None),
            ("%a %b %d %H:%M:%S %Y", None),
            ("%Y%m%d%H%M%S", None),
        ]
    ),
)
def test_a_time_is_read_rightly_or_not_at_all(moment, spelling):
    pattern, order = spelling
    data, micros = json.dumps({"text": "a", "at": moment.strftime(pattern)}), times.to_micros(moment, "at")
    assert read(data, date_order=order)[0].at == micros - moment.microsecond
    with contextlib.suppress(InvalidInputError):
        assert read(data)[0].at == micros - moment.microsecond


PIECES = [
    *'{}[]",:;\n\t #-=`\\0é',
    "text",
    '"text"',
    "at",
    "role",
    '"messages"',
    '"mapping"',
    "---\n",
    "1/2/03",
    "sep=",
]
KEYS = [
    "text",
    "content",
    "messages",
    "mapping",
    "current_node",
    "parent",
    "message",
    "role",
    "at",
    "id",
    "system",
]
KEYS += ["author", "type", "parts", "data", "metadata", "tags", "confidence", "session", "name", "visibility"]
SHAPES = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", "a", "text", "2025-03-25"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
    | st.binary(max_size=30)
    | st.builds(json.dumps, SHAPES, indent=st.sampled_from([None, 1])),
    st.sampled_from([None, None, *formats.FORMATS]),
)
def test_any_input_is_read_or_refused_by_name(data, format):
    try:
        found = texts(data, "odd", format=format)
    except InvalidInputError as error:
        found = [str(error)] if "odd" in str(error) else [""]
    assert all(text.strip() for text in found)
