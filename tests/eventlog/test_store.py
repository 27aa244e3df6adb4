import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from memory_storage import Crash, MemoryStorage, once
from raw_logs import files_under, open_log, write

from mnemolog.eventlog import documents
from mnemolog.eventlog.errors import DamagedLogError, InvalidInputError, NotFoundError, SchemaMismatchError
from mnemolog.eventlog.storage import LocalStorage
from mnemolog.eventlog.store import FORMAT_VERSION, HEADER, Store, partition_of


def test_reopening_gives_the_same_ids(storage):
    made, opened = Store(storage, "create", 5), Store(storage)
    assert (opened.id, opened.partitions, opened.scope_id("ana")) == (made.id, 5, made.scope_id("ana"))


def test_open_and_create_each_refuse_the_other_case(storage, files):
    with pytest.raises(NotFoundError, match="no Mnemolog store"):
        Store(storage, "open")
    assert files == {}
    Store(storage, "create", 2)
    with pytest.raises(InvalidInputError, match="already a store"):
        Store(storage, "create")
    with pytest.raises(InvalidInputError, match="2 partitions, not 3"):
        Store(storage, "open", 3)


@pytest.mark.parametrize("name", ["notes.txt", "log/server.log"])
def test_a_folder_that_is_not_a_store_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(InvalidInputError, match="not a Mnemolog store"):
        Store(LocalStorage(tmp_path), "open_or_create")
    assert files_under(tmp_path) == {name: b"mine"}


def test_clutter_and_a_creation_cut_short_count_as_empty(storage, files):
    files[".DS_Store"] = b""
    with pytest.raises(Crash):
        Store(MemoryStorage(storage.disk, once("link", HEADER, Crash)), "create")
    assert Store(storage, "create").id == Store(storage).id


def test_a_newer_format_is_refused_whatever_else_its_header_holds(storage, files):
    files[HEADER] = b'{"format": %d}' % (FORMAT_VERSION + 1)
    with pytest.raises(SchemaMismatchError, match="upgrade"):
        Store(storage)


def test_a_missing_header_is_not_replaced(storage, files):
    write(open_log(storage), "text")
    del files[HEADER]
    with pytest.raises(DamagedLogError, match=HEADER):
        Store(storage, "open_or_create")
    assert HEADER not in files


@pytest.mark.parametrize("change", [{"partitions": 0}, {"partitions": "2"}, {"key": "xyz"}, {"id": None}])
def test_a_header_with_a_good_checksum_and_bad_fields_is_damage(storage, files, change):
    Store(storage, "create")
    files[HEADER] = documents.dump(documents.load(files[HEADER], HEADER) | change)
    with pytest.raises(DamagedLogError, match=HEADER):
        Store(storage)


@pytest.mark.parametrize(
    ("step", "name"), [("list", ""), ("list", "log"), ("read", HEADER), ("link", HEADER)]
)
def test_whoever_loses_the_creation_race_joins_the_winner(storage, step, name):
    late = MemoryStorage(storage.disk, once(step, name, lambda: write(open_log(storage), "text")))
    assert Store(late, "open_or_create").id == Store(storage).id


def test_threads_that_create_one_folder_get_one_store(tmp_path):
    start = threading.Barrier(8)

    def create(_):
        start.wait()
        return Store(LocalStorage(tmp_path / "a" / "b"), "open_or_create").id

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(create, range(8)))) == 1


def test_scope_ids_and_key_hashes_are_keyed_but_partitions_are_not():
    one, two = Store(MemoryStorage(), "create"), Store(MemoryStorage(), "create")
    names = ["", "../x", "\ud800", *map(str, range(300))]
    assert len({store.scope_id(name) for store in (one, two) for name in names}) == 2 * len(names)
    partitions = [partition_of(one.scope_id(name)) for name in names]
    assert partitions == [partition_of(two.scope_id(name)) for name in names]
    assert set(partitions) == set(one.partition_numbers)
    a, b = one.scope_id("a"), one.scope_id("b")
    assert len({one.key_hash(a, "k"), one.key_hash(b, "k"), two.key_hash(a, "k")}) == 3
