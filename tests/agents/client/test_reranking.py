"""The reranker option, and the models that run straight from their safetensors files."""

import threading

import numpy as np
import pytest
from answers import ids, scored, texts

from mnemolog import EncoderError, InvalidInputError, Query, Tier
from mnemolog.workers.encoding import rerankers
from mnemolog.workers.encoding.bert import Bert
from mnemolog.workers.media import models

CRATES = [f"crate {n} of apples" for n in range(40)]


class Favours:
    def __init__(self, word):
        self.word, self.calls = word, []

    def score(self, cue, texts):
        self.calls.append((cue, list(texts)))
        return [float(self.word in text) for text in texts]


def test_a_reranker_lifts_a_match_from_beyond_k(open_store):
    reranker = Favours("nothing yet")
    db = open_store(reranker=reranker)
    db.observe_many(CRATES)
    plain = db.recall("apples", k=40, rerank=False)
    assert reranker.calls == []
    reranker.word = texts(plain)[12]
    recall = db.recall("apples", k=3)
    assert texts(recall) == [reranker.word, *texts(plain)[:2]]
    assert [row[1:] for row in scored(recall)] == [row[1:] for row in scored(plain)[:3]]
    assert texts(db.recall("apples", k=40))[:3] == texts(recall)
    assert sorted(ids(db.recall("apples", k=40))) == sorted(ids(plain))


def test_it_sees_shared_episodes_and_the_trace_follows_it(open_local):
    reranker = Favours("bruised")
    db = open_local(reranker=reranker)
    db.observe_many(CRATES[:5])
    db.join_team("orchard")
    shared = db.observe("crate of apples, bruised", speaker="Ines", visibility="team", team="orchard")
    recall = db.recall(Query("apples", k=2, trace_attention=True))
    assert "Ines: crate of apples, bruised" in reranker.calls[0][1]
    retained = {one.episode_id for one in recall.attention_trace.candidates if one.retained}
    assert retained == set(ids(recall)) - {shared}
    assert db.attention_trace(recall.attention_trace.id) == recall.attention_trace


def test_a_guess_stays_flagged_whatever_the_reranker_says(open_local):
    db = open_local(reranker=Favours("crate 3 "))
    db.observe_many(CRATES[:5])
    recall = db.recall("volcano")
    assert (recall.tier_used, {match.low_confidence for match in recall.matches}) == (
        Tier.NearestNeighbor,
        {True},
    )


def test_it_reads_the_part_of_a_long_text_that_has_the_words_of_the_cue(open_local):
    db = open_local(reranker=(reranker := Favours("")))
    db.observe_many(["filler words " * 400 + "the lava flow " + "filler words " * 400, "short"])
    db.recall("lava")
    passage = reranker.calls[0][1][0]
    assert ("lava" in passage, len(passage) <= 1000) == (True, True)


def test_it_holds_no_lock(open_local):
    class Writes:
        def score(self, cue, texts):
            writer = threading.Thread(target=db.observe, args=["written meanwhile"])
            writer.start()
            writer.join(30)
            return [0.0] * len(texts)

    db = open_local(reranker=Writes())
    db.observe_many(CRATES[:2])
    db.recall("apples")
    assert texts(db.recall("meanwhile", rerank=False))[0] == "written meanwhile"


@pytest.mark.parametrize("result", [[1.0], [1.0, float("nan")], "ab", None, ZeroDivisionError()], ids=repr)
def test_a_reranker_that_misbehaves_is_an_error(open_local, result):
    class Broken:
        def score(self, cue, texts):
            if isinstance(result, Exception):
                raise result
            return result

    db = open_local(reranker=Broken())
    db.observe_many(CRATES[:2])
    with pytest.raises(EncoderError, match="reranker"):
        db.recall("apples")


@pytest.mark.parametrize("option", ["mini", 3, "no/such/folder"])
def test_an_unknown_reranker_is_refused_on_opening(open_local, tmp_path, option):
    with pytest.raises(InvalidInputError, match="reranker"):
        open_local(reranker=option)
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("config", "cause"),
    [('{"model_type": "t5"}', "no BERT"), ('{"model_type": "bert", "hidden_act": "gelu"}', "cannot load")],
)
def test_a_folder_without_a_usable_cross_encoder_is_an_error(tmp_path, config, cause):
    (tmp_path / "config.json").write_text(config)
    (tmp_path / "model.safetensors").write_bytes(b"not a model at all")
    with pytest.raises(EncoderError, match=cause):
        rerankers.choose(tmp_path).score("cue", ["text"])


PASSAGES = [
    "The ferry leaves at nine from pier two.",
    "The ferry was repainted in blue.",
    "Lentil soup. " * 200,
]


def test_the_built_in_cross_encoder_knows_an_answer():
    scores = rerankers.choose("minilm").score("What time does the boat depart?", PASSAGES)
    assert scores[0] > scores[1:].max() + 1


@pytest.mark.large_models
def test_the_cross_encoder_agrees_with_torch():
    transformers = pytest.importorskip("transformers")
    folder = (files := models.find("cross-encoder/ms-marco-MiniLM-L6-v2", models.EncoderBackend.Torch)).folder
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    cue, options = "What time does the boat depart?", {"return_tensors": "pt", "return_token_type_ids": True}
    wanted = [model(**tokenizer(cue, text, **options)).logits.item() for text in PASSAGES[:2]]
    assert rerankers.choose(folder).score(cue, PASSAGES[:2]) == pytest.approx(wanted, abs=0.4)
    as_on_a_gpu = Bert(files, ["CPUExecutionProvider"], rounded=False)
    pair = as_on_a_gpu.tokenizer.encode(cue, PASSAGES[0])
    assert as_on_a_gpu.logits(np.array(pair.ids), np.array(pair.type_ids)) == pytest.approx(
        wanted[:1], abs=1e-3
    )


@pytest.mark.large_models
def test_the_multilingual_encoder_finds_an_episode_from_a_cue_in_another_language(open_local):
    notes = {
        "the dog is ill": "Der Hund muss morgen zum Tierarzt",
        "train delayed": "电车晚点了一个小时",
        "cumpleaños de mi madre": "Mum turns sixty on Saturday",
        "prix du loyer": "Квартплата снова выросла",
    }
    db = open_local(encoder="multilingual")
    db.observe_many(notes.values())
    assert db.flush() == []
    reopened = open_local(encoder=None)
    assert {cue: texts(reopened.recall(cue))[0] for cue in notes} == notes
