"""Media encoders that need no torch: the real decoding and windows, with sums in place of a network."""

import json
import sys
import time
from pathlib import Path

import numpy as np

from mnemolog import AudioClip, LlamaTextEncoder, VideoClip, VJepa2Encoder, Wav2VecBertEncoder

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
import made_media

SIZE = 48
VIDEO_SETTINGS = {
    "size": {"shortest_edge": 36},
    "crop_size": {"height": 32, "width": 32},
    "image_mean": [0.5, 0.5, 0.5],
    "image_std": [0.25, 0.25, 0.25],
}


def pictures(seed, seconds=2):
    return made_media.scene(seed, seconds, fps=5, width=48, height=36)


def video(seed, seconds=2):
    return VideoClip(pictures(seed, seconds), 5)


def sound(seed, seconds=1):
    return AudioClip(made_media.tune(seed, seconds), made_media.RATE)


def toy_encoders(folder, weights="first"):
    """As options. A model fails while `folder` has a file "fail", and waits while it has "stall"."""
    folder, calls = Path(folder), Path(folder) / f"calls-{weights}"

    class Toy:  # local, so that Ray pickles it by value
        def _network(self):
            def run(inputs):
                with calls.open("a") as file:
                    file.write(".")
                while (folder / "stall").exists():
                    time.sleep(0.01)
                if (folder / "fail").exists():
                    raise RuntimeError("out of order")
                return np.roll(inputs["features"], len(weights))[None] + 40  # a large mean, like a real one's

            return run

    class Video(Toy, VJepa2Encoder):
        def _feed(self, window):
            pixels = super()._feed(window)["pixel_values_videos"]
            return {"features": pixels.reshape(-1, 3, 4, 8, 4, 8).mean(axis=(0, 3, 5)).ravel()}

    class Audio(Toy, Wav2VecBertEncoder):
        def _feed(self, window):
            power = np.abs(np.fft.rfft(window, 48_000))[:12_000].reshape(SIZE, -1).mean(axis=1)
            return {"features": power / (power.max() or 1)}

    class Text(Toy, LlamaTextEncoder):
        def _feed(self, window):
            return {"features": np.bincount([ord(letter) % SIZE for letter in window], minlength=SIZE)}

    options = {}
    for name, kind in ("video_encoder", Video), ("audio_encoder", Audio), ("text_encoder", Text):
        (model := folder / f"{name}-{weights}").mkdir(parents=True, exist_ok=True)
        (model / "model.safetensors").write_text(f"{name} {weights}")
        for file, settings in {
            "config.json": {"model_type": kind._model_type, "hidden_size": SIZE},
            "video_preprocessor_config.json": VIDEO_SETTINGS,
            "preprocessor_config.json": {"sampling_rate": 16_000},
        }.items():
            (model / file).write_text(json.dumps(settings))
        options[name] = kind(model)
    return options


def calls(folder, weights="first"):
    """How many windows the models with these weights have been given."""
    path = Path(folder) / f"calls-{weights}"
    return len(path.read_text()) if path.exists() else 0


def media_bytes(store):
    """The content of each media file in a store's folder, by name."""
    return {path.name: path.read_bytes() for path in Path(store, "log/media").rglob("*") if path.is_file()}
