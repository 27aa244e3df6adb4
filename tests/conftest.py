"""Fixtures that run a test on both runtimes.

Starting Ray's actors takes seconds, so `db` is a fresh scope of a store that the whole run shares.
A test that needs a store of its own takes `open_store`.
"""

import gc
import itertools
import os
import signal
import sys

import azurite_server
import forked_workers
import minio_server
import pytest
import seaweed_server
from browsers import chromium
from clocks import START, Clock
from hypothesis import HealthCheck, settings

from mnemolog import Memory
from mnemolog.eventlog import storage
from mnemolog.projections.jit import Kernel
from mnemolog.remote import RemoteMemory

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
os.environ["MEM0_TELEMETRY"] = "False"
os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
# The tests start hundreds of processes, each of which would compile the package and start a pool of threads.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# At Ray's default of 15, an actor that a test waits for gets almost no time beside the other tests.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112
# In this process only, so that no test depends on how many ran before it.
Kernel.always_compiled = True

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_CLOCK = Clock()
_SCOPE_NUMBERS = itertools.count()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported here stays for the run. Frozen, it is not searched for garbage at every purge."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000, 20, 10)
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under xdist, one process runs all that needs the shared Ray. Other tests stay with their file."""
    for item in items:
        runtime = item.callspec.params.get("runtime") if hasattr(item, "callspec") else None
        on_ray = runtime == "ray" or "ray" in [*item.name.split("_"), *item.path.stem.split("_")]
        item.add_marker(pytest.mark.xdist_group("ray" if on_ray else item.path.stem))
        if on_ray and sys.platform == "linux":
            forked_workers.install()


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_enabled():
    """A test run that a shell put in the background ignores SIGINT, and so would its children."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _no_waiting_for_the_disk():
    """Only a power cut could tell, and `MemoryStorage` stands in for those. Other processes still sync."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(storage, "_sync", lambda descriptor: None)
        yield


@pytest.fixture
def clock():
    _CLOCK.now = START
    return _CLOCK


@pytest.fixture(scope="session", params=["local", "ray"])
def runtime(request):
    return request.param


@pytest.fixture(scope="session")
def shared_stores(runtime, tmp_path_factory):
    opened = {}

    def fresh_scope(encoder):
        if encoder not in opened:
            path = tmp_path_factory.mktemp(f"{runtime}-{encoder}")
            # On a busy machine, a read would give up on the reader while its model loads.
            opened[encoder] = Memory.open(
                path, runtime=runtime, encoder=encoder, clock=_CLOCK, partitions=4, encode_wait=60
            )
        return opened[encoder].scope(f"scope-{next(_SCOPE_NUMBERS)}")

    yield fresh_scope
    for store in opened.values():
        store.close()


@pytest.fixture
def db(shared_stores, clock):
    """An empty scope, with the lexical encoder."""
    return shared_stores("lexical")


@pytest.fixture
def other(shared_stores, clock):
    """A second empty scope of `db`'s store."""
    return shared_stores("lexical")


@pytest.fixture
def model_db(shared_stores, clock):
    """An empty scope, with the real MiniLM."""
    return shared_stores("minilm")


@pytest.fixture
def open_local(tmp_path, clock):
    """Opens `tmp_path / name` in this process, and closes it after the test."""
    opened = []

    def open_(name="store", **options):
        opened.append(Memory.open(tmp_path / name, **{"encoder": "lexical", "clock": clock, **options}))
        return opened[-1]

    yield open_
    for store in opened:
        store.close(wait=False)


@pytest.fixture
def open_store(open_local, runtime):
    """As `open_local`, on each runtime."""
    hosting = {"runtime": runtime, "partition_actors": 1}
    return lambda name="store", **options: open_local(name, **{**hosting, **options})


@pytest.fixture(scope="session")
def served_store(tmp_path_factory):
    """A store with the lexical encoder that the whole run shares, and the `url` and `key` of its server."""
    pytest.importorskip("fastapi", reason="needs the server extra")
    from served import on_a_thread

    path = tmp_path_factory.mktemp("served")
    with Memory.open(path, encoder="lexical", partitions=2) as store, on_a_thread(store) as address:
        yield store, address


@pytest.fixture
def remote(served_store):
    """A client, on an empty scope."""
    url, key = served_store[1]
    with RemoteMemory(url, key=key, scope=f"scope-{next(_SCOPE_NUMBERS)}") as client:
        yield client


@pytest.fixture(params=["Memory", "RemoteMemory"])
def any_memory(request, served_store, remote):
    """An empty scope, through each kind of handle."""
    return remote if request.param == "RemoteMemory" else served_store[0].scope(remote.scope_name)


@pytest.fixture
def server_variables(served_store, monkeypatch):
    """The environment names the shared server."""
    monkeypatch.setenv("MNEMOLOG_URL", served_store[1].url)
    monkeypatch.setenv("MNEMOLOG_KEY", served_store[1].key)


def _storage_server(kind, folder):
    pytest.importorskip("obstore", reason="needs the cloud extra")
    if not kind.is_installed():
        pytest.skip(kind.ABSENT)
    with kind.running(folder) as server:
        yield server


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    yield from _storage_server(minio_server, tmp_path_factory.mktemp("minio"))


@pytest.fixture
def bucket(minio, monkeypatch):
    """The URL of an empty bucket. The environment names MinIO and its keys, and nothing of the user's."""
    _hide_variables(monkeypatch, "AWS_")
    for name, value in minio.environment.items():
        monkeypatch.setenv(name, value)
    return minio.bucket()


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    yield from _storage_server(seaweed_server, tmp_path_factory.mktemp("seaweed"))


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    pytest.importorskip("obstore", reason="needs the cloud extra")
    if not azurite_server.is_installed():
        pytest.skip(azurite_server.ABSENT)
    with azurite_server.running(tmp_path_factory.mktemp("azurite")) as server:
        yield server


@pytest.fixture
def container(azurite, monkeypatch):
    """The URL of an empty Azure container, to be opened with `azurite.options`."""
    _hide_variables(monkeypatch, "AZURE_")
    return azurite.container()


def _hide_variables(monkeypatch, prefix):
    for name in [name for name in os.environ if name.startswith(prefix) or name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def browser():
    with chromium() as opened:
        yield opened
