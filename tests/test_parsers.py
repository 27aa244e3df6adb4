"""No text makes a parser raise anything but one of the project's errors."""

import contextlib
import csv
import io
import json
import os
import zipfile

import pytest
from documents import pdf, with_shared_texts, workbook, zipped
from exports import EXPORTS
from hypothesis import given, settings
from hypothesis import strategies as st
from parsers import FRAGMENTS, PARSERS, ingest_bytes, run

from mnemolog import Memory, MnemologError
from mnemolog.ingest.columns import KEYWORDS
from mnemolog.operations.history import jsonl
from mnemolog.projections.search import filters

FUZZ = settings(
    max_examples=int(os.environ.get("MNEMOLOG_FUZZ_EXAMPLES", "20")), derandomize=True, deadline=None
)
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=12).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from([2**64, -1, 10**400]) | st.floats() | TEXTS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["a", "$or", "and", "not", "in", "gt", "exists"]), inner, max_size=3
        )
    ),
    max_leaves=5,
)


@pytest.mark.parametrize("name", PARSERS)
@FUZZ
@given(text=TEXTS)
def test_a_text_is_parsed_or_refused(name, text):
    run(name, text)


@pytest.mark.parametrize("name", PARSERS)
def test_deep_nesting_and_long_numbers_are_parsed_or_refused(name):
    for unit in ["[", '{"a":', "9"]:
        run(name, unit * 4400)


@FUZZ
@given(value=VALUES)
def test_a_filter_is_parsed_or_refused(value):
    with contextlib.suppress(MnemologError):
        filters.parse(value)


@FUZZ
@given(record=st.dictionaries(st.sampled_from([*KEYWORDS, "other"]), st.just("") | VALUES, max_size=2))
def test_a_record_with_any_values_is_ingested_or_refused(record):
    record = {"text": "a", **record}
    csv.writer(table := io.StringIO()).writerows([record, record.values()])
    run("ingest csv", table.getvalue())
    run("ingest jsonl", json.dumps(record))


@pytest.fixture(scope="module", params=["zip", "xlsx", "sheet", "texts", "pdf"])
def binary(request):
    """A file's bytes, and what wraps them once they are damaged."""
    if request.param == "zip":
        return zipped({"a/b.md": "# Boat\nTar", "c.zip": zipped({"d.txt": "Rope"})}), bytes
    if request.param == "pdf":
        pytest.importorskip("pypdf")
        return pdf([["Tar.", "Rope."]]), bytes
    pytest.importorskip("openpyxl")
    book = with_shared_texts(workbook({"S": [["text", "n"], ["Tar", 1.5]]}))
    if request.param == "xlsx":
        return book, bytes
    archive = zipfile.ZipFile(io.BytesIO(book))
    sheet = "xl/worksheets/sheet1.xml" if request.param == "sheet" else "xl/sharedStrings.xml"
    members = {name: archive.read(name) for name in archive.namelist()}
    return members[sheet], lambda data: zipped({**members, sheet: bytes(data)})


@FUZZ
@given(changes=st.lists(st.tuples(st.integers(0, 1 << 16), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_binary_file_is_read_or_refused(binary, changes):
    data, wrap = bytearray(binary[0]), binary[1]
    for at, byte in changes:
        data[at % len(data)] = byte
    with contextlib.suppress(MnemologError):
        ingest_bytes(wrap(data))


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    with Memory.open(folder / "store", runtime="local", encoder="lexical") as db:
        db.observe("Ana lives in Cork.")
        db.export_jsonl(folder / "export.jsonl")
    return (folder / "export.jsonl").read_text().splitlines()


@FUZZ
@given(data=st.data(), value=VALUES)
def test_an_export_with_a_changed_field_is_read_or_refused(export, data, value):
    lines = list(map(json.loads, export))
    line = data.draw(st.sampled_from([*lines, lines[0]["store"]]))
    line[data.draw(st.sampled_from([*line, "media"]))] = value
    file = io.BytesIO("\n".join(map(json.dumps, lines)).encode())
    with contextlib.suppress(MnemologError):
        list(jsonl.Reader(file, "export").batches(lambda *_: None))


def slots(value):
    """Each place in a JSON value, as what holds it and its key there."""
    for key in (
        list(value) if isinstance(value, dict) else range(len(value) if isinstance(value, list) else 0)
    ):
        yield value, key
        yield from slots(value[key])


@pytest.mark.parametrize("app", EXPORTS)
@FUZZ
@given(data=st.data(), value=VALUES, indent=st.sampled_from([None, 1]))
def test_an_apps_export_with_a_changed_value_is_ingested_or_refused(app, data, value, indent):
    changed = json.loads(json.dumps(EXPORTS[app]))
    places = list(slots(changed))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = value
    run("ingest detected", json.dumps(changed, indent=indent))
