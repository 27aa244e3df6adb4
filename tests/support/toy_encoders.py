"""An encoder for tests, steered through files so that it also obeys in another process."""

import os
import time
import zlib
from pathlib import Path

import numpy as np


def toy_encoder(name="toy", dimensions=64, fault=None):
    """Counts words, taking "automobile" for "car". `fault` is a `Fault`."""
    word, action, switch, entered = (None,) * 4 if fault is None else fault.settings

    class Toy:  # local, so that Ray pickles it by value
        def encode(self, texts):
            vectors = np.zeros((len(texts), dimensions))
            for vector, text in zip(vectors, texts, strict=True):
                for token in text.lower().replace("automobile", "car").split():
                    vector[zlib.crc32(token.encode()) % dimensions] += 1
            if word is None or not any(word in text for text in texts) or not Path(switch).exists():
                return vectors
            Path(entered).touch()
            if action == "raise":
                raise RuntimeError(f"choked on {texts}")
            if action == "exit":
                os._exit(1)
            while action == "stall" and Path(switch).exists():
                time.sleep(0.01)
            spoiled = {"nan": vectors * np.nan, "flat": vectors[0], "short": vectors[1:], "words": texts}
            return spoiled.get(action, vectors)

    encoder = Toy()
    encoder.name = name
    return encoder


class Fault:
    """Until `lift`, the encoder does `action` on any call with a text that holds `word`."""

    def __init__(self, folder, word, action):
        self._switch, self._entered = folder / "fault-on", folder / "fault-entered"
        self._switch.touch()
        self.settings = word, action, str(self._switch), str(self._entered)

    def wait_until_met(self):
        deadline = time.monotonic() + 60
        while not self._entered.exists():
            assert time.monotonic() < deadline, "the encoder never got the text"
            time.sleep(0.01)

    def lift(self):
        self._switch.unlink(missing_ok=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lift()
