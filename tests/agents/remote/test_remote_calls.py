"""`RemoteMemory` against a real server, and beside a local `Memory`."""

import asyncio
import dataclasses
import io
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pytest

from mnemolog import BatchError, ClosedError, HeldError, InvalidInputError, NotFoundError, UnlearnTarget
from mnemolog.remote import AccessError, AsyncRemoteMemory, RemoteMemory, handle


def test_one_program_runs_on_either_handle(any_memory):
    db, spring = any_memory, datetime(2025, 3, 1, tzinfo=UTC)
    first = db.observe("I live in Porto.", speaker="Ana", at=spring, tags={"home"}, metadata={"n": [1, None]})
    second, third = db.observe_many(["The boiler is loud.", {"text": "Rent is due.", "session": "s"}])
    [fourth] = db.observe_messages([{"role": "user", "content": "I like tea."}], user="Ana")
    assert [one.id for one in db.episodes()] == [first, second, third, fourth]
    assert [one.id for one in db.episodes(order="newest", limit=2, offset=1)] == [third, second]
    [episode] = db.between(date(2025, 3, 1), date(2025, 3, 1))
    assert (episode.t_valid_start, episode.tags, episode.provenance.metadata) == (
        spring,
        ["home"],
        {"n": [1, None]},
    )
    assert [match.episode_id for match in db.recall("boiler", 1).matches] == [second]
    assert "boiler" in f"{db.get_context('boiler', 200)}".partition("<memories>")[2]
    assert f"{db.profile('Ana')}" == db.profile("Ana").text

    db.correct(db.learn("Ben", "lives_in", "Oslo"), "Bergen")
    assert [fact.object for fact in db.query_knowledge("Ben")] == ["Bergen"]
    assert db.annotate(second, importance=0.9) is None
    assert db.get_episode(second).importance == 0.9

    report = db.unlearn(UnlearnTarget.session("s"), "asked")
    assert db.get_episode(third) is None
    db.restore_within_window(report.audit_id)
    assert db.get_episode(third).text == "Rent is due."
    with pytest.raises(NotFoundError):
        db.supersede(first, 1)
    with pytest.raises(InvalidInputError, match="importance"):
        db.observe("Too much.", importance=2)


def test_a_record_has_the_values_of_the_librarys(remote, served_store):
    id = remote.observe("Ana met Ben in Oslo on 3 May 2025.", source="diary")
    remote.flush()
    local = dataclasses.asdict(served_store[0].scope(remote.scope_name).get_episode(id))
    sent = dataclasses.asdict(remote.get_episode(id))
    assert sent["dates"]
    assert sent == {name: local[name] for name in sent}


def test_every_operation_has_a_method_and_an_awaited_one(remote, served_store):
    awaited = AsyncRemoteMemory(served_store[1].url)
    operations = remote.whoami().operations
    assert len(operations) > 60
    for name in operations:
        path = name.split("_", 1) if name.startswith(("privacy_", "keys_")) else [name]
        plain, other = remote, awaited
        for part in path:
            plain, other = getattr(plain, part), getattr(other, part)
        assert callable(plain)
        assert asyncio.iscoroutinefunction(other)


def test_a_list_is_read_across_pages(remote, monkeypatch):
    monkeypatch.setattr(handle, "_PAGE_ITEMS", 2)
    ids = remote.observe_many(f"Note {n}." for n in range(5))
    for options, expected in [({}, ids), ({"limit": 3, "offset": 1}, ids[1:4]), ({"limit": 0}, [])]:
        assert [one.id for one in remote.episodes(**options)] == expected


def test_a_batch_reports_item_by_item(remote):
    a, b = f"{remote.scope_name}/a", f"{remote.scope_name}/b"
    remote.observe_batch([(a, {"text": "Tea.", "idempotency_key": "k"})])
    with pytest.raises(BatchError, match="1 of 2") as caught:
        remote.observe_batch([(a, {"text": "Coffee.", "idempotency_key": "k"}), (b, "Milk.")])
    refused, stored = caught.value.results
    assert isinstance(refused, InvalidInputError)
    assert remote.scope(b).get_episode(stored).text == "Milk."
    assert [one.matches[0].text for one in remote.recall_batch([(a, "tea"), (b, "milk")], 1)] == [
        "Tea.",
        "Milk.",
    ]


def test_a_review_is_sent_back_as_it_came(remote):
    id = remote.observe("Marta Kowalska's parcel came back.")
    found = remote.privacy.find("Marta Kowalska", scopes=[remote.scope_name])
    assert id in [one.id for one in found.certain]
    assert "parcel" in remote.privacy.export(found).html
    hold = remote.privacy.hold({"episode": id}, "case 4", scopes=[remote.scope_name])
    audit_id = remote.privacy.erase(found, "request 17").unlearn.audit_id
    with pytest.raises(HeldError):
        remote.purge(audit_id)
    remote.privacy.release(hold.id)
    assert remote.purge(audit_id).events_erased > 0


def test_a_period_is_sent_as_the_server_reads_it(remote):
    rule = remote.privacy.retain(timedelta(days=30), "policy", scopes=[remote.scope_name])
    assert remote.privacy.release(rule.id).max_age_seconds == 30 * 86_400


def test_a_file_is_imported(remote, tmp_path):
    (file := tmp_path / "notes.jsonl").write_text('{"text": "One\\u2028line."}\n{"text": "Two."}\n')
    assert remote.ingest(file, dry_run=True).preview[0]["text"] == "One\u2028line."
    reports = []
    assert remote.ingest(file, progress=reports.append).new == 2
    assert reports[-1].done
    with file.open("rb") as opened:
        assert remote.ingest(opened).new == 0
    with pytest.raises(InvalidInputError, match="cannot read"):
        remote.ingest(tmp_path)
    with pytest.raises(InvalidInputError, match="colour: unknown argument"):
        remote.ingest(io.BytesIO(b"Hello"), colour="red")


def test_a_key_reaches_its_own_scope_alone(remote, served_store):
    url, made = served_store[1].url, remote.keys.add("read", [remote.scope_name])
    remote.observe("Tea.")
    with RemoteMemory(url, key=made.key) as reader:
        assert [one.text for one in reader.episodes()] == ["Tea."]
        with pytest.raises(AccessError, match="does not reach"):
            reader.scope("another").episodes()
        with pytest.raises(AccessError, match="role"):
            reader.observe("Coffee.")
    with pytest.raises(ClosedError):
        reader.episodes()
    with RemoteMemory(url) as stranger, pytest.raises(AccessError):
        stranger.scopes()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda db: RemoteMemory("localhost:8700"), "url must be"),
        (lambda db: RemoteMemory("http://ana:secret@localhost"), "no password"),
        (lambda db: RemoteMemory("http://localhost", key="mnk_\nx"), "line break"),
        (lambda db: db.scope(None), "scope's name"),
        (lambda db: db.observe("Tea.", metadata={"price": float("nan")}), "cannot be sent as JSON"),
        (lambda db: db.observe("Tea\ud800"), "cannot be sent as JSON"),
        (lambda db: db.observe(b"Tea."), "bytes"),
        (lambda db: db.observe("Tea. " * 1_000_000), "MiB|bytes|large"),
        (lambda db: db.observe_many("Tea."), "must be a list"),
        (lambda db: db.unlearn({"episodes": 1}, "asked"), "unknown argument"),
    ],
)
def test_bad_input_is_refused_by_name(remote, call, words):
    with pytest.raises(InvalidInputError, match=words):
        call(remote)
    assert remote.episodes() == []


def test_awaited_calls_run_together(remote, served_store):
    async def run():
        async with AsyncRemoteMemory(served_store[1].url, key=served_store[1].key) as store:
            db = store.scope(remote.scope_name)
            ids = await asyncio.gather(*(db.observe(f"Note {n}.") for n in range(8)))
            await db.close()  # which leaves the connections to their owner
            return ids, await db.episodes()

    ids, episodes = asyncio.run(run())
    assert sorted(ids) == sorted(one.id for one in episodes)
    assert len(set(ids)) == 8


LIGHT_CALLER = """
import os, sys
from mnemolog import NotFoundError
from mnemolog.remote import RemoteMemory

def loaded(*names):
    return [name for name in names if name in sys.modules]

db = RemoteMemory(os.environ["MNEMOLOG_URL"], key=os.environ["MNEMOLOG_KEY"], scope="light")
id = db.observe("I live in Porto.")
assert db.recall("Porto").matches[0].episode_id == id
db.unlearn({"episode": id}, "asked")
assert not loaded("numpy", "pyarrow")

import mnemolog.adapters.agent_tools, mnemolog.adapters.transcript
from mnemolog.compat.mem0 import Memory

memory = Memory()
memory.delete(memory.add("I like tea.", user_id="light")["results"][0]["id"])
ENGINE = "numba", "llvmlite", "ray", "onnxruntime", "tokenizers", "torch", "duckdb", "mnemolog.projections"
print(loaded("mnemolog.remote", *ENGINE))
"""


def test_the_caller_loads_no_model_kernel_or_cluster(server_variables):
    done = subprocess.run([sys.executable, "-P", "-c", LIGHT_CALLER], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["['mnemolog.remote']"], done.stderr
