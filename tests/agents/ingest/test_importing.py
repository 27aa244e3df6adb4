"""`Memory.ingest`: folders, archives, progress and duplicates."""

import gzip
import io
import warnings
import zipfile

import pytest
from documents import workbook, zipped

from mnemolog import DuplicateWarning, InvalidInputError
from mnemolog.ingest import archives, observations, walk

VAULT = {
    "a/bad.md": "---\nx: 1\ndate: soon\n---\nLost?\n",
    "daily/2025-03-25.md": "- pill\n",
    "daily/2025-03-26.md": "- pill\n",
    ".trash/old.md": "Binned\n",
    "photo.png": "not read",
}
NOTES = b"The mooring fees go up in spring.\nThe gate is shut after dark.\n\nBuy forty metres of rope.\n"


@pytest.fixture
def db(open_local):
    return open_local()


@pytest.mark.parametrize("packed", [False, True])
def test_one_bad_note_does_not_stop_the_rest(db, tmp_path, packed):
    path = tmp_path / "vault"
    if packed:
        path.write_bytes(zipped(VAULT))
    else:
        zipfile.ZipFile(io.BytesIO(zipped(VAULT))).extractall(path)
    with pytest.raises(InvalidInputError, match=r"vault/a/bad\.md, line 3: 'soon'") as caught:
        db.ingest(path)
    assert "the rest is stored (2 episodes" in caught.value.__notes__[0]
    report = db.ingest(path, skip_bad=True)
    assert (report.new, report.already_stored, db.count_episodes()) == (1, 2, 3)
    assert report.left_out == {".png file": 1, "bad record": 1}


def test_progress_and_a_dry_run(db, monkeypatch):
    monkeypatch.setattr(observations, "BATCH_RECORDS", 2)
    assert db.ingest(io.BytesIO(NOTES), dry_run=True).preview[2]["place"] == "line 4"
    seen = []
    db.ingest(io.BytesIO(NOTES), progress=lambda report: seen.append((report.new, db.count_episodes())))
    assert seen == [(2, 2), (3, 3)]


@pytest.mark.parametrize(
    "arguments",
    [
        {"files": io.StringIO("a")},
        {"files": b"a"},
        {"tag": "a"},
        {"sorce": "a"},
        {"split": 1},
        {"progress": 1},
    ],
)
def test_a_bad_argument_is_refused(db, arguments):
    with pytest.raises(InvalidInputError):
        db.ingest(**{"files": io.BytesIO(NOTES), **arguments})


@pytest.mark.parametrize("options", [{"source": "b"}, {"split": "file"}, {"split": "paragraph"}])
def test_other_options_warn_before_they_duplicate(db, options):
    db.ingest(io.BytesIO(NOTES))
    with warnings.catch_warnings(action="error"):
        assert db.ingest(io.BytesIO(NOTES)).new == 0
        with pytest.raises(DuplicateWarning, match="line 1: this text is already"):
            db.ingest(io.BytesIO(NOTES), **options)
    with pytest.raises(InvalidInputError, match="other flags"):
        db.ingest(io.BytesIO(NOTES), refuse_duplicates=True, **options)
    assert db.count_episodes() == 3
    with pytest.warns(DuplicateWarning) as caught:
        assert db.ingest(io.BytesIO(NOTES), **options).new
    assert caught[0].filename == __file__


def test_a_habit_or_a_grown_file_is_no_duplicate(db):
    with warnings.catch_warnings(action="error"):
        for data in (
            b"at,text\n2025-03-25,pill",
            b"at,text\n2025-03-26,pill",
            NOTES,
            NOTES + b"Tar the hull before it rains.",
        ):
            assert db.ingest(io.BytesIO(data)).new
    with pytest.warns(DuplicateWarning):
        db.ingest(io.BytesIO(b"at,text\n2025-03-25,pill"), timezone="Asia/Tokyo")


def test_an_archive_may_hold_an_archive_and_a_workbook(db):
    pytest.importorskip("openpyxl")
    inner = zipped(
        {"../../a.txt": "one", "b.xlsx": workbook({"S": [["text"], ["two"]]}), "__MACOSX/c.txt": "x"}
    )
    report = db.ingest(io.BytesIO(zipped({"part.zip": inner})))
    assert [(file["file"], file["format"], file["episodes"]) for file in report.files] == [
        ("the file/part.zip/a.txt", "text", 1),
        ("the file/part.zip/b.xlsx", "xlsx", 1),
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"a.txt": "x" * 2_001}), "unpacks to more than the limit"),
        (zipped({"a.zip": zipped({"a.txt": "x" * 1_950})}), "unpacks to more than the limit"),
        (zipped(dict.fromkeys("abcd", "")), "files; unpack it first"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"c.txt": "x"})})}), "one inside another"),
        (zipped({"a.txt.gz": gzip.compress(b"x", mtime=0)}), "packed a second time"),
        (zipped({"a.txt": "x"}, zipfile.ZIP_BZIP2), "Deflate"),
        (zipped({"a.txt": "rope"}, zipfile.ZIP_STORED).replace(b"rope", b"ripe"), "CRC"),
        (zipped({"a.txt": "x"})[:-9], "cannot be read as a ZIP archive"),
        (zipped({"[Content_Types].xml": ""}), "save it as"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_that_is_refused(db, monkeypatch, data, cause):
    monkeypatch.setattr(walk, "MAX_UNPACKED_BYTES", 2_000)
    monkeypatch.setattr(archives, "MAX_MEMBERS", 3)
    with pytest.raises(InvalidInputError, match=cause):
        db.ingest(io.BytesIO(data))
    assert db.count_episodes() == 0
