"""Many scopes in one call, copies of a handle, back-pressure, and the memory budget."""

import asyncio
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from actor_groups import wait_until
from answers import ids, stored_texts, texts
from toy_encoders import Fault, toy_encoder

from mnemolog import (
    AsyncMemory,
    BatchError,
    ClosedError,
    InvalidInputError,
    NotFoundError,
    OverloadedError,
    Query,
    UnlearnTarget,
)
from mnemolog.actors.background.encoding import EncodingJob
from mnemolog.actors.background.loop import JobLoop
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.actors.requests.recall import RecallQuery

NAMES = [f"agent {number}" for number in range(40)]


def test_a_batch_gives_what_single_calls_would(db):
    names = [f"{db.scope_name}/{number}" for number in range(160)]  # enough for Ray's bulk messages
    stored = db.observe_batch(
        [*((name, f"{name} has a kite") for name in names), (names[0], {"text": "a key"})]
    )
    assert [db.scope(name).get_episode(one).text for name, one in zip(names, stored, strict=False)] == [
        f"{name} has a kite" for name in names
    ]
    recalls = db.recall_batch(dict.fromkeys(names, "kite"), k=3)
    assert [one.matches for one in recalls] == [db.scope(name).recall("kite", k=3).matches for name in names]
    assert ids(db.recall_batch([(names[0], Query.cue("key").k(1))])[0]) == [stored[-1]]
    assert db.observe_batch([]) == db.recall_batch({}) == []


def test_a_batch_costs_one_commit_for_each_partition(open_local, tmp_path):
    open_local(partitions=4).observe_batch(dict.fromkeys(NAMES, "hello"))
    assert len(list(tmp_path.glob("store/log/p*/*.parquet"))) == 4


def test_items_fail_one_by_one(db, other):
    db.unlearn(UnlearnTarget.episode(gone := db.observe("a slip")), "asked")
    items = [
        {"text": "from the slip", "derived_from": [gone]},
        "kept",
        {"text": "ours", "team": "not joined"},
    ]
    with pytest.raises(BatchError, match=r"2 of 3 items failed.*Item 0") as caught:
        db.observe_batch([(other.scope_name, item) for item in items])
    first, second, third = pickle.loads(pickle.dumps(caught.value)).results
    assert (type(first), other.get_episode(second).text, type(third)) == (
        NotFoundError,
        "kept",
        NotFoundError,
    )


@pytest.mark.parametrize("bad", ["no pair", ("scope", {"txt": "x"}), (7, "text"), ("a", "b", "c")])
def test_a_malformed_item_stores_nothing(db, bad):
    with pytest.raises(InvalidInputError, match="item 1: "):
        db.observe_batch([(db.scope_name, "fine"), bad])
    assert stored_texts(db) == []


def test_a_batch_recalls_from_the_teams_of_each_scope_alone(db, other):
    db.join_team(team := f"team of {db.scope_name}")
    db.observe_batch({db.scope_name: {"text": "the gate code is 41", "team": team}})
    mine, theirs = db.recall_batch({db.scope_name: "gate code", other.scope_name: "gate code"})
    assert (texts(mine), texts(theirs)) == (["the gate code is 41"], [])


def test_agents_who_ask_a_team_alike_share_one_recall_but_not_its_objects(open_local, monkeypatch):
    db, names, asked = open_local(), ["a", "b", "c", "d"], []
    for name in names:
        db.scope(name).join_team("gate")
    db.scope("a").team("gate").observe_many(
        [{"text": f"the {thing} code is 41", "metadata": {"open": True}} for thing in ("gate", "shed")]
    )
    db.scope("d").set_goal("open the shed")
    pairs = list(zip(names, ["the code", "the code", "gate code", "the code"], strict=True))
    singly = [db.scope(name).recall(cue).matches for name, cue in pairs]
    answer = RecallQuery.answer
    monkeypatch.setattr(
        RecallQuery,
        "answer",
        lambda own, scope, *rest: asked.append(scope.space) or answer(own, scope, *rest),
    )
    recalls = db.recall_batch(pairs)
    assert [one.matches for one in recalls] == singly
    assert singly[0] == singly[1] != singly[3]
    assert asked.count("team") == 3
    recalls[0].matches[0].provenance.metadata.clear()
    assert recalls[1].matches[0].provenance.metadata == {"open": True}


def test_a_pickled_handle_keeps_its_scope_its_team_and_its_time(db, clock):
    db.join_team(team := f"team of {db.scope_name}")
    db.observe("before")
    past = db.at(db.position())
    own, shared, then = pickle.loads(pickle.dumps([db, db.team(team), past]))
    own.observe("after")
    shared.observe("for all")
    own.close()
    assert (stored_texts(db), stored_texts(db.team(team))) == (["before", "after"], ["for all"])
    assert texts(then.recall("before after")) == ["before"]


def test_a_copy_outlives_its_original_and_a_closed_handle_has_none(open_local):
    db = open_local()
    db.observe("kept")
    data = pickle.dumps(db)
    db.close()
    assert stored_texts(pickle.loads(data)) == ["kept"]
    with pytest.raises(ClosedError):
        pickle.dumps(db)


def test_overload_holds_calls_back_and_then_refuses_them(open_local, tmp_path):
    with Fault(tmp_path, "slow", "stall") as fault, ThreadPoolExecutor(1) as thread:
        db = open_local(encoder=toy_encoder(fault=fault), max_pending_calls=1, overload_wait=0.05)
        db.observe("a first note")
        stalled = thread.submit(db.recall, "slow cue")
        fault.wait_until_met()
        with pytest.raises(OverloadedError, match="max_pending_calls"):
            db.observe("one too many")
        fault.lift()
        stalled.result()
    assert len(db.observe_batch(dict.fromkeys(NAMES, "larger than the limit, but alone"))) == len(NAMES)
    assert stored_texts(db) == ["a first note"]


def test_calls_that_wait_for_room_all_get_through(open_local):
    db, start = open_local(max_pending_calls=2), threading.Barrier(8)

    def write(number):
        start.wait()
        return [db.observe(f"note {number} {again}") for again in range(5)]

    with ThreadPoolExecutor(8) as threads:
        assert len({one for some in threads.map(write, range(8)) for one in some}) == 40


def test_scopes_are_evicted_under_a_budget_and_come_back_the_same(open_local):
    roomy, tight = open_local("roomy"), open_local("tight", memory_budget="100KB")
    for db in (roomy, tight):
        for tick in range(3):
            db.observe_batch({name: f"{name} met Ines on day {tick}" if tick else name for name in NAMES})
        db.unlearn(UnlearnTarget.concept("Ines"), "asked", scopes=NAMES[::2])
    answers = [
        [one.matches for one in db.recall_batch(dict.fromkeys(NAMES, "Ines"))] for db in (roomy, tight)
    ]
    assert answers[0] == answers[1]
    (spacious,), (cramped,) = roomy.status().owners, tight.status().owners
    assert (spacious.scopes_loaded >= len(NAMES), spacious.evictions) == (True, 0)
    assert cramped.memory_bytes <= 100_000 < spacious.memory_bytes
    assert cramped.scopes_loaded < len(NAMES) < cramped.evictions


def test_evicting_after_a_purge_across_scopes(open_local):
    db = open_local(memory_budget="100KB")
    db.scope("other").observe("a copy", derived_from=[told := db.observe("told")])
    db.purge(db.unlearn(UnlearnTarget.episode(told), "asked").audit_id)
    assert len({db.scope(name).observe("hello") for name in NAMES}) == len(NAMES)


def test_background_work_keeps_to_the_budget(open_local):
    db = open_local(memory_budget="100KB", encoder=toy_encoder())
    db.observe_batch(dict.fromkeys(NAMES, "hello"))
    db.flush()
    partitions = db._client.connection.runtime._partitions.values()
    wait_until(lambda: sum(len(partition._scopes) for partition in partitions) < len(NAMES) / 4)


def test_a_backlog_in_more_scopes_than_fit_does_not_reload_each_for_a_few_episodes(open_local, monkeypatch):
    monkeypatch.setattr(EncodingJob, "batch", 64)
    monkeypatch.setattr("mnemolog.actors.background.loop._LOADED_ROWS", 128)
    options = {"encoder": toy_encoder(), "extractor": None, "snapshot_after_events": None}
    with open_local(background=False, **options) as db:
        db.observe_batch((name, f"note {number}") for name in NAMES[:12] for number in range(256))
    db = open_local(memory_budget="1MB", encode_wait=0, **options)
    db.recall_batch(dict.fromkeys(NAMES[:12], "note"), 1)
    db.flush()
    assert db.status().owners[0].evictions < 12 * 16  # four full batches each, and not 32 shares of eight
    assert not any(one.pending for one in db.recall_batch(dict.fromkeys(NAMES[:12], "note"), 1))


def test_a_replay_in_the_middle_of_a_read_shows_nothing_unlearned(open_local, monkeypatch):
    db = open_local()
    db.unlearn(UnlearnTarget.episode(secret := db.observe("a secret")), "asked")
    prepare = ReadFunction.prepare

    def prepare_then_replay(*arguments):
        prepare(*arguments)
        with ThreadPoolExecutor(1) as thread:
            thread.submit(db.replay).result()

    kept = db.observe("kept")
    monkeypatch.setattr(ReadFunction, "prepare", prepare_then_replay)
    assert (db.get_episode(secret), db.get_episode(kept).text) == (None, "kept")


def test_a_batch_waits_for_a_stalled_encoder_once(open_local, tmp_path, monkeypatch):
    waits, wait = [], JobLoop._wait
    with Fault(tmp_path, "thorn", "stall") as fault:
        db = open_local(encoder=toy_encoder(fault=fault), encode_wait=0.1)
        db.observe_batch(dict.fromkeys(NAMES, "a thorn"))
        fault.wait_until_met()
        monkeypatch.setattr(JobLoop, "_wait", lambda *given: waits.append(wait(*given)))
        assert {recall.pending for recall in db.recall_batch(dict.fromkeys(NAMES, "rose"))} == {1}
        assert len(waits) == 1


def test_coroutines_are_refused_under_overload_too(open_local):
    async def flood(db):
        return await asyncio.gather(*(db.observe(str(n)) for n in range(300)), return_exceptions=True)

    db = open_local(max_pending_calls=200, overload_wait=0)
    refused = [one for one in asyncio.run(flood(AsyncMemory(db))) if isinstance(one, OverloadedError)]
    assert 0 < len(refused) == 300 - db.stats().episodes <= 100


def test_an_alias_in_one_of_many_scopes_is_unlearned_in_all(open_local):
    db, names = open_local(), [f"agent {number}" for number in range(100)]
    db.observe_batch(dict.fromkeys(names, "Nessa came by."))
    db.scope(names[50]).define_concept("Ines", aliases=["Nessa"])
    assert db.unlearn(UnlearnTarget.concept("Ines"), "asked", scopes="all").episodes_removed == 100


def test_the_status_shows_lag_and_failed_jobs_without_their_text(open_local, tmp_path):
    with Fault(tmp_path, "thorn", "stall") as fault:
        db = open_local(encoder=toy_encoder(fault=fault), partitions=1)
        db.observe_many(["a thorn", "a rose"])
        fault.wait_until_met()
        assert db.status().owners[0].lag["encoding"] == 2
    with Fault(tmp_path, "thorn", "raise") as fault:
        db = open_local("failing", encoder=toy_encoder(fault=fault), partitions=1)
        bad, _ = db.observe_many(["a thorn", "a rose"])
        db.flush()
        status, events = db.status(), db.stats().events  # before a retry can succeed
    assert [job.episode_id for job in status.owners[0].failed] == [bad]
    assert "thorn" not in repr(status.owners)
    assert status.heads["p0001"] == events


def test_a_busy_scope_does_not_hold_up_a_quiet_one(open_local, tmp_path):
    with Fault(tmp_path, "flood 400", "stall") as fault:
        db = open_local(encoder=toy_encoder(fault=fault))
        db.observe_batch([*(("busy", f"flood {number}") for number in range(500)), ("quiet", "one note")])
        fault.wait_until_met()
        assert (db.scope("quiet").stats().pending, db.scope("busy").stats().pending > 0) == (0, True)


def test_a_scope_that_is_never_done_holds_up_no_retry_and_no_flush(open_local, tmp_path):
    with Fault(tmp_path, "thorn", "raise") as fault:
        encoder, feeding = toy_encoder(fault=fault), threading.Event()
        encode = encoder.encode

        def encode_and_feed(texts):
            if feeding.is_set():
                db.scope("busy").observe("yet more")
            return encode(texts)

        encoder.encode = encode_and_feed
        db = open_local(encoder=encoder)
        feeding.set()
        bad = db.observe("a thorn")
        assert [job.episode_id for job in db.flush()] == [bad]
    wait_until(lambda: db.stats().pending == 0)
    feeding.clear()
