"""Slow links, stalls, and the failures that a server reports in unusual ways."""

import threading
import time

import pytest
from relay import reply

from mnemolog.eventlog.backends import storage_at
from mnemolog.eventlog.buckets import client
from mnemolog.eventlog.errors import CommitUnknownError, IoError, MissingExtraError


@pytest.fixture
def storage(bucket, relay):
    storage = storage_at(bucket, relay.options)
    storage.create("a/file", b"0123456789")
    relay.requests.clear()
    return storage


def impatient(bucket, relay, timeout):
    return storage_at(bucket, {**relay.options, "timeout": timeout})


def in_pieces(pause):
    def action(forward):
        status, headers, data = forward()
        return status, headers, (pause() or bytes([byte]) for byte in data)

    return action


def refuse_a_key(code):
    error = f"<Error><Key>a/file</Key><Code>{code}</Code><Message>No</Message></Error>"
    return lambda forward: (200, [], f"<DeleteResult>{error}</DeleteResult>".encode())


def test_a_download_may_outlast_the_timeout_while_bytes_arrive(storage, bucket, relay):
    relay.on("GET", "/file", *[in_pieces(lambda: time.sleep(0.15))] * 3)
    assert impatient(bucket, relay, "1s").read("a/file") == b"0123456789"


def test_a_download_that_stalls_is_given_up_on(storage, bucket, relay):
    released = threading.Event()
    relay.on("GET", "/file", *[in_pieces(lambda: released.wait(60) and None)] * 3)
    with pytest.raises(IoError, match="no complete reply"):
        impatient(bucket, relay, "100ms").read("a/file")
    released.set()


def test_a_large_upload_is_given_longer_than_a_small_one(bucket, relay):
    storage, released = impatient(bucket, relay, "1s"), threading.Event()
    relay.on("PUT", "/large", *[lambda forward: time.sleep(1.3) or forward()] * 3)
    assert storage.create("large", bytes(2 << 20))
    assert sum(path.endswith("/large") for _, path in relay.requests) == 1
    relay.on("PUT", "/small", lambda _: released.wait(60) and None)
    assert storage.create("small", b"x")
    released.set()


def test_an_upload_to_a_server_that_hangs_is_given_up_on(bucket, relay):
    storage, released = impatient(bucket, relay, "10ms"), threading.Event()
    storage._suitable = True  # the probe would time out first
    relay.on("PUT", "/large", *[lambda _: released.wait(60) and None] * 3)
    with pytest.raises(CommitUnknownError, match="no complete reply"):
        storage.create("large", bytes(2 << 20))
    released.set()


def test_a_long_transfer_that_breaks_is_tried_again(storage, relay, monkeypatch):
    monkeypatch.setattr(client, "_PATIENCE_SECONDS", 0.05)
    relay.on("GET", "/file", lambda _: time.sleep(0.1))
    assert storage.read("a/file") == b"0123456789"


def test_a_request_that_the_server_tired_of_is_sent_again(storage, relay):
    relay.on("PUT", "/new", lambda _: reply(400, "RequestTimeout"))
    assert storage.create("new", b"x")
    assert storage.read("new") == b"x"


@pytest.mark.parametrize(
    ("code", "cause"),
    [("AccessDenied", "AccessDenied; check the credentials"), ("InvalidRequest", "InvalidRequest$")],
)
def test_a_key_that_a_bulk_delete_refuses_is_reported_at_once(storage, relay, code, cause):
    relay.on("POST", "delete", *[refuse_a_key(code)] * 3)
    with pytest.raises(IoError, match=cause):
        storage.delete("a", ["file"])
    assert len(relay.requests) == 1


@pytest.mark.parametrize("code", ["InternalError", "SlowDown", "NoSuchKey"])
def test_a_bulk_delete_goes_on_after_a_passing_fault_or_a_missing_key(storage, relay, code):
    relay.on("POST", "delete", refuse_a_key(code))
    storage.delete("a", ["gone", "file"])
    assert storage.list("a") == []


@pytest.mark.parametrize(("status", "passing"), [(403, False), (409, False), (503, True)])
def test_azure_gives_a_status_for_each_key(status, passing):
    text = f"Generic MicrosoftAzure error: Bulk delete request failed for key a/x: No. (code: {status})\n"
    failure = client.failure_of(Exception(text))
    assert (failure.status, failure.passing) == (status, passing)


@pytest.mark.parametrize("version", ["0.9.0", "0.10.1"])
def test_an_obstore_that_is_too_old_is_refused(bucket, monkeypatch, version):
    monkeypatch.setattr("obstore.__version__", version)
    with pytest.raises(MissingExtraError, match=rf"obstore 0.11 or later, and {version} .*\[cloud\]"):
        storage_at(bucket)
