"""Choosing, bringing, losing and changing the encoder."""

import logging
import os
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from answers import ids, stored_texts, texts
from toy_encoders import Fault, toy_encoder

from mnemolog import EncoderError, EncoderVersionMismatchError, InvalidInputError, UnlearnTarget
from mnemolog.workers.encoding import onnx_encoder

NOTES = ["red car", "green tea", "cold rain"]


@pytest.fixture
def model_folder(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    files = onnx_encoder._fetch()
    shutil.copy(files.model, folder / "model.onnx")
    shutil.copy(files.tokenizer, folder / "tokenizer.json")
    return folder


def test_one_failing_episode_is_stored_reported_and_retried(open_store, tmp_path):
    fault = Fault(tmp_path, "green", "raise")
    db = open_store(encoder=toy_encoder(fault=fault))
    first, second, third = db.observe_many(NOTES)
    (failure,) = db.flush()
    assert (failure.job, failure.episode_id) == ("encoding", second)
    assert "RuntimeError" in failure.error
    assert [job.episode_id for job in db.stats().failed] == [second]
    assert stored_texts(db) == NOTES
    assert [db.get_episode(e).gist_signature is None for e in (first, second, third)] == [False, True, False]
    assert (ids(db.recall("tea"))[0], db.recall("tea").pending) == (second, 1)
    assert ids(db.recall("automobile"))[0] == first
    with pytest.raises(EncoderError, match="cue"):
        db.recall("green")
    fault.lift()
    assert (db.flush(), db.stats().pending, db.stats().failed) == ([], 0, [])


@pytest.mark.parametrize(
    ("action", "cause"), [("nan", "NaN"), ("flat", "shape"), ("short", "shape"), ("words", "Error")]
)
def test_a_result_that_is_no_vector_fails_only_its_episode(open_local, tmp_path, action, cause):
    db = open_local(encoder=toy_encoder(fault=Fault(tmp_path, "green", action)))
    stored = db.observe_many(NOTES)
    (failure,) = db.flush()
    assert failure.episode_id == stored[1]
    assert cause in failure.error
    with pytest.raises(EncoderError):
        db.recall("green")
    db.unlearn(UnlearnTarget.episode(stored[1]), "asked")
    assert (db.stats().failed, db.flush()) == ([], [])


def test_recall_reports_what_a_slow_encoder_has_not_reached(open_store, tmp_path):
    with Fault(tmp_path, "red", "stall") as fault:
        db = open_store(encoder=toy_encoder(fault=fault), encode_wait=0.05)
        stored = db.observe_many(NOTES)
        fault.wait_until_met()
        recall = db.recall("rain")
        assert (recall.pending, db.stats().pending, ids(recall)[0]) == (3, 3, stored[2])
    db.flush()
    recall = db.recall("automobile")
    assert (recall.pending, ids(recall)[0]) == (0, stored[0])


def test_an_episode_purged_while_it_is_being_encoded_leaves_no_result(open_store, tmp_path):
    with Fault(tmp_path, "red", "stall") as fault:
        db = open_store(encoder=toy_encoder(fault=fault))
        gone, *kept = db.observe_many(NOTES)
        fault.wait_until_met()
        db.purge(db.unlearn(UnlearnTarget.episode(gone), "asked").audit_id)
    assert db.flush() == []
    recall = db.recall("automobile")
    assert (sorted(ids(recall)), recall.pending) == (kept, 0)
    rows = [row for path in tmp_path.glob("store/**/*.parquet") for row in pq.read_table(path).to_pylist()]
    assert {source for row in rows if row["blob"] for source in row["sources"]} == set(kept)


def test_an_episode_unlearned_while_it_is_being_encoded_is_encoded_once_restored(open_local, tmp_path):
    with Fault(tmp_path, "red", "stall") as fault:
        db = open_local(encoder=toy_encoder(fault=fault))
        gone, *_ = db.observe_many(NOTES)
        fault.wait_until_met()
        report = db.unlearn(UnlearnTarget.episode(gone), "asked")
    db.flush()
    assert gone not in ids(db.recall("automobile"))
    db.restore_within_window(report.audit_id)
    assert ids(db.recall("automobile"))[0] == gone


def test_work_left_undone_is_found_after_reopening(open_local, tmp_path):
    db = open_local(encoder=toy_encoder(fault=Fault(tmp_path, "red", "raise")))
    db.observe_many(NOTES)
    db.close()
    recall = open_local(encoder=toy_encoder()).recall("automobile")
    assert (texts(recall)[0], recall.pending) == ("red car", 0)


def test_replay_runs_no_model(open_local):
    db = open_local(encoder=toy_encoder())
    db.observe_many(NOTES)
    digest = db.state_digest()
    without = open_local(encoder=None)
    assert (without.replay().state_digest, stored_texts(without)) == (digest, NOTES)
    with pytest.raises(EncoderError, match="toy"):
        without.recall("car")


def test_another_encoder_is_refused_with_the_way_to_migrate(open_local, open_store):
    open_local(encoder=toy_encoder()).observe_many(NOTES)
    with pytest.raises(EncoderVersionMismatchError, match=r"'toy'.*'lexical'.*migrate_encoders"):
        open_store(encoder="lexical")
    assert texts(open_local(encoder=toy_encoder()).recall("automobile"))[0] == "red car"


def test_an_encoder_that_changed_its_size_under_one_name_cannot_spoil_the_store(open_local):
    with open_local(encoder=toy_encoder()) as db:
        db.observe_many(NOTES)
    with open_local(encoder=toy_encoder(dimensions=32)) as changed:
        with pytest.raises(EncoderVersionMismatchError, match="dimensions"):
            changed.recall("car")
        changed.observe("blue sky")
    assert texts(open_local(encoder=toy_encoder()).recall("automobile"))[0] == "red car"


def test_migration_gives_the_state_of_a_store_that_always_had_the_new_encoder(open_local):
    db, twin = open_local(), open_local("twin", encoder=toy_encoder())
    stale = open_local()
    for memory in (db, twin, db.scope("b"), twin.scope("b")):
        memory.observe_many(NOTES)
    lexical = db.state_digest()
    assert db.migrate_encoders(toy_encoder()) == []
    assert (db.scope("b").stats().encoder, db.scope("b").stats().pending) == ("toy", 0)
    assert db.replay().digests == twin.replay().digests
    assert texts(db.recall("automobile"))[0] == "red car"
    for attempt in (open_local, lambda: stale.recall("car"), lambda: stale.observe("more")):
        with pytest.raises(EncoderVersionMismatchError):
            attempt()
    db.migrate_encoders("lexical")
    assert db.state_digest() == lexical


def test_an_encoder_that_cannot_load_changes_nothing(open_local):
    broken = toy_encoder()
    broken.load = lambda: 1 / 0
    with pytest.raises(EncoderError, match="could not be loaded"):
        open_local(encoder=broken).observe("lost")
    db = open_local()
    db.observe("kept")
    with pytest.raises(EncoderError, match="could not be loaded"):
        db.migrate_encoders(broken)
    assert (db.stats().encoder, texts(db.recall("kept"))) == ("lexical", ["kept"])


def test_an_encoder_may_split_texts_itself(open_local):
    encoder = toy_encoder()
    encoder.split = lambda text: text.split("|")
    db = open_local(encoder=encoder)
    db.observe_many(["one two three four|car|five six seven", "green tea"])
    assert db.recall("automobile").matches[0].confidence > 0.95


@pytest.mark.parametrize("name", ["lexical", "minilm", "", None])
def test_a_custom_encoder_needs_a_name_of_its_own(open_local, name):
    with pytest.raises(InvalidInputError, match="name"):
        open_local(encoder=toy_encoder(name))


def test_the_default_is_minilm_and_a_copy_in_a_folder_is_the_same_encoder(open_local, model_folder):
    default, copied = open_local(encoder=None), open_local("copy", encoder=model_folder)
    for memory in (default, copied):
        memory.observe_many(NOTES)
    assert default.stats().encoder == "minilm"
    assert default.state_digest() == copied.state_digest()
    assert texts(open_local(encoder=str(model_folder)).recall("wet weather"))[0] == "cold rain"


def test_a_folder_without_a_usable_model_names_the_lexical_encoder(open_local, model_folder):
    (model_folder / "model.onnx").write_bytes(b"not a model")
    for folder in (model_folder, model_folder / "missing"):
        with pytest.raises(EncoderError, match='encoder="lexical"'):
            open_local(encoder=folder).observe("anything")


WITHOUT_A_MODEL = """
import sys
from mnemolog import EncoderError, Memory

try:
    with Memory.open(sys.argv[1]) as db:
        db.observe("first try")
except EncoderError as error:
    print(error)
with Memory.open(sys.argv[1], encoder="lexical") as db:
    db.observe("second try")
    print(db.stats().episodes)
"""


def test_a_model_that_cannot_be_had_leaves_the_store_free_for_lexical(tmp_path):
    empty = str(tmp_path / "cache")
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": empty, "HF_HUB_CACHE": empty}
    command = [sys.executable, "-c", WITHOUT_A_MODEL, tmp_path / "store"]
    done = subprocess.run(command, env=offline, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    message, episodes = done.stdout.splitlines()
    assert 'encoder="lexical"' in message
    assert episodes == "1"


def test_diagnostics_never_hold_what_was_stored(open_local, tmp_path, caplog, capfd):
    caplog.set_level(logging.DEBUG, "mnemolog")
    word = "zygomycosis"
    db = open_local(encoder=toy_encoder(fault=Fault(tmp_path, word, "raise")), scope=word)
    db.observe(word, source=word, speaker=word, metadata={word: word}, idempotency_key=word)
    db.learn(word, word, word, source=word)
    db.flush()
    db.purge(db.unlearn(UnlearnTarget.source(word), word).audit_id)
    db.close()
    printed = capfd.readouterr()
    assert all(event in caplog.text for event in ("encoding_failed", "unlearned", "purged"))
    assert word not in caplog.text + printed.err
    assert printed.out == ""
