"""The top 10 of many signatures, beside faiss's IndexBinaryFlat on the same bits.

The signatures are lexical ones of generated conversations. Given a folder of conversations, as for
recall.py, the benchmark is repeated on projections of blends of their MiniLM embeddings.
"""

import argparse
import time
from pathlib import Path

import faiss
import numpy as np
import signatures
from measuring import percentiles, print_table, timed

from mnemolog.projections.cpus import cpu_count
from mnemolog.projections.hdc.bits import BITS
from mnemolog.projections.hdc.devices import Device

K, BATCH, CUES, ROUNDS = 10, 64, 320, 2
CHECKED_CUES = 16  # against faiss
SLOW_CUES = 8  # of each round, for the single scans that take long


def in_turns(ours, theirs, batches, their_batches):
    """The milliseconds of each call. The two take turns, so that both meet the same noise.

    For a single cue faiss is timed on one thread too, and its better median counts.
    """
    ours(batches[0], K)
    our_ms, their_ms = (
        [],
        {threads: [] for threads in (1 if len(batches[0]) == 1 else cpu_count(), cpu_count())},
    )
    for turn in range(ROUNDS):
        time.sleep(0.3)  # faiss's OpenMP threads spin for a while after a search
        our_ms += [timed(ours, cues, K) for cues in batches[turn::ROUNDS]]
        for threads, ms in their_ms.items():
            faiss.omp_set_num_threads(threads)
            ms += [timed(theirs, cues.view(np.uint8), K) for cues in their_batches[turn::ROUNDS]]
    ours_p50, theirs_p50 = percentiles(our_ms)[0], min(percentiles(ms)[0] for ms in their_ms.values())
    return [*percentiles(our_ms), round(theirs_p50, 1), round(theirs_p50 / ours_p50, 1)]


def indexed(kernels, stored, cues):
    table, index = kernels.table(), faiss.IndexBinaryFlat(BITS)
    table.append(stored, np.arange(len(stored)))
    index.add(stored.view(np.uint8))
    theirs = index.search(cues[:CHECKED_CUES].view(np.uint8), K)[0]
    for count in (1, BATCH):
        if not np.array_equal(table.nearest(cues[:count], K).distances[:CHECKED_CUES], theirs[:count]):
            raise SystemExit("the exact scan and faiss disagree")
    return table, index


def measure(name, kernels, stored, cues):
    singles, few = cues[:, None], cues[: ROUNDS * SLOW_CUES, None]
    table, index = indexed(kernels, stored[: len(stored) // 10], cues)
    rows = [
        [f"exact, one cue, {len(table):,} rows", *in_turns(table.nearest, index.search, singles, few), ""]
    ]

    table, index = indexed(kernels, stored, cues)
    batches = np.split(cues, CUES // BATCH)
    exact = np.concatenate([table.nearest(batch, K).labels for batch in batches])
    found = table.search(cues, K).labels
    agreement = np.mean([np.isin(*pair).mean() for pair in zip(found, exact, strict=True)])
    rows += [
        ["exact, one cue", *in_turns(table.nearest, index.search, few, few), ""],
        [f"exact, {BATCH} cues", *in_turns(table.nearest, index.search, batches, batches[:ROUNDS]), ""],
        ["prefiltered, one cue", *in_turns(table.search, index.search, singles, few), f"{agreement:.2%}"],
    ]
    header = [
        f"{len(stored):,} {name}",
        "p50 ms",
        "p95 ms",
        "faiss p50 ms",
        "times as fast",
        "of the exact top",
    ]
    print_table(header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--signatures", type=int, default=1_000_000)
    options, device = parser.parse_args(), Device("cpu")
    count, kernels = options.signatures, device.kernels()
    print(f"{device.describe()}; faiss {faiss.__version__}, {faiss.get_compile_options()}\n")
    if options.folder:
        measure("projected embeddings", kernels, *signatures.embedded(kernels, count, CUES, options.folder))
    measure("lexical signatures", kernels, *signatures.lexical(kernels, count, CUES))


if __name__ == "__main__":
    main()
