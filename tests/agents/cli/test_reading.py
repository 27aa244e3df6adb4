"""The readers behind `ingest`, without a store."""

import bz2
import contextlib
import csv
import gzip
import io
import json
import lzma
import tracemalloc
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemolog import InvalidInputError
from mnemolog.cli.reading import dates, fields, formats, json_stream, observations, source
from mnemolog.cli.reading.records import Hints, Reading
from mnemolog.eventlog import times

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


TABLE = 'at,speaker,text,price\n2025-03-25T12:05:00Z,Zoë,"Rope, 8 mm\nand ""tar""",2.5\n,Ida,Oars,\n'
SAME_TABLE = {
    "bom": "\ufeff" + TABLE,
    "utf-16": TABLE.encode("utf-16"),
    "utf-16 without a mark": TABLE.encode("utf-16-be"),
    "crlf": TABLE.replace("\n", "\r\n"),
    "gzip": gzip.compress(TABLE.encode(), mtime=0),
    "bzip2": bz2.compress(TABLE.encode("utf-16")),
    "xz": lzma.compress(TABLE.encode()),
    "titles": "Notes,,,\nExported,today\n\n" + TABLE,
    "blank and short rows": TABLE.replace("\n,Ida,Oars,", "\n\n,,,\n  \n,Ida,Oars"),
    "joined files": TABLE.replace("\n,Ida", "\n\ufeffat,speaker,text,price\n,Ida"),
    "pasted": f"```csv\n{TABLE}```\n",
    "excel": 'sep=;\nDate;Time;Author ;NOTE;Price;\n25.03.2025;12:05;Zoë;"Rope, 8 mm\nand ""tar""";2,50;\n'
    ";;Ida;Oars;;\n",
    "tabs": 'Created At\tFrom\tBody\tprice\n1742904300000\tZoë\t"Rope, 8 mm\nand ""tar"""\t２．５\n'
    "\tIda\tOars\0\t#N/A\n",
    "json": '[{"ts": 1742904300, "user": {"name": "Zoë"}, "content": "Rope, 8 mm\\nand \\"tar\\"",'
    ' "price": 2.5},\n// a comment\n{"Speaker": "Ida", "Text": "Oars", "price": NaN},]',
    "columns": json.dumps(
        {
            "at": {"0": 1742904300000, "1": None},
            "speaker": {"0": "Zoë", "1": "Ida"},
            "text": {"0": 'Rope, 8 mm\nand "tar"', "1": "Oars"},
            "price": {"0": 2.5, "1": None},
        }
    ),
    "parquet": as_parquet(
        pa.table(
            {
                "timestamp": pa.array([1742904300 * 10**9 + 1, None], pa.timestamp("ns")),
                "speaker": pa.array(["Zoë", "Ida"]).dictionary_encode(),
                "text": ['Rope, 8 mm\nand "tar"', "Oars"],
                "price": [Decimal("2.5"), None],
            }
        )
    ),
}


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_a_table_saved_another_way_is_the_same_table(variant):
    found = [(e.at, e.speaker, e.text, e.metadata) for e in read(SAME_TABLE[variant])]
    assert found == [
        (times.to_micros(NOON, "at"), "Zoë", 'Rope, 8 mm\nand "tar"', {"price": 2.5}),
        (0, "Ida", "Oars", None),
    ]


@pytest.mark.parametrize(
    ("data", "words", "hints", "text"),
    [
        (
            "n,text\n1,café\n".encode("cp1252"),
            "line 2: .*'é'.*--encoding cp1252",
            {"encoding": "cp1252"},
            "café",
        ),
        ("n,remark\n1,a\n", "line 1: .*'remark'.*--text-column", {"columns": {"text": "Remark"}}, "a"),
        ("kind,remark\nnote,a\n", "line 1: .*--text-column", {"columns": {"text": "remark"}}, "a"),
        ("Ida,a\n", "line 1: .*--header", {"header": ("speaker", "text")}, "a"),
        (
            "2025-03-01,note,a\n2025-03-02,call,\n",
            "line 1: .*--header",
            {"header": ("at", "kind", "text")},
            "a",
        ),
        (
            "date,time,text\n2025-03-25,09:00-10:00,a\n",
            "line 2: .*period.*--keep time",
            {"keep": {"time"}},
            "a",
        ),
        ("body,content\na,b\n", "line 2: either.*--text-column", {"columns": {"text": "body"}}, "a"),
        ("date,text\n03/04/2025,a\n", "line 2: .*--date-order mdy", {"date_order": "mdy"}, "a"),
        ("date,text\n45741,a\n", "line 2: .*--time-format excel", {"time_format": "excel"}, "a"),
        ("date,text\nsoon,a\n", "line 2: 'soon'.*--keep", {"keep": {"date"}}, "a"),
        ("date,text\nsoon,a\n", "line 2: 'soon'", {"drop": {"date"}}, "a"),
        ("n;text\n1.234;a\n", "line 2: 1.234 under 'n'.*--decimal", {"decimal": ","}, "a"),
        ("confidence,text\n87,a\n", "line 2: .*--keep confidence", {"keep": {"confidence"}}, "a"),
    ],
)
def test_an_ambiguous_table_names_the_flag_that_settles_it(data, words, hints, text):
    with pytest.raises(InvalidInputError, match=words):
        read(data, "in.csv")
    assert texts(data, "in.csv", **hints) == [text]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("n,text\n1,a\n2,b, c\n", "line 3: it has 3 cells under 2"),
        ('n,text\n1,"a\n2,b\n', "line 2: a quote is never closed"),
        ('n,text\n1,"a\nb"\n2,"c" d\n', "line 4: a quote inside"),
        ("text,Text\na,b\n", "line 1: two columns are named"),
        (
            "at,text\n25/03/2025,a\n03/26/2025,b\n",
            "line 3: its date has the month first, but line 2 has the day",
        ),
        (b"PK\x03\x04rest", "save the sheet as CSV"),
        (b"PAR1 and no more", "cannot be read as Parquet"),
        (gzip.compress(TABLE.encode(), mtime=0)[:-12], "cannot read"),
    ],
)
def test_a_broken_table_is_refused_with_its_line(data, words):
    assert words in refusal(data, "in.csv")


def test_a_flag_that_names_no_column_is_refused():
    assert "no column 'sent', which --time-column names" in refusal(TABLE, columns={"at": "sent"})
    assert "no column 'sent'" in refusal('{"text": "a"}', columns={"at": "sent"})


def test_a_single_column_and_a_tsv_need_no_quotes():
    assert texts("text\nRope, tar; oars\n", "in.csv") == ["Rope, tar; oars"]
    assert texts('n\ttext\n1\t"Ready" she said\n', "in.tsv") == ['"Ready" she said']


def test_cells_become_numbers_only_if_nothing_is_lost():
    cells = {"007": "007", "12.0": 12, "-1.5": -1.5, "TRUE": True, "1" * 17: "1" * 17, "1,234.5": 1234.5}
    cells |= {"1.234": 1.234, "1.5E+03": 1500, "12e4": "12e4", "+4712": "+4712", "1.2.3": "1.2.3"}
    table = "text,n\n" + "".join(f'a,"{cell}"\n' for cell in cells)
    assert [event.metadata["n"] for event in read(table, "in.csv")] == list(cells.values())


def test_one_date_shows_the_order_of_all():
    found = read("at,text\n03/04/2025,a\n,b\n04/25/2025,c\n05/06/2025,d\n")
    days = [times.to_datetime(event.at).strftime("%m-%d") for event in found]
    assert days == ["03-04", "01-01", "04-25", "05-06"]


@pytest.mark.parametrize(
    "spelling",
    [
        "2025-03-25 13:05+01:00",
        "2025/03/25 12:05:00",
        "2025-03-25 12:05:00 UTC",
        "2025-3-25T17:35:00.000 +0530",
        "25.3.25, 12:05",
        "25-Mar-25 12:05",
        "March 25th, 2025 at 12:05\u202fPM",
        "12:05 pm on 25 March, 2025",
        "Tue, 25 Mar 2025 08:05:00 EDT",
        "Tue Mar 25 12:05:00 +0000 2025",
        "Tue Mar 25 2025 13:05:00 GMT+0100 (Central European Standard Time)",
        "2025年3月25日 12:05",
        "202503251205",
        "20250325T120500Z",
        "1742904300.000000",
        1742904300,
        1742904300000,
        1742904300000000001,
    ],
)
def test_a_time_in_any_common_spelling(spelling):
    assert read(json.dumps({"text": "a", "at": spelling}))[0].at == times.to_micros(NOON, "at")


def test_flags_give_the_zone_and_the_spelling():
    india = dates.zone_named("Asia/Kolkata")
    assert dates.read("2025-03-25 17:35", Hints(zone=india)) == NOON
    assert dates.read("25 Mar 2025 17:35 IST", Hints(zone=india)) == NOON
    assert dates.read("2025-03-25T12:05Z", Hints(zone=india)) == NOON
    assert dates.read(45741.503472222, Hints(time_format="excel")) == NOON
    assert dates.read("084/2025 12h05", Hints(time_format="%j/%Y %Hh%M")) == NOON
    assert "--timezone" in refusal('{"text": "a", "at": "25 Mar 2025 17:35 IST"}')


@pytest.mark.parametrize(
    "table", ["Time (UTC),text\n2025-03-25 12:05,a\n", "Date,Time (GMT),text\n2025-03-25,12:05,a\n"]
)
def test_a_zone_in_the_header_beats_the_flag(table):
    [event] = read(table, "in.csv", zone=dates.zone_named("Asia/Kolkata"))
    assert times.to_datetime(event.at) == NOON


def test_the_rest_of_a_text_with_an_unquoted_line_break_is_pointed_out():
    list(observations.batches(reading := reading_of("n,text\n1,Rope\nand tar\n", "in.csv"), 0))
    [warning] = reading.warnings.values()
    assert "line 3: it has one cell" in warning


def node(parent, role, *parts):
    content = {"content_type": "multimodal_text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role, "name": None}, "content": content}}


IMAGE = {"type": "image_url", "image_url": {"url": "data:"}}
ASKED, ANSWERED = {"role": "user", "content": "Knot?"}, {"role": "assistant", "content": "Bowline."}
CHATS = {
    "a list": [ASKED, ANSWERED],
    "lists of lists": [[ASKED, ANSWERED]],
    "openai": {
        "model": "m",
        "tools": [{"type": "function"}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Knot?"}, IMAGE]},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            ANSWERED,
        ],
    },
    "anthropic": {
        "messages": [
            ASKED,
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, {"text": "Bowline."}]},
        ]
    },
    "claude.ai": [
        {
            "uuid": "c",
            "summary": "On knots",
            "chat_messages": [
                {"sender": "user", "text": "Knot?", "content": [{"type": "text", "text": "Knot?"}]},
                {"sender": "assistant", "text": "", "content": [{"type": "text", "text": "Bowline."}]},
            ],
        }
    ],
    "sharegpt": {
        "data": [
            {
                "conversations": [
                    {"from": "user", "value": "Knot?"},
                    {"from": "assistant", "value": "Bowline."},
                ]
            }
        ]
    },
    "gemini": {
        "contents": [{"role": one["role"], "parts": [{"text": one["content"]}]} for one in (ASKED, ANSWERED)]
    },
    "a log": [{"type": "event", "message": ASKED}, {"type": "event", "message": ANSWERED}],
    "chatgpt": [
        {
            "current_node": "d",
            "mapping": {
                "d": node("b", "assistant", "Bowline."),
                "root": {"parent": None, "message": None},
                "a": node("root", "system", ""),
                "b": node("a", "user", {"content_type": "image_asset_pointer"}, "Knot?"),
                "c": node("b", "assistant", "A regenerated answer."),
            },
        }
    ],
}


@pytest.mark.parametrize("maker", CHATS)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_chat_from_any_maker(maker, indent):
    found = read(json.dumps(CHATS[maker], indent=indent))
    assert [(event.speaker, event.text) for event in found] == [("user", "Knot?"), ("assistant", "Bowline.")]


def test_a_chat_in_parquet():
    assert texts(as_parquet(pa.Table.from_pylist([{"messages": [ASKED, ANSWERED]}]))) == ["Knot?", "Bowline."]


def test_messages_inherit_from_keys_that_come_after_them():
    chat = {
        "messages": [ASKED],
        "system": "Be brief.",
        "id": 9,
        "title": "Knots",
        "create_time": 1742904300.0,
    }
    found = read(json.dumps(chat, indent=1))
    assert [event.text for event in found] == ["Be brief.", "Knot?"]
    assert (found[1].session, found[1].metadata) == ("9", {"title": "Knots"})
    assert times.to_datetime(found[1].at) == NOON
    assert turns(chat, skip_speakers={"system"}) == [("user", "Knot?")]


def test_chats_without_ids_are_separate_sessions():
    found = read(json.dumps([{"messages": [ASKED, ANSWERED]}] * 2), "logs/boat.json")
    assert [event.session for event in found] == ["boat#1", "boat#1", "boat#2", "boat#2"]


def test_a_record_keeps_its_own_lists_and_flags_reach_into_it():
    [event] = read(json.dumps({"text": "a", "items": [{"n": 1}]}, indent=1))
    assert event.metadata == {"items": [{"n": 1}]}
    assert turns(
        {"post": {"words": "a", "by": "Ida"}}, columns={"text": "post.words", "speaker": "post.by"}
    ) == [("Ida", "a")]


def test_a_list_of_texts_is_several_records_unless_it_is_a_messages_parts():
    assert turns({"text": ["a", "b"]}) == turns({"notes": ["a", "b"]}) == [(None, "a"), (None, "b")]
    assert turns({"role": "user", "content": ["a", "b"]}) == [("user", "a\nb")]


@pytest.mark.parametrize("indent", [None, 1])
def test_lists_of_cells_go_under_their_column_names(indent):
    table = {"columns": ["speaker", "text"], "index": [0, 1], "data": [["Ida", "Rope"], ["Jo", "Tar"]]}
    found = read(json.dumps(table, indent=indent))
    assert [(event.speaker, event.text) for event in found] == [("Ida", "Rope"), ("Jo", "Tar")]
    assert texts(json.dumps({**table, "text": "Stores"}, indent=indent)) == ["Stores"]
    table["data"].append(["Oars"])
    assert "row 3: it is not a list of 2 cells" in refusal(json.dumps(table, indent=indent))


@pytest.mark.parametrize("indent", [None, 1])
def test_words_beside_the_records_are_reported_as_left_out(indent):
    value = {"messages": [ASKED], "body": "Rope", "todos": [{"text": "Tar"}], "model": "m", "summary": ""}
    value["system"] = [{"text": "Be brief."}]
    [batch] = observations.batches(reading := reading_of(json.dumps(value, indent=indent)), 0)
    assert [entry.observation.event.text for entry in batch] == ["Be brief.", "Knot?"]
    assert reading.left_out == {"'body' key": 1, "'todos' key": 1}


def test_an_object_with_no_name_in_it_is_kept_as_metadata():
    record = {"body": "a", "user": {"login": "ida", "id": 5}, "source": {"page": 3}}
    [event] = read(json.dumps({**record, "timestamp_ms": 1742904300000}))
    assert (event.speaker, event.source, event.metadata) == ("ida", None, {"source": {"page": 3}})
    assert times.to_datetime(event.at) == NOON


def test_two_lists_of_records_need_a_choice():
    both = json.dumps({"inbox": [{"text": "a"}], "sent": [{"text": "b"}]})
    assert "either 'inbox' or 'sent'" in refusal(both)
    assert texts(both, records_key="sent") == ["b"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (
            '[\n{"text": "a"},\n{"text": "b"\n "n": 1}]',
            "line 4: it is not valid JSON (Expecting ',' delimiter at column 2",
        ),
        ('[\n{"text": "a"},\n', "cut short"),
        ('[{"text": "a"}, {"n": 1}]', "line 1, item 2: text is missing"),
        (
            '{"messages": [\n{"text": "a"},\n{"text": "b", "at": "x"}]}',
            "line 3, message 2: 'x' is not a date",
        ),
        ('[{"current_node": "a", "mapping": {"a": {"parent": "a"}}}]', "not linked up"),
    ],
)
def test_broken_json_is_refused_with_its_place(data, words):
    assert words in refusal(data)


WRAPPED = "The harbour master wrote to say that the\nmooring fees go up in spring, as they do in\nOslo."


def test_text_is_cut_at_lines_that_no_editor_wrapped():
    data = f"Buy rope\nbuy tar\n\n{WRAPPED}\nNote, the gate is shut\n"
    assert texts(data) == ["Buy rope", "buy tar", WRAPPED, "Note, the gate is shut"]
    assert texts("Note, the gate is shut\nAnd, so is the door\n")[0] == "Note, the gate is shut"
    assert [len(texts(data, split=split)) for split in ("line", "paragraph", "file")] == [6, 2, 1]


PAGE = """---
author: Ida
date: 2025-03-25 12:05
places: [quay, "shed"]
---
Boat
====
Tarred the hull
and the oars.

## To buy
- rope
  - 8 mm
- tar

```sh
# not a heading

ls
```
## Someday
# 2025-04-01
Launched.
"""


def test_markdown_is_cut_into_blocks_under_their_headings():
    found = read(PAGE, "boat.md")
    assert [event.text for event in found] == [
        "Boat\nTarred the hull\nand the oars.",
        "To buy\nrope\n  - 8 mm",
        "To buy\ntar",
        "To buy\n```sh\n# not a heading\n\nls\n```",
        "Someday",
        "Launched.",
    ]
    assert (found[1].speaker, found[1].metadata) == (
        "Ida",
        {"heading": "Boat > To buy", "places": ["quay", "shed"]},
    )
    assert [times.to_datetime(found[index].at).day for index in (0, -1)] == [25, 1]
    assert len(texts(PAGE, "boat.md", split="section")) == 4
    assert texts("Above a rule\n\n---\nBelow\n", "a.md") == ["Above a rule", "Below"]


def test_a_heading_keeps_its_version_and_its_sharp():
    found = read("## 1.2.10\na\n## In C#\nb\n## Closed ##\nc\n## 25.03.25\nd\n", "a.md")
    assert [event.text for event in found] == ["1.2.10\na", "In C#\nb", "Closed\nc", "d"]
    assert [times.to_datetime(event.at).year for event in found] == [1970, 1970, 1970, 2025]


def test_a_table_within_prose_does_not_make_it_a_csv():
    table = "| Who | Note |\n|---|---|\n| Ida | rain |"
    assert texts(f"# Trip\nWe left.\n\n{table}\n\nHome.\n") == [
        "Trip\nWe left.",
        f"Trip\n{table}",
        "Trip\nHome.",
    ]


def test_an_answer_is_not_taken_for_the_humans_words():
    found = read("Human: Knot?\nAI: Bowline.\n")
    assert [(event.speaker, event.text) for event in found] == [("Human", "Knot?"), ("AI", "Bowline.")]


def test_transcripts_in_plain_text():
    found = read("25/03/2025, 12:05 - Ida Berg: Ready?\nPS: bring oars\n26/03/2025, 09:00 - Jo: Yes\n")
    assert [(event.speaker, event.text) for event in found] == [
        ("Ida Berg", "Ready?\nPS: bring oars"),
        ("Jo", "Yes"),
    ]
    assert times.to_datetime(found[0].at) == NOON
    assert texts("User: Knot?\n\nAssistant: Bowline.\nNote: it slips\n") == [
        "Knot?",
        "Bowline.\nNote: it slips",
    ]
    assert [event.speaker for event in read("Ida: Ready?\nJo: Yes\n", format="chat")] == ["Ida", "Jo"]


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
    st.sampled_from([None, None, *formats.READERS]),
)
def test_any_input_is_read_or_refused_by_name(data, format):
    try:
        found = texts(data, "odd", format=format)
    except InvalidInputError as error:
        found = [str(error)] if "odd" in str(error) else [""]
    assert all(text.strip() for text in found)
