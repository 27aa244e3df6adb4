"""What a bucket adds to the contract in tests/eventlog/test_storage.py: a network, and secrets."""

import multiprocessing
import os
import pickle
import sys
import threading
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import minio_server
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw_logs import compact, next_rows, open_log, stored_texts, write
from relay import reply

from mnemolog import Config, Memory
from mnemolog.eventlog.backends import file_sizes, storage_at
from mnemolog.eventlog.buckets import client
from mnemolog.eventlog.buckets.address import Address
from mnemolog.eventlog.bulk import collector_paused
from mnemolog.eventlog.errors import (
    ClosedError,
    CommitUnknownError,
    InvalidInputError,
    IoError,
    MissingExtraError,
    MnemologError,
    StorageError,
)

SECRET = "hunter2hunter2"


def lose_the_reply(forward):
    forward()


def lose_the_request(forward):
    return None


def answer(*arguments):
    return lambda forward: reply(*arguments)


@pytest.fixture
def storage(bucket, relay):
    return storage_at(bucket, relay.options)


@pytest.fixture
def direct(bucket):
    return storage_at(bucket)


@pytest.mark.parametrize(
    "fault",
    [lose_the_reply, lose_the_request, answer(503, "SlowDown"), answer(409, "ConditionalRequestConflict")],
)
def test_a_retried_write_is_known_as_ours(storage, relay, fault):
    relay.on("PUT", "/file", fault)
    assert storage.create("file", b"ours") is True
    assert storage.read("file") == b"ours"


@pytest.mark.parametrize("fault", [lose_the_request, answer(409, "ConditionalRequestConflict")])
def test_the_same_bytes_from_another_writer_are_not_ours(storage, direct, relay, fault):
    relay.on("PUT", "/file", lambda forward: direct.create("file", b"same") and fault(forward))
    assert storage.create("file", b"same") is False


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ([answer(403, "AccessDenied")], IoError),
        ([answer(429, "TooMany")] * 3, IoError),
        ([answer(409, "ConditionalRequestConflict")] * 3, IoError),
        ([lose_the_request] * 3, CommitUnknownError),
        ([answer(500)] * 3, CommitUnknownError),
        ([lose_the_reply, answer(403, "ExpiredToken")], CommitUnknownError),
    ],
)
def test_a_failed_write_says_whether_it_may_exist(storage, direct, relay, faults, expected):
    relay.on("PUT", "/file", *faults)
    with pytest.raises(expected, match="/file"):
        storage.create("file", b"x")
    assert expected is CommitUnknownError or direct.read("file") is None


def test_a_server_that_hangs_is_given_up_on(bucket, relay, monkeypatch):
    monkeypatch.setattr(client, "_PATIENCE_SECONDS", 0.01)
    released = threading.Event()
    relay.on("GET", "/file", *[lambda _: released.wait(60) and None] * 3)
    with pytest.raises(IoError, match="no complete reply"):
        storage_at(bucket, {**relay.options, "timeout": "100ms"}).read("file")
    released.set()
    assert len(relay.requests) <= 2


def test_reads_listings_and_deletes_outlast_a_hiccup(storage, relay):
    storage.create("a/file", b"x")
    for method, part in ("GET", "/a/file"), ("GET", "list-type"), ("POST", "delete"):
        relay.on(method, part, answer(503), lose_the_reply)
    assert (storage.read("a/file"), storage.list("a")) == (b"x", ["file"])
    storage.delete("a", ["file"])
    assert storage.list("a") == []


def test_a_delete_goes_on_past_a_name_that_the_server_does_not_find(storage, relay):
    storage.create("a/file", b"x")
    relay.on("POST", "delete", answer(404, "BlobNotFound"))
    storage.delete("a", ["gone", "file"])
    assert storage.list("a") == []


def test_a_commit_that_was_compacted_before_its_retry_counts_once(storage, direct, relay):
    log = open_log(storage)
    relay.on("PUT", "1.parquet", lambda forward: forward() and compact(open_log(direct)))
    assert log.append(next_rows(log, "ours"))
    assert stored_texts(direct) == ["ours"]
    assert "000000000001.parquet" not in direct.list(log.folder)


def test_a_commit_under_a_freed_name_is_refused(storage, direct, relay):
    slow, fast = open_log(storage), open_log(direct)
    relay.on("PUT", "1.parquet", lambda forward: (write(fast, "first"), compact(fast), forward())[-1])
    assert not slow.append(next_rows(slow, "late"))
    assert stored_texts(direct) == ["first"]


def test_racing_writers_and_compactors_lose_and_double_nothing(bucket, direct):
    def work(writer):
        log = open_log(storage_at(bucket))
        for number in range(6):
            write(log, f"{writer}-{number}")
            if number % 3 == writer:
                compact(log)

    open_log(direct)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert sorted(stored_texts(direct)) == [
        f"{writer}-{number}" for writer in range(3) for number in range(6)
    ]


def test_a_server_that_ignores_create_if_absent_is_refused(bucket, direct, relay):
    relay.on("PUT", "", *[lambda forward: (forward(), reply(200))[1]] * 9)
    with pytest.raises(StorageError, match="ignores create-if-absent"):
        Memory.open(bucket, storage_options=relay.options)
    assert file_sizes(direct) == {}


def test_a_bucket_with_versioning_is_refused_unless_allowed(minio, bucket):
    minio.turn_versioning_on(bucket)
    with pytest.raises(StorageError, match=r"versioning on.*allow_versioning"):
        Memory.open(bucket)
    assert storage_at(bucket, {"allow_versioning": True}).create("file", b"x")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"secret_access_key": SECRET}, "403 SignatureDoesNotMatch; check the credentials"),
        ({"access_key_id": f"{SECRET}\n"}, "stray characters"),
        ({"endpoint": f"http://user:{SECRET}@127.0.0.1"}, "endpoint must look like"),
        ({"endpoint": "127.0.0.1:9000"}, "endpoint must look like"),
        ({"secret_key": SECRET}, "'secret_key' is not a storage option"),
        ({"virtual_hosted_style_request": SECRET}, "virtual_hosted_style_request.* is not valid"),
        ({"secret_access_key": SECRET.encode()}, "must be text or a bool, not bytes"),
        ({"conditional_put": "disabled"}, "turn off create-if-absent"),
    ],
)
def test_a_wrong_option_is_explained_and_never_quoted(minio, bucket, options, cause):
    with pytest.raises(MnemologError, match=cause) as caught:
        Memory.open(bucket, storage_options={**minio.options, **options})
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


def test_what_a_server_echoes_is_not_passed_on(storage, relay):
    relay.on("GET", "/file", answer(400, "InvalidToken", f"<Token-0>{SECRET}</Token-0>"))
    with pytest.raises(IoError, match=r"400 InvalidToken$") as caught:
        storage.read("file")
    assert caught.value.__context__ is None


def test_no_repr_or_log_line_shows_a_secret(minio, bucket, caplog):
    caplog.set_level("DEBUG")
    config = Config(storage_options=minio.options, encoder="lexical", partitions=1)
    with Memory.open(bucket, config) as db:
        db.observe("The ferry leaves at noon")
        db.compact()
        shown = f"{config} {config!r} {db!r} {vars(storage_at(bucket, minio.options))} {caplog.text}"
    assert bucket in shown
    assert minio_server.SECRET_KEY not in shown


def test_a_missing_bucket_is_not_taken_for_an_empty_one(bucket):
    with pytest.raises(IoError, match="NoSuchBucket"):
        storage_at("s3://never-made/store").read("file")


def test_a_server_that_is_down_has_stored_nothing(bucket, relay):
    storage = storage_at(bucket, relay.options)
    storage.create("first", b"x")
    relay.shutdown()
    relay.server_close()
    with pytest.raises(IoError, match=f"cannot connect to 127.0.0.1:{relay.server_port}"):
        storage.create("second", b"x")


def test_an_endpoint_variable_cannot_silently_outrank_the_option(minio, bucket, relay, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", minio.options["endpoint"])
    with pytest.raises(InvalidInputError, match="AWS_ENDPOINT_URL_S3"):
        storage_at(bucket, relay.options)


def test_it_pickles_with_its_options(storage, relay):
    assert pickle.loads(pickle.dumps(storage)).create("file", b"x")
    assert relay.requests[-1][1].endswith("/file")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_is_told_why_it_cannot_go_on(direct):
    def child():
        with pytest.raises(ClosedError, match="spawn"):
            direct.list("")
        os._exit(0)  # and not by way of the clean-up that other tests' libraries have registered

    direct.list("")
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_without_the_extra_the_error_has_the_install_command(bucket, monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore.store", None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[cloud\]"):
        Memory.open(bucket)


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("S3://b/", ("s3", "b", "")),
        ("gs://b.c/x/y=1/", ("gs", "b.c", "x/y=1")),
        ("az://b/x", ("az", "b", "x")),
    ],
)
def test_urls(url, parts):
    address = Address.parse(url, None)
    assert (address.scheme, address.bucket, address.prefix) == parts


@pytest.mark.parametrize(
    "url",
    [
        "s3://",
        "s3:///x",
        "s3://b//x",
        "s3://b/../x",
        f"s3://k:{SECRET}@b",
        f"az://b/x?sig={SECRET}",
        "ftp://b",
    ],
)
def test_bad_urls(url):
    with pytest.raises(InvalidInputError, match="URL") as caught:
        Address.parse(url, None)
    assert SECRET not in str(caught.value)


@given(st.text("ab./:?@% \n", max_size=8))
def test_a_url_is_refused_or_reads_back_the_same(rest):
    try:
        address = Address.parse(f"s3://{rest}", None)
    except InvalidInputError:
        return
    assert address.url == f"s3://{rest.rstrip('/')}"


def test_a_url_that_went_through_path_makes_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInputError, match="two slashes"):
        Memory.open(Path("s3://bucket/store"))
    assert list(tmp_path.iterdir()) == []


def test_looking_for_an_absent_object_keeps_nothing_of_the_callers_alive(bucket):
    storage = storage_at(bucket)

    def caller():
        batch = threading.Event()
        assert storage.read("absent") is None
        return weakref.ref(batch)

    with collector_paused():
        assert caller()() is None
