"""The `device` option, through the public API, on an emulated GPU."""

import gpus
import numpy as np
import onnxruntime
import pytest
from cuda_on_cpu import Cupy

from mnemolog import BatchError, DeviceError, EncoderError, InvalidInputError, Memory, UnlearnTarget
from mnemolog.projections.hdc.bits import PREFIX_WORDS
from mnemolog.projections.hdc.cuda import backend
from mnemolog.projections.search import ranking

TEXTS = [f"note {number} about {topic}" for number in range(20) for topic in ("tea", "boats", "chess")]


def test_cuda_without_a_gpu_is_refused_before_a_store_is_made(tmp_path, monkeypatch):
    gpus.install(monkeypatch, None)
    with pytest.raises(DeviceError, match="fallback_to_cpu=True"):
        Memory.open(tmp_path / "store", device="cuda", encoder="lexical")
    with pytest.raises(InvalidInputError, match="'auto', 'cpu' or 'cuda'"):
        Memory.open(tmp_path / "store", device="gpu")
    assert not (tmp_path / "store").exists()
    with Memory.open(tmp_path / "store", device="cuda", fallback_to_cpu=True, encoder="lexical") as db:
        assert db.observe("tea") == db.recall("tea").matches[0].episode_id


def test_a_gpu_gives_the_cpus_answers_and_forgets_what_is_unlearned(tmp_path, monkeypatch):
    gpus.install(monkeypatch, cupy := Cupy(remember=True))
    monkeypatch.setattr(backend, "_MIN_TABLE_ROWS", 1)
    monkeypatch.setattr(backend, "_MIN_BATCH", 1)
    monkeypatch.setattr(ranking, "SCORE_ALL_UP_TO", 1)
    options = {"encoder": "lexical", "track_access": False}

    def answers(db):
        return [(match.episode_id, match.confidence) for match in db.recall("the harbour", k=3).matches]

    with (
        Memory.open(tmp_path, device="cuda", **options) as db,
        Memory.open(tmp_path, device="cpu", **options) as cpu,
    ):
        db.observe_many({"text": text} for text in TEXTS)
        secret = db.observe("the key lies by the harbour")
        prefix = np.frombuffer(bytes(db.get_episode(secret).gist_signature), np.uint64)[:PREFIX_WORDS]
        before = answers(db)
        assert (before, db.state_digest()) == (answers(cpu), cpu.state_digest())
        assert cupy.holds(prefix)
        report = db.unlearn(UnlearnTarget.episode(secret), reason="asked")
        assert not cupy.holds(prefix)
        assert answers(db) == answers(cpu) != before
        assert not cupy.holds(prefix)
        db.restore_within_window(report.audit_id)
        assert answers(db) == before
        assert cupy.holds(prefix)
        db.purge(db.unlearn(UnlearnTarget.episode(secret), reason="asked again").audit_id)
        assert answers(db) != before
        assert not cupy.holds(prefix)


@pytest.fixture
def crowd(tmp_path, monkeypatch):
    """A store of small scopes on a GPU, its cupy, and a cue for each scope."""
    gpus.install(monkeypatch, cupy := Cupy(remember=True))
    monkeypatch.setattr(backend, "_MIN_TABLE_ROWS", 12)
    cues = {f"agent {number}": "the harbour" for number in range(10)}
    with Memory.open(tmp_path, device="cuda", encoder="lexical", partitions=1) as db:
        db.observe_batch(zip([*cues] * 3, TEXTS, strict=False))
        db.flush()
        yield db, cupy, cues


def test_a_batch_of_recalls_is_one_launch_and_the_gpu_forgets_what_is_unlearned(crowd):
    db, cupy, cues = crowd
    agent = db.scope("agent 3")
    secret = agent.observe("the key lies by the harbour")
    agent.flush()
    prefix = agent.get_episode(secret).gist_signature.bits[:PREFIX_WORDS]
    singly = [db.scope(name).recall(cue).matches for name, cue in cues.items()]
    cupy.launched.clear()
    assert [one.matches for one in db.recall_batch(cues)] == singly
    assert cupy.launched == ["measure_pairs"]
    assert cupy.holds(prefix)
    report = agent.unlearn(UnlearnTarget.episode(secret), reason="asked")
    assert not cupy.holds(prefix)
    assert [one.matches for one in db.recall_batch(cues)] != singly
    assert not cupy.holds(prefix)
    agent.restore_within_window(report.audit_id)
    assert [one.matches for one in db.recall_batch(cues)] == singly


def test_a_batch_does_not_hide_that_the_gpu_has_failed(crowd):
    db, cupy, cues = crowd
    cupy.free_bytes = 0
    with pytest.raises(BatchError, match=r"10 of 10 items failed.*OutOfMemoryError"):
        db.recall_batch(cues)
    cupy.free_bytes = 1 << 30
    assert len(db.recall_batch(cues)) == 10


@pytest.mark.parametrize(("device", "first"), [("auto", "CUDA"), ("cpu", "CPU")])
def test_the_text_encoder_follows_the_device(tmp_path, monkeypatch, device, first):
    def session(_path, _options, providers):
        raise RuntimeError(f"asked for {providers}")

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).touch()
    with (
        pytest.raises(EncoderError, match=rf"asked for \W+{first}"),
        Memory.open(tmp_path / "store", encoder=tmp_path, device=device) as db,
    ):
        db.observe("tea")
