"""What the largest legal text costs the next recall, in CPU time and peak memory.

python benchmarks/largest.py KIND [--encoder minilm] [--cue]
"""

import argparse
import os
import resource
import tempfile
import time

import numpy as np
from measuring import print_table

from mnemolog import Memory
from mnemolog.eventlog.checks import MAX_TEXT_CHARS

KINDS = {
    "han": lambda n: random_text(np.arange(0x4E00, 0x9FFF), n),  # nearly every pair is a new term
    "latin": lambda n: random_text(np.array([*map(ord, "abcdefghijklmnopqrstuvwxyzé     ")]), n),
    "marks": lambda n: "a" + "\u0301\u0316" * (n // 2 - 1),
    "ligature": lambda n: "\ufdfa" * n,  # 18 characters each, once normalised
}


def random_text(code_points, chars):
    chosen = np.random.default_rng(0).choice(code_points.astype(np.uint16), chars)
    return chosen.tobytes().decode("utf-16-le")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("--encoder", default="lexical")
    parser.add_argument("--cue", action="store_true", help="recall with the text, and don't store it")
    parser.add_argument("--chars", type=int, default=MAX_TEXT_CHARS)
    arguments = parser.parse_args()
    text = KINDS[arguments.kind](arguments.chars)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # the store stays open
        db = Memory.open(folder, runtime="local", encoder=arguments.encoder)
        db.observe("A first episode, so that the kernels are compiled. 你好")
        db.recall("kernels")
        before, started = peak_megabytes(), time.process_time()
        if not arguments.cue:
            db.observe(text)
        db.recall(text if arguments.cue else text[:20])
        row = [arguments.kind, time.process_time() - started, peak_megabytes() - before]
        print_table(["Text", "CPU seconds", "Peak MB added"], [row])
    print(end="", flush=True)
    os._exit(0)  # a model would go on encoding for minutes


if __name__ == "__main__":
    main()
