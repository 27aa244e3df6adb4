"""The real architectures, tiny and untrained, on torch and on onnxruntime; and the real weights, by hand.

torch takes seconds to import, so all of CI's use of it is one test.
"""

import json
import shutil
import warnings

import numpy as np
import pytest
from toy_media import VIDEO_SETTINGS, made_media, pictures, sound, video

from mnemolog import (
    AudioClip,
    EncoderConfig,
    EncoderError,
    EncoderRole,
    GpuConfig,
    ImageClip,
    LlamaTextEncoder,
    VideoClip,
    VJepa2Encoder,
    Wav2VecBertEncoder,
)

CAPTIONS = ["a boat leaves the harbour", "the kettle is on", "rain on the roof"]
SMALL = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2}


def save_tiny_models(folder):
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    torch.manual_seed(0)
    predictor = {"pred_hidden_size": 12, "pred_num_hidden_layers": 1, "pred_num_attention_heads": 2}
    made = {
        "video": transformers.VJEPA2Model(transformers.VJEPA2Config(crop_size=32, **SMALL, **predictor)),
        "audio": transformers.Wav2Vec2BertModel(
            transformers.Wav2Vec2BertConfig(intermediate_size=64, **SMALL)
        ),
        "text": transformers.LlamaForCausalLM(
            transformers.LlamaConfig(vocab_size=32, intermediate_size=64, **SMALL)
        ),
    }
    for name, model in made.items():
        model.eval().save_pretrained(folder / name)
    (folder / "video/video_preprocessor_config.json").write_text(json.dumps(VIDEO_SETTINGS))
    transformers.SeamlessM4TFeatureExtractor().save_pretrained(folder / "audio")
    words = sorted({"?", *" ".join(CAPTIONS).split()})
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "text/tokenizer.json"))
    return made


def export(model, folder, name, example, **fixed):
    import torch

    class States(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, given):
            return self.model(**{name: given}, **fixed).last_hidden_state

    (folder / "onnx").mkdir()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            States().eval(),
            (torch.from_numpy(example),),
            folder / "onnx/model.onnx",
            input_names=[name],
            output_names=["last_hidden_state"],
            dynamic_axes={name: {1: "length"}},
            dynamo=False,
        )


def test_tiny_models_of_the_same_architectures(open_local, tmp_path):
    torch = pytest.importorskip("torch")
    pytest.importorskip("onnx")
    made = save_tiny_models(tmp_path)
    options = {f"{name}_encoder": tmp_path / name for name in made}
    with open_local(**options) as db:
        stored = [db.observe_multimodal(video(n), sound(n), caption) for n, caption in enumerate(CAPTIONS)]
        assert db.flush() == []

    db = open_local()  # the store knows where its models are
    cues = video(1), ImageClip(pictures(1)[5]), sound(1), AudioClip(sound(1).samples / 4, made_media.RATE)
    assert [db.recall(cue).matches[0].episode_id for cue in cues] == [stored[1]] * 4
    for name in made:
        assert len({db.extract_modality_signature(episode, name) for episode in stored}) == 3
    assert db.extract_modality_signature(stored[0], "text") == LlamaTextEncoder(
        tmp_path / "text"
    ).encode_and_project(CAPTIONS[0])
    for odd in (
        AudioClip(np.zeros(1), 96_000),
        AudioClip(np.zeros(9000), 8000),
        ImageClip(np.zeros((1, 900), np.uint8)),
    ):
        assert len(db.recall(odd).matches) == 3

    export(
        made["video"],
        tmp_path / "video",
        "pixel_values_videos",
        np.zeros((1, 4, 3, 32, 32), np.float32),
        skip_predictor=True,
    )
    export(made["audio"], tmp_path / "audio", "input_features", np.zeros((1, 9, 160), np.float32))
    for kind, name, given in (VJepa2Encoder, "video", video(2)), (Wav2VecBertEncoder, "audio", sound(2)):
        on_onnx, on_torch = kind(tmp_path / name), kind(tmp_path / name, backend="candle")
        assert on_onnx.config.source.endswith(".onnx")
        assert on_onnx.config.weight_sha != on_torch.config.weight_sha
        assert np.allclose(on_onnx.encode(given), on_torch.encode(given), atol=1e-3)
    assert open_local().recall(video(2)).matches[0].episode_id == stored[2]  # an export changes no store
    exported = EncoderConfig(EncoderRole.VJepa2, source=str(tmp_path / "video/onnx/model.onnx"))
    assert db.migrate_encoders(exported) == []
    assert open_local().encoder_versions()[EncoderRole.VJepa2].source == exported.source
    assert open_local().recall(video(2)).matches[0].episode_id == stored[2]

    shutil.copy(tmp_path / "audio/model.safetensors", tmp_path / "text")
    with pytest.raises(EncoderError, match="lack"):
        LlamaTextEncoder(tmp_path / "text").encode("the kettle")
    if not torch.cuda.is_available():
        for backend in "torch", "onnx":
            insisting = VJepa2Encoder(
                tmp_path / "video", backend=backend, gpu=GpuConfig(use_cuda=True, fallback_to_cpu=False)
            )
            with pytest.raises(EncoderError, match="CUDA"):
                insisting.encode(video(1))


@pytest.mark.large_models
@pytest.mark.parametrize(
    ("kind", "files"), [(VideoClip, made_media.video_files), (AudioClip, made_media.sound_files)]
)
def test_with_the_real_weights_a_copy_recalls_its_original(open_local, tmp_path, kind, files):
    db = open_local()
    made = [files(tmp_path, seed) for seed in range(10)]
    stored = [db.observe_multimodal(**{kind.modality: original}) for original, _ in made]
    assert db.flush() == []
    for damage in "re-encoded", "trimmed", "noisy":
        found = [db.recall(kind.from_file(copies[damage])).matches[0].episode_id for _, copies in made]
        assert sum(np.equal(found, stored)) >= 9, damage


@pytest.mark.large_models
def test_a_real_language_model_puts_like_captions_closer():
    encoder = LlamaTextEncoder("HuggingFaceTB/SmolLM2-135M-Instruct")
    texts = "A dog runs along the beach.", "A puppy is running on the sand.", "The invoice is due in March."
    dog, puppy, invoice = map(encoder.encode_and_project, texts)
    assert dog.similarity(puppy) > dog.similarity(invoice) + 0.1
    assert dog.similarity(invoice) < 0.6
