import pytest
from relay import relaying

from mnemolog import Memory
from mnemolog.eventlog.buckets import client


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(client, "_PAUSES_SECONDS", (0.001, 0.001))


@pytest.fixture
def relay(minio, bucket):
    with relaying(minio) as relay:
        yield relay


@pytest.fixture
def open_at(bucket, clock):
    """Opens a folder or a URL, with MinIO's keys in the environment, and closes it after the test."""
    opened = []

    def open_(location, **options):
        defaults = {"encoder": "lexical", "clock": clock, "partitions": 2}
        opened.append(Memory.open(location, **{**defaults, **options}))
        return opened[-1]

    yield open_
    for store in opened:
        store.close(wait=False)
