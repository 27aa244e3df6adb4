import pytest
from memory_storage import MemoryStorage, once
from raw_logs import FOLDER, compact, open_log, write

from mnemolog.eventlog import manifests
from mnemolog.eventlog.errors import DamagedLogError


def advance(log, times=1):
    for _ in range(times):
        write(log, "text")
        compact(log)
    return log.manifest


def test_the_first_offer_of_a_number_wins(storage):
    log = open_log(storage)
    empty, first = log.manifest, advance(log)
    manifests.publish(storage, FOLDER, first._replace(number=2))
    manifests.publish(storage, FOLDER, empty._replace(number=2))
    assert manifests.newest(storage, FOLDER, empty) == first._replace(number=2)


def test_a_known_manifest_is_not_read_again(storage):
    known = advance(open_log(storage))
    assert manifests.newest(storage, FOLDER, known) is known


def test_a_number_freed_and_taken_during_the_read_is_passed_over(storage):
    log = open_log(storage)
    empty, first = log.manifest, advance(log)

    def overtake():
        advance(log, 2)
        manifests.publish(storage, FOLDER, first._replace(floor=empty.floor, packs=()))
        assert storage.read(manifests.manifest_path(FOLDER, 1)) is not None

    reader = MemoryStorage(storage.disk, once("read", ".json", overtake))
    assert manifests.newest(reader, FOLDER, empty) == log.manifest


def test_temporary_files_that_come_and_go_do_not_hold_up_a_reader(storage, files):
    log = open_log(storage)
    empty, first = log.manifest, advance(log)
    busy = MemoryStorage(
        storage.disk, lambda *_: files.update({f"{FOLDER}/manifests/.tmp-{len(files)}": b""})
    )
    assert manifests.newest(busy, FOLDER, empty) == first


def test_losing_a_known_manifest_is_damage(storage, files):
    known = advance(open_log(storage), 2)
    del files[path := manifests.manifest_path(FOLDER, 2)]
    with pytest.raises(DamagedLogError, match=path):
        manifests.newest(storage, FOLDER, known)
