"""Tables, and the times in them."""

import bz2
import gzip
import json
import lzma
from decimal import Decimal

import pyarrow as pa
import pytest
from readers import NOON, as_parquet, read, reading_of, refusal, texts

from mnemolog import InvalidInputError
from mnemolog.eventlog import times
from mnemolog.ingest import dates, observations
from mnemolog.ingest.records import Hints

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
