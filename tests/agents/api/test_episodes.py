"""Storing, reading and superseding episodes."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest
from answers import ids, stored_texts, utc

from mnemolog import InvalidInputError, Modality, NotFoundError, Provenance, UnlearnTarget


def test_every_field_comes_back(db, clock):
    origin = db.observe("kettle descaled")
    metadata = {"room": "kitchen", "n": 2**70, "x": 0.1, "tags": ["a", None, True], "deep": {"é": {}}}
    stored = db.observe(
        "  two lines\r\nwith spaces ",
        source="chat",
        session="s1",
        speaker="Ines",
        at="2024-02-29T23:59:59.999999Z",
        metadata=metadata,
        confidence=0.25,
        trace_id="t-9",
        derived_from=[origin, origin],
    )
    episode = db.get_episode(stored)
    assert (episode.id, episode.text, episode.speaker) == (stored, "  two lines\r\nwith spaces ", "Ines")
    assert episode.provenance == Provenance("chat", "s1", "t-9", metadata)
    assert (episode.session_id, episode.confidence, episode.derived_from) == ("s1", 0.25, [origin])
    assert (episode.t_valid_start, episode.t_tx_start) == (utc(2024, 2, 29, 23, 59, 59, 999999), clock.now)
    assert episode.t_valid_end is episode.t_tx_end is episode.superseded_by is episode.tombstoned_at is None
    assert episode.modalities == [Modality.Text]
    assert len(bytes(episode.signature)) == len(bytes(episode.gist_signature)) == 1024


def test_defaults(db, clock):
    episode = db.get_episode(db.observe("kettle descaled"))
    assert (episode.provenance, episode.speaker, episode.confidence) == (Provenance(), None, 1.0)
    assert episode.t_valid_start == clock.now


def test_zero_confidence_is_kept(db):
    assert db.get_episode(db.observe("a rumour", confidence=0)).confidence == 0


@pytest.mark.parametrize(
    ("at", "expected"),
    [
        ("2024-05-01T12:00:00+02:00", utc(2024, 5, 1, 10)),
        ("2024-05-01T12:00:00", utc(2024, 5, 1, 12)),
        ("2024-05-01", utc(2024, 5, 1)),
        (date(2024, 5, 1), utc(2024, 5, 1)),
        (utc(2024, 5, 1, 12).replace(tzinfo=None), utc(2024, 5, 1, 12)),
        (datetime(2024, 5, 1, 12, tzinfo=timezone(timedelta(hours=-7))), utc(2024, 5, 1, 19)),
        ("1970-01-01", utc(1970, 1, 1)),
        ("0001-01-01", utc(1, 1, 1)),
        ("9999-12-31T23:59:59.999999", utc(9999, 12, 31, 23, 59, 59, 999999)),
    ],
)
def test_times_come_back_as_the_same_instant(db, at, expected):
    moment = db.get_episode(db.observe("tide gauge read", at=at)).t_valid_start
    assert moment == expected


def test_metadata_is_copied_in_and_out(db):
    metadata = {"tags": ["a"], "n": np.int64(3)}
    stored = db.observe("tide gauge read", metadata=metadata)
    metadata["tags"].append("b")
    db.get_episode(stored).provenance.metadata["tags"].append("c")
    assert db.get_episode(np.int64(stored)).provenance.metadata == {"tags": ["a"], "n": 3}


@pytest.mark.parametrize(
    "text", ["a <|endoftext|> b [CLS] [SEP]", "nul\0inside", "\0", "?!", "\u200b", "e\u0301"]
)
def test_odd_text_comes_back_intact(db, model_db, text):
    for memory in (db, model_db):
        stored, _ = memory.observe_many([text, "ferry timetable"])
        assert memory.get_episode(stored).text == memory.recall(text).matches[0].text == text
        assert memory.stats().failed == []


def test_a_megabyte_comes_back_whole_and_is_searchable_to_its_end(db):
    text = "grey gravel path. " * 60_000 + "quokka"
    stored, _ = db.observe_many([text, "ferry timetable"])
    assert db.get_episode(stored).text == db.recall("quokka").matches[0].text == text
    assert ids(db.recall(text))[0] == stored


def test_observe_many_takes_texts_and_dicts_in_order(db):
    stored = db.observe_many(iter(["one", {"text": "two", "speaker": "Ines", "at": None}, "one"]))
    assert len(set(stored)) == 3
    episodes = [db.get_episode(episode) for episode in stored]
    assert [(e.text, e.speaker) for e in episodes] == [("one", None), ("two", "Ines"), ("one", None)]
    assert db.observe_many([]) == []


@pytest.mark.parametrize(
    ("bad", "error"), [({"text": ""}, InvalidInputError), ({"text": "b", "derived_from": [7]}, NotFoundError)]
)
def test_a_batch_is_all_or_nothing(db, bad, error):
    with pytest.raises(error):
        db.observe_many([{"text": "a", "idempotency_key": "k"}, bad, "c"])
    assert stored_texts(db) == []
    db.observe("the key is still free", idempotency_key="k")
    assert stored_texts(db) == ["the key is still free"]


def test_an_id_of_something_else_is_no_episode(db):
    assert db.get_episode(0) is None
    assert db.get_episode(db.learn("Ines", "age", 40)) is None


def test_between_includes_both_ends_in_order_of_valid_time(db):
    db.observe_many({"text": f"day {day}", "at": date(2024, 1, day)} for day in (4, 2, 5, 1, 3))
    assert [e.text for e in db.between("2024-01-02", "2024-01-04")] == ["day 2", "day 3", "day 4"]
    assert [e.text for e in db.between("2024-01-05", "2024-01-05")] == ["day 5"]
    assert db.between("2024-01-06", "2030-01-01") == []


def test_parallel_writes_with_one_key_make_one_episode(db):
    with ThreadPoolExecutor(8) as pool:
        stored = set(pool.map(lambda _: db.observe("once", idempotency_key="k"), range(8)))
    assert len(stored) == 1
    assert stored_texts(db) == ["once"]


def test_parallel_writes_without_a_key_are_all_kept(db):
    with ThreadPoolExecutor(8) as pool:
        stored = list(pool.map(db.observe, map(str, range(40))))
    assert [db.get_episode(episode).text for episode in stored] == list(map(str, range(40)))


def test_a_key_holds_within_a_batch_and_across_calls(db, clock):
    batch = [{"text": f"note {n % 300}", "idempotency_key": str(n % 300)} for n in range(600)]
    stored = db.observe_many(batch)
    clock.advance(days=1)
    assert stored[:300] == stored[300:] == db.observe_many(batch[:300])
    assert db.stats().episodes == 300


def test_a_key_reused_for_another_text_is_refused(db):
    db.observe("first", idempotency_key="k")
    with pytest.raises(InvalidInputError, match="idempotency key"):
        db.observe("second", idempotency_key="k")
    assert stored_texts(db) == ["first"]


def test_supersede_ends_the_old_episode_where_the_new_begins(db, clock):
    old = db.observe("door code 1111", at="2024-01-01")
    new = db.observe("door code 2222", at="2024-06-01")
    before = clock.now
    clock.advance(hours=1)
    db.supersede(old, new)
    episode = db.get_episode(old)
    assert (episode.superseded_by, episode.t_valid_end, episode.t_tx_end) == (new, utc(2024, 6, 1), clock.now)
    assert ids(db.recall("door code")) == ids(db.recall("door code", as_of="2024-06-01")) == [new]
    assert ids(db.recall("door code", as_of="2024-05-31")) == [old]
    assert set(ids(db.recall("door code", include_superseded=True))) == {old, new}
    assert set(ids(db.recall("door code", transaction_as_of=before))) == {old, new}
    assert len(stored_texts(db)) == 2


def test_a_future_successor_leaves_the_old_episode_valid_until_then(db, clock):
    old = db.observe("door code 1111")
    new = db.observe("door code 2222", at=clock.now + timedelta(days=2))
    db.supersede(old, new)
    assert old in ids(db.recall("door code"))
    clock.advance(days=2)
    assert ids(db.recall("door code")) == [new]


def test_supersede_refuses_cycles_and_unknown_ids(db):
    a, b, c = db.observe_many(["draft a", "draft b", "draft c"])
    db.supersede(a, b)
    db.supersede(b, c)
    for pair in [(a, a), (b, a), (c, a)]:
        with pytest.raises(InvalidInputError):
            db.supersede(*pair)
    for pair in [(c, 7), (7, c)]:
        with pytest.raises(NotFoundError):
            db.supersede(*pair)
    assert ids(db.recall("draft")) == [c]


def test_unlearning_a_successor_makes_the_old_episode_current_again(db):
    old, new = db.observe_many(["door code 1111", "door code 2222"])
    db.supersede(old, new)
    db.unlearn(UnlearnTarget.episode(new), "typo")
    assert ids(db.recall("door code")) == [old]
    assert db.get_episode(old).superseded_by is None


def test_a_restore_cannot_close_a_cycle_that_hides_every_version(db):
    a, b, c = db.observe_many(["draft a", "draft b", "draft c"])
    db.supersede(a, b)
    db.supersede(b, c)
    report = db.unlearn(UnlearnTarget.episode(b), "by mistake")
    db.supersede(c, a)
    db.restore_within_window(report.audit_id)
    assert ids(db.recall("draft")) == [a]
