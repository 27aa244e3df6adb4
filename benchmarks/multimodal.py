"""Whether a damaged copy of a clip or a sound recalls its original, with the real models.

    python benchmarks/multimodal.py [--count 10] [--only video|audio|kernels]

The first run downloads 3.5 GB of weights.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import made_media
import numpy as np
from measuring import percentiles, print_table, timed

from mnemolog import HV, AudioClip, Memory, MultimodalSignatures, VideoClip, VJepa2Encoder, Wav2VecBertEncoder
from mnemolog.projections.hdc.kernels import default_kernels
from mnemolog.workers.encoding.worker import quantise

KINDS = {
    "video": (VideoClip, VJepa2Encoder, made_media.video_files),
    "audio": (AudioClip, Wav2VecBertEncoder, made_media.sound_files),
}


def recording(kind):
    """An encoder that keeps its raw latents, so that they need not be computed twice."""

    class Recording(kind):
        raw = []  # noqa: RUF012

        def latents(self, clip):
            for latent in super().latents(clip):
                self.raw.append(latent)
                yield latent

    return Recording()


def between_pairs(signatures):
    similarities = [a.similarity(b) for a, b in itertools.combinations(signatures, 2)]
    return float(np.mean(similarities)), max(similarities)


def copies(modality, count, folder):
    clip, kind, files = KINDS[modality]
    made, encoder = [files(folder, seed) for seed in range(count)], recording(kind)
    encoder.load()
    with Memory.open(folder / modality, encoder="lexical", **{f"{modality}_encoder": encoder}) as db:
        started, cpu = time.perf_counter(), time.process_time()
        stored = [db.observe_multimodal(**{modality: original}) for original, _ in made]
        if failed := db.flush():
            raise SystemExit(failed[0].error)
        cost = [modality, (time.perf_counter() - started) / count, (time.process_time() - cpu) / count]
        raw = [HV(words) for words in default_kernels().project(quantise(np.stack(encoder.raw)))]
        signatures = [db.extract_modality_signature(episode, modality) for episode in stored]
        print_table(
            ["Different originals", "Mean similarity", "Highest"],
            [
                [f"{modality}, raw latents", *between_pairs(raw)],
                [f"{modality}, stored", *between_pairs(signatures)],
            ],
        )
        rows = []
        for damage in made[0][1]:
            found = [db.recall(clip.from_file(own[damage]), k=count).matches for _, own in made]
            first = sum(matches[0].episode_id == one for matches, one in zip(found, stored, strict=True))
            pairs = list(zip(found, stored, strict=True))
            right = [next(m.confidence for m in matches if m.episode_id == one) for matches, one in pairs]
            wrong = [next(m.confidence for m in matches if m.episode_id != one) for matches, one in pairs]
            rows.append(
                [f"{modality}, {damage}", f"{first} of {count}", float(np.mean(right)), float(np.mean(wrong))]
            )
    print_table(["Copy", "Original first", "Its mean confidence", "That of the best other"], rows)
    print_table(["Storing and encoding one", "Seconds", "CPU seconds"], [cost])


def kernels():
    rng = np.random.default_rng(0)
    encoder, latent = Wav2VecBertEncoder(), rng.normal(size=1024).astype(np.float32)
    dense = rng.choice(np.float32([-1, 1]), (8192, 1024))
    three = MultimodalSignatures(*(HV.random(rng) for _ in range(3)))
    work = {
        "Projecting a 1024-d latent": lambda: encoder.project(latent),
        "The same by a dense sign matrix, in numpy": lambda: np.packbits(dense @ latent > 0),
        "Binding three modalities": three.bound,
    }
    rows = [[name, *percentiles([timed(one) for _ in range(301)][1:])] for name, one in work.items()]
    print_table(["Operation", "Median ms", "95th percentile"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--only", choices=[*KINDS, "kernels"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for modality in KINDS:
            if arguments.only in (None, modality):
                copies(modality, arguments.count, Path(folder))
    if arguments.only in (None, "kernels"):
        kernels()


if __name__ == "__main__":
    main()
