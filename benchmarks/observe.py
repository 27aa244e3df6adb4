"""The latency of a durable `observe`, beside a bare fsynced Parquet write on the same disk."""

import argparse
import itertools
import tempfile
from pathlib import Path

from measuring import bare_parquet_write, percentiles, print_table, timed

from mnemolog import Memory

PATTERNS = {"10 bursts of 100": (10, 100), "2,000 without a pause": (1, 2000)}
NAMES, THINGS = (
    ["Ines", "Otto", "Pia", "Ravi", "Wen"],
    ["tea", "chess", "rowing", "jazz", "maps", "figs", "opera"],
)


def turn(number):
    """A chat turn of usual length. Every fourth states a fact, which is extracted in the same commit."""
    name, thing = NAMES[number % len(NAMES)], THINGS[number % len(THINGS)]
    opening = f"{name} likes {thing}." if number % 4 == 0 else f"Did you hear from {name} about the {thing}?"
    return f"{opening} We went over it for {number} minutes on the way back, and then the rain came down."


def measure(folder, encoder, extractor, pattern, scale=1.0):
    rounds, calls = PATTERNS[pattern]
    calls = max(round(calls * scale), 1)
    bare, observes = [], []
    with Memory.open(folder / "store", encoder=encoder, extractor=extractor) as db:
        db.observe("the first write loads the model")
        for round_ in range(rounds):
            db.flush()  # the bare write has the machine to itself; observe shares it with its own workers
            texts = [turn(round_ * calls + call) for call in range(calls)]
            bare += [timed(bare_parquet_write, folder, text) for text in texts]
            observes += [timed(db.observe, text, speaker="Ana", session="s1") for text in texts]
    return [
        f"{encoder}, {extractor}",
        pattern,
        *percentiles(observes),
        *percentiles(bare),
        percentiles(observes)[0] / percentiles(bare)[0],
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", type=Path, help="a folder on the disk to measure")
    rows = []
    kinds = ("minilm", "reader"), ("minilm", "rules"), ("lexical", "rules")
    for kind, pattern in itertools.product(kinds, PATTERNS):
        with tempfile.TemporaryDirectory(dir=parser.parse_args().on) as folder:
            rows.append(measure(Path(folder), *kind, pattern))
    print_table(["encoder", "calls", "observe p50 ms", "p95", "bare p50 ms", "p95", "ratio of p50s"], rows)


if __name__ == "__main__":
    main()
