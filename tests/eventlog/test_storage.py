"""The contract of `Storage`. To hold another backend to it, add a line to `BACKENDS`."""

import secrets
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from memory_storage import MemoryStorage

from mnemolog.eventlog import storage as storage_module
from mnemolog.eventlog.backends import storage_at
from mnemolog.eventlog.errors import IoError
from mnemolog.eventlog.storage import TEMPORARY_PREFIX, LocalStorage

BACKENDS = {
    "local": lambda request: LocalStorage(request.getfixturevalue("tmp_path") / "store"),
    "memory": lambda request: MemoryStorage(),
    "s3": lambda request: storage_at(
        request.getfixturevalue("bucket"), request.getfixturevalue("minio").options
    ),
    "s3-prefix": lambda request: storage_at(
        request.getfixturevalue("bucket") + "/a/store", request.getfixturevalue("minio").options
    ),
    "compose's server": lambda request: storage_at(
        f"s3://mnemolog/{secrets.token_hex(8)}", request.getfixturevalue("seaweed").options
    ),
    "azure": lambda request: storage_at(
        request.getfixturevalue("container") + "/a/store", request.getfixturevalue("azurite").options
    ),
}


@pytest.fixture(params=BACKENDS)
def backend(request):
    return BACKENDS[request.param](request)


@pytest.mark.parametrize("data", [b"", bytes(range(256)) * 4096], ids=["empty", "large"])
def test_a_file_comes_back_whole(backend, data):
    assert backend.create("a/b/file", data) is True
    assert backend.read("a/b/file") == data


def test_a_taken_name_is_left_alone(backend):
    backend.create("a/file", b"first")
    assert backend.create("a/file", b"second") is False
    assert backend.read("a/file") == b"first"
    assert backend.list("a") == ["file"]


@pytest.mark.parametrize(
    ("start", "length", "expected"), [(2, 3, b"234"), (4, -1, b"45"), (4, 9, b"45"), (6, 1, b""), (1, 0, b"")]
)
def test_ranges(backend, start, length, expected):
    backend.create("a/file", b"012345")
    assert backend.read("a/file", start, length) == expected


@pytest.mark.parametrize(("data", "start"), [(b"", 0), (b"", 3), (b"012", 3), (b"012", 9)])
@pytest.mark.parametrize("length", [-1, 0, 1, 5])
def test_there_is_nothing_past_the_end(backend, data, start, length):
    backend.create("a/file", data)
    assert backend.read("a/file", start, length) == b""


def test_a_delete_stays_below_the_stores_prefix(bucket):
    outer, inner = storage_at(bucket), storage_at(f"{bucket}/agent")
    outer.create("log/file", b"outer")
    inner.create("log/file", b"inner")
    inner.delete("log", ["file"])
    assert (outer.read("log/file"), inner.read("log/file")) == (b"outer", None)


def test_what_is_absent_is_no_error(backend):
    backend.delete("a", ["file"])
    backend.sync("a")
    with backend.turn("a"):
        assert backend.read("a/file") is None
        assert backend.list("a") == backend.list("") == []


def test_a_listing_goes_one_level_down(backend):
    for name in ("a/one", "a/b/two", "ab/three"):
        backend.create(name, b"x")
    assert sorted(backend.list("a")) == ["b", "one"]
    assert sorted(backend.list("")) == ["a", "ab"]


def test_deleting_frees_the_name(backend):
    backend.create("a/file", b"first")
    backend.create("a/other", b"stays")
    backend.delete("a", ["gone", "file"])
    assert backend.list("a") == ["other"]
    assert backend.create("a/file", b"second")
    assert backend.read("a/file") == b"second"


def test_a_race_has_one_winner_and_nobody_sees_part_of_a_file(backend):
    contents = [bytes([number]) * 100_000 for number in range(6)]
    start = threading.Barrier(len(contents))

    def race(name, data):
        start.wait()
        return backend.read(name), backend.create(name, data), backend.read(name)

    with ThreadPoolExecutor(len(contents)) as pool:
        for name in (f"new{number}/file" for number in range(10)):
            before, won, after = zip(*pool.map(race, [name] * len(contents), contents), strict=True)
            assert sum(won) == 1
            assert set(after) == {*before, *after} - {None} == {contents[won.index(True)]}


def test_an_error_passes_through_a_turn_and_ends_it(backend):
    backend.create("a/file", b"x")
    with pytest.raises(PermissionError), backend.turn("a"):
        raise PermissionError
    with backend.turn("a"):
        assert backend.create("a/next", b"x")


def test_local_turn_of_a_frozen_holder_blocks_nobody(tmp_path, monkeypatch):
    monkeypatch.setattr(storage_module, "_TURN_WAIT_SECONDS", 0.01)
    frozen, other = LocalStorage(tmp_path), LocalStorage(tmp_path)
    frozen.create("a/file", b"x")
    with frozen.turn("a"), other.turn("a"):
        assert other.create("a/next", b"x")


def test_local_create_syncs_the_file_before_its_name_and_the_folder_after(tmp_path, monkeypatch):
    local, named_at_sync = LocalStorage(tmp_path), []
    monkeypatch.setattr(storage_module, "_sync", lambda _: named_at_sync.append((tmp_path / "file").exists()))
    local.create("file", b"x")
    assert named_at_sync == [False, True]


def test_local_create_outlives_a_sweep_of_its_temporary_file(tmp_path, monkeypatch):
    local, swept = LocalStorage(tmp_path), []

    def sweep_once(_):
        if not swept:
            swept.extend(tmp_path.glob(f"{TEMPORARY_PREFIX}*"))
            swept[0].unlink()

    monkeypatch.setattr(storage_module, "_sync", sweep_once)
    assert local.create("file", b"x")
    assert (local.list(""), local.read("file")) == (["file"], b"x")


def test_local_errors_name_the_path(tmp_path):
    (tmp_path / "file").write_text("not a folder")
    with pytest.raises(IoError, match="file/below"):
        LocalStorage(tmp_path).create("file/below", b"x")
