"""Whole stores at a URL."""

import json
import os
import re
from pathlib import Path

import pytest
from raw_logs import files_under, holding
from relay import reply

from mnemolog import DamagedLogError, InvalidInputError, Memory, StorageError, UnlearnTarget
from mnemolog.cli import main
from mnemolog.eventlog.backends import file_sizes, storage_at
from mnemolog.eventlog.storage import STAGING_PREFIX
from mnemolog.operations.history import placing

MARKER = "Zanzibarrel"


def objects(url):
    storage = storage_at(url)
    return {name: storage.read(name) for name in file_sizes(storage)}


def texts(db):
    return db.sql("select text from episodes order by text", all_scopes=True)["text"].to_pylist()


@pytest.fixture
def url(bucket):
    return f"{bucket}/store"


@pytest.fixture
def filled(open_at, url):
    db = open_at(url)
    db.observe("The ferry leaves at noon")
    db.scope("tom").observe("Tom keeps bees")
    return db


def test_a_second_handle_sees_what_the_first_wrote(open_at, url, minio, runtime):
    first = open_at(url, runtime=runtime, partition_actors=1, storage_options=minio.options)
    second = open_at(url)
    episode = first.observe("The ferry leaves at noon")
    assert second.recall("ferry").matches[0].episode_id == episode
    second.unlearn(UnlearnTarget.episode(episode), reason="asked")
    assert first.recall("ferry").matches == []
    assert first.verify().ok


def test_a_purge_leaves_no_byte_in_the_bucket(filled, url, minio):
    filled.observe(f"{MARKER} owes rent", source="ledger")
    filled.compact()
    filled.observe(f"{MARKER} paid late", source="ledger")
    storage_at(url).create(f"{STAGING_PREFIX}0/log/p0001/left-by-a-killed-import", MARKER.encode())
    assert len(holding(objects(url), MARKER)) >= 3
    assert any(MARKER.encode() in data for data in files_under(minio.folder / url[5:]).values())
    report = filled.unlearn(UnlearnTarget.source("ledger"), reason="asked")
    filled.purge(report.audit_id)
    assert holding(objects(url), MARKER) == []
    assert not any(MARKER.encode() in data for data in files_under(minio.folder / url[5:]).values())
    certificate = filled.audit(report.audit_id)
    assert certificate.content_gone
    assert filled.check_audit(certificate).ok
    assert texts(filled) == ["The ferry leaves at noon", "Tom keeps bees"]


def test_snapshots_in_a_bucket_are_loaded_and_purged(open_at, url):
    db = open_at(url, snapshot_after_events=5)
    db.observe_many([f"Hive {number} is quiet" for number in range(9)] + [f"{MARKER} owes rent"])
    digest = db.state_digest()
    db.close()
    assert any(name.startswith("snapshots/") for name in holding(objects(url), MARKER))
    db = open_at(url, snapshot_after_events=5)
    assert db.state_digest() == digest
    db.purge(db.unlearn(UnlearnTarget.pattern(MARKER), reason="asked").audit_id)
    db.close()
    assert holding(objects(url), MARKER) == []


def test_repartitioning_into_a_bucket(filled, open_at, bucket):
    filled.repartition(f"{bucket}/wider", 3)
    assert texts(open_at(f"{bucket}/wider", partitions=3)) == texts(filled)


def test_a_purge_does_not_start_once_versioning_is_on(filled, url, minio):
    report = filled.unlearn(UnlearnTarget.pattern("ferry"), reason="asked")
    minio.turn_versioning_on(url)
    with pytest.raises(StorageError, match="versioning on"):
        filled.purge(report.audit_id)
    certificate = filled.audit(report.audit_id)
    assert (certificate.content_gone, certificate.document["status"]) == (False, "hidden")


def test_verify_finds_a_changed_object(filled, url):
    storage = storage_at(url)
    [name, *_] = holding(objects(url), "ferry")
    data = bytearray(storage.read(name))
    data[len(data) // 2] ^= 1
    storage.delete("", [name])
    storage.create(name, bytes(data))
    assert not filled.verify().ok


def test_requests_for_a_commit_and_for_a_read(open_at, url, relay):
    db = open_at(url, storage_options=relay.options, background=False, track_access=False)
    episode = db.observe("The ferry leaves at noon")
    db.recall("ferry")  # the handle reads what the first write added to the control log
    for call, most in (
        (lambda: db.observe("Tom keeps bees"), 8),
        (lambda: db.observe_many([{"text": f"Hive {number} is quiet"} for number in range(50)]), 8),
        (lambda: db.get_episode(episode), 4),
        (lambda: db.recall("ferry"), 6),
    ):
        relay.requests.clear()
        call()
        assert 0 < len(relay.requests) <= most, relay.requests


def test_reading_needs_no_permission_to_write(filled, open_at, url, relay):
    db = open_at(url, storage_options=relay.options, track_access=False)
    assert db.recall("ferry").matches
    assert db.verify().ok
    assert {method for method, _ in relay.requests} == {"GET"}


def test_forks_between_buckets_and_folders(filled, open_at, url, bucket, tmp_path):
    db = filled
    for place in (f"{bucket}/fork", tmp_path / "fork", f"{bucket}/back"):
        assert db.fork(place).location == str(place)
        db = open_at(place)
        assert db.state_digest() == filled.state_digest()
    assert storage_at(f"{bucket}/back").list("") == ["log"]
    filled.unlearn(UnlearnTarget.pattern("ferry"), reason="asked")
    assert db.apply_erasures(url).events_erased
    assert holding(objects(f"{bucket}/back"), "ferry") == []
    for place, cause in (
        (f"{url}/inner", "outside the store"),
        (url, "not empty"),
        (f"{bucket}/fork", "not empty"),
    ):
        with pytest.raises(InvalidInputError, match=cause):
            filled.fork(place)


def test_a_fork_that_fails_leaves_nothing_and_one_that_is_killed_never_opens(open_at, bucket, relay):
    db = open_at(f"{bucket}/store", storage_options=relay.options)
    db.observe("The ferry leaves at noon")
    relay.on("PUT", "/fork/log/store.json", lambda _: reply(403))
    with pytest.raises(StorageError, match="403"):
        db.fork(f"{bucket}/fork")
    assert objects(f"{bucket}/fork") == {}

    def cut_off(_):
        relay.on("POST", "delete", *[lambda _: reply(403)] * 9)
        return reply(403)

    relay.on("PUT", "/fork/log/store.json", cut_off)
    with pytest.raises(StorageError):
        db.fork(f"{bucket}/fork")
    with pytest.raises(DamagedLogError, match="cut short"):
        open_at(f"{bucket}/fork")


def test_an_import_is_all_or_nothing(filled, open_at, bucket, relay, tmp_path):
    filled.export_jsonl(export := tmp_path / "export.jsonl")
    target = open_at(f"{bucket}/new", storage_options=relay.options)
    before = objects(f"{bucket}/new")
    relay.on("PUT", "/new/log/p000", lambda _: reply(403))
    with pytest.raises(StorageError, match="403"):
        target.import_jsonl(export)
    assert objects(f"{bucket}/new") == before
    target.import_jsonl(export)
    assert (target.state_digest(), texts(target)) == (filled.state_digest(), texts(filled))
    assert target.verify().ok


@pytest.mark.parametrize("moment", ["before the check", "after the check"])
def test_an_import_gives_way_to_a_write(filled, open_at, bucket, tmp_path, monkeypatch, moment):
    filled.export_jsonl(export := tmp_path / "export.jsonl")
    target, rival, swap = open_at(f"{bucket}/new"), open_at(f"{bucket}/new"), placing.swap

    def raced(staged, storage, require_empty):
        def check(store):
            require_empty(store)
            rival.observe("Written meanwhile")

        if moment == "before the check":
            rival.observe("Written meanwhile")
        swap(staged, storage, check)

    monkeypatch.setattr(placing, "swap", raced)
    with pytest.raises((InvalidInputError, StorageError), match=r"already has data|another process"):
        target.import_jsonl(export)
    assert texts(target) == ["Written meanwhile"]
    assert target.verify().ok


def test_the_command_line(url, bucket, tmp_path, capsys):
    def run(*arguments):
        assert main([*map(str, arguments), "--encoder", "lexical", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    Memory.create(url, partitions=1).close()
    episode = run("observe", url, "The ferry leaves at noon", "--source", "chat")["episode_id"]
    assert run("recall", url, "ferry")["matches"][0]["episode_id"] == episode
    assert run("stats", url)["bytes"] == sum(map(len, objects(url).values()))
    run("export", url, tmp_path / "export.jsonl")
    run("import", f"{bucket}/copy", tmp_path / "export.jsonl")
    run("unlearn", url, "--source", "chat", "--reason", "asked", "--purge", "--yes")
    run("apply-erasures", f"{bucket}/copy", "--from", url, "--yes")
    assert run("verify", f"{bucket}/copy")["ok"]
    assert holding(objects(bucket), "ferry") == []


def test_the_manuals_examples_run(bucket, tmp_path, monkeypatch):
    """They are fenced as `py`, since tests/test_docs.py has no bucket to give them."""
    page = (Path(__file__).parents[3] / "docs/operations/object-storage.md").read_text()
    monkeypatch.chdir(tmp_path)
    for name in "ENDPOINT", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY":
        monkeypatch.setenv(f"MINIO_{name}", os.environ[f"AWS_{name}"])
    examples = re.findall(r"^```py\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    exec("".join(examples).replace("s3://my-bucket", bucket), {})
    assert holding(objects(bucket), "Bawri")


def test_media_in_a_bucket_is_forked_and_purged(open_at, url, bucket, tmp_path, monkeypatch):
    pytest.importorskip("av", reason="the multimodal extra is not installed")
    import toy_media

    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    encoder, sound = toy_media.toy_encoders(tmp_path)["audio_encoder"], toy_media.sound(1)
    db = open_at(url, audio_encoder=encoder)
    episode = db.observe_multimodal(audio=sound)
    db.fork(f"{bucket}/fork")
    copy = open_at(f"{bucket}/fork", audio_encoder=encoder)
    assert copy.get_media(episode, "audio").to_bytes() == sound.to_bytes()
    assert copy.recall(sound).matches[0].episode_id == episode
    assert sound.to_bytes() in objects(url).values()
    db.purge(db.unlearn(UnlearnTarget.episode(episode), reason="asked").audit_id)
    assert sound.to_bytes() not in objects(url).values()


def test_a_branch_in_a_bucket_is_reopened_purged_and_dropped(filled, open_at, url):
    secret = filled.observe(MARKER)
    filled.branch("what-if", at=filled.checkpoint("dawn")).observe(f"Of {MARKER}", derived_from=[secret])
    again = open_at(url, branch="what-if")
    again.observe("Only here")
    assert len(texts(again)) == 5
    filled.purge(filled.unlearn(UnlearnTarget.episode(secret), "asked").audit_id)
    assert holding(objects(url), MARKER) == filled.verify().problems == []
    assert texts(again) == ["Only here", *texts(filled)]
    filled.history.drop_branch("what-if")
    assert [name for name in objects(url) if "branches" in name] == []
