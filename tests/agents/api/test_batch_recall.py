"""The recalls of a batch run in lockstep over a pool of signatures, and answer as single ones do."""

import random
from dataclasses import replace

import pytest
from toy_encoders import toy_encoder

from mnemolog import BatchError, EncoderError, Query, UnlearnTarget
from mnemolog.projections.hdc.numba_backend import NumbaTable
from mnemolog.projections.hdc.pool import PooledTable
from mnemolog.projections.search import gists, lockstep, recall
from mnemolog.projections.search.lexical import text_signature

NAMES = [f"agent {number}" for number in range(12)]
THINGS = ["tea", "a kite", "chess", "the harbour", "Ana", "Oslo", "Bergen"]
TEXTS = ["I like {}.", "I moved to {}.", "Tom saw {} at noon.", "Have you seen {}?", "On {} and more. " * 150]
CUES = ["Who saw {}?", "Where do I live now?", "Where did I live before {}?", "{}"]


def pool_of(db):
    return db._client.connection.runtime.partition(1).signature_pool()


def said(rng, forms):
    return rng.choice(forms).replace("{}", rng.choice(THINGS))


def answers(recalls):
    return [replace(one, elapsed_ms=0) for one in recalls]


@pytest.mark.parametrize("seed", range(4))
def test_a_batch_answers_as_single_calls_on_another_engine_do(open_local, monkeypatch, seed):
    monkeypatch.setattr(gists, "MAX_POOLED_ROWS", 60)
    monkeypatch.setattr(lockstep, "_ROWS_AT_ONCE", 1000)
    rng, stored, pooled = random.Random(seed), [], set()
    options = {"encoder": toy_encoder() if seed % 2 else "lexical", "track_access": False, "partitions": 1}
    db = open_local(snapshot_after_events=100, **options)
    peer = open_local(read_only=True, **options)
    db.scope(NAMES[0]).set_goal("fly a kite")
    for tick in range(6):
        speakers = [*NAMES[:-1], *NAMES[:2] * 11]
        ids = db.observe_batch((name, {"text": said(rng, TEXTS), "speaker": "user"}) for name in speakers)
        stored += zip(speakers, ids, strict=True)
        name, episode = stored.pop(rng.randrange(len(stored)))
        report = db.scope(name).unlearn(UnlearnTarget.episode(episode), "asked")
        if tick % 3 == 1:
            db.purge(report.audit_id)
        db.flush()
        asked = [(name, Query(said(rng, CUES), exact=rng.random() < 0.2)) for name in [*NAMES, *NAMES[:4]]]
        expected = answers(peer.scope(name).recall(query) for name, query in asked)
        assert answers(db.recall_batch(asked)) == expected
        assert answers(db.scope(name).recall(query) for name, query in asked) == expected
        pooled.add(len(pool_of(db).shared))
    assert min(pooled) > 0
    assert not len(pool_of(peer).shared)
    assert [db.scope(one).state_digest() for one in NAMES] == [
        peer.scope(one).state_digest() for one in NAMES
    ]


@pytest.mark.parametrize("how", ["purged here", "purged by another", "evicted", "folded again"])
def test_the_pool_keeps_nothing_of_a_scope_that_goes(open_local, clock, how):
    db = open_local(partitions=1)
    secret, *_ = db.observe_batch({name: f"the code of {name} is {n * 77}" for n, name in enumerate(NAMES)})
    prefix = bytes(db.scope(NAMES[0]).get_episode(secret).gist_signature)[:64]
    db.recall_batch(dict.fromkeys(NAMES, "code"))

    def is_held():
        return any(prefix in column.values.tobytes() for column in pool_of(db).shared.columns().values())

    assert is_held()
    if how == "evicted":
        db._client.connection.runtime.unload(1, [db.scope(NAMES[0])._client.scope_id])
    elif how == "folded again":
        clock.advance(hours=-1)
        (agent := db.scope(NAMES[0])).observe("moved up to the time of the code")
        agent.unlearn(UnlearnTarget.episode(secret), "asked")
        agent.recall("code")
    else:
        agent = (db if how == "purged here" else open_local()).scope(NAMES[0])
        agent.purge(agent.unlearn(UnlearnTarget.episode(secret), "asked").audit_id)
        db.scope(NAMES[1]).recall("code")
    assert not is_held()


def test_a_snapshot_that_runs_out_of_memory_harms_no_other_scope(open_local, monkeypatch):
    db, append = open_local(partitions=1, snapshot_after_events=40, extractor=None), NumbaTable.append
    db.observe_batch({name: f"{name} has a kite" for name in NAMES})
    db.recall_batch(dict.fromkeys(NAMES, "kite"))

    def torn(table, signatures, labels):
        if len(labels) == 40:
            table.columns()["signatures"].extend(signatures)
            raise MemoryError
        append(table, signatures, labels)

    monkeypatch.setattr(NumbaTable, "append", torn)
    db.scope(NAMES[0]).observe_many(f"secret {number}" for number in range(40))
    monkeypatch.undo()
    other = db.scope(NAMES[1])
    stored = other.observe("the ferry leaves at nine")
    assert other.get_episode(stored).gist_signature == text_signature("the ferry leaves at nine")


def test_a_recall_that_fails_midway_takes_no_other_with_it(open_local, monkeypatch):
    db, signature = open_local(partitions=1), recall._signature
    db.observe_batch({name: f"{name} has a kite" for name in NAMES})

    def failing(scope, text, vector):
        if text == "bad":
            raise EncoderError("no good")
        return signature(scope, text, vector)

    monkeypatch.setattr(recall, "_signature", failing)
    with pytest.raises(BatchError, match=r"1 of 12 items failed.*Item 4") as caught:
        db.recall_batch({**dict.fromkeys(NAMES, "kite"), NAMES[4]: "bad"})
    found = [one.matches[0].text for one in caught.value.results if not isinstance(one, EncoderError)]
    assert found == [f"{name} has a kite" for name in NAMES if name != NAMES[4]]


def test_a_few_recalls_move_nothing_into_the_pool(open_local, monkeypatch):
    db = open_local(partitions=1)
    db.observe_batch(dict.fromkeys(NAMES, "a kite"))
    db.recall_batch(dict.fromkeys(NAMES[:7], "kite"))
    assert not len(pool_of(db).shared)
    monkeypatch.delattr(PooledTable, "closest_in_runs")  # what a cue on its own would need
    assert all(one.matches for one in db.recall_batch(dict.fromkeys(NAMES, "kite")))
    assert len(pool_of(db).shared) == len(NAMES)


def test_large_scopes_are_recalled_one_at_a_time():
    groups = lockstep._groups([10, 10, 1 << 20, 1 << 20, 10, 20_000, 20_000])
    assert [list(group) for group in groups] == [[0, 1], [2], [3], [4, 5], [6]]
