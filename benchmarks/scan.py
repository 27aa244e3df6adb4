"""The exact top 10 of many signatures, beside faiss's IndexBinaryFlat on the same bits."""

import argparse
import time

import faiss
import numpy as np
from chatter import sentences
from measuring import percentiles, print_table, timed

from mnemolog.projections.hdc.bits import BITS
from mnemolog.projections.hdc.kernels import default_kernels
from mnemolog.projections.search.keywords import Postings
from mnemolog.projections.search.terms import terms

ROUNDS, QUERIES, K = 10, 30, 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signatures", type=int, default=100_000)
    count, kernels = parser.parse_args().signatures, default_kernels()
    texts = sentences(count + ROUNDS * QUERIES)
    stored, cues = np.split(kernels.bundle_seeds(*Postings.of(list(map(terms, texts))).telling()), [count])
    table, index = kernels.table(), faiss.IndexBinaryFlat(BITS)
    table.append(stored, np.arange(count))
    index.add(stored.view(np.uint8))
    if not np.array_equal(table.nearest(cues, K).distances, index.search(cues.view(np.uint8), K)[0]):
        raise SystemExit("the two scans disagree")

    ours, theirs = [], []
    for batch in np.split(cues, ROUNDS):  # in turns, so that both meet the same noise
        time.sleep(0.3)  # faiss's OpenMP threads spin for a while after a search
        ours += [timed(table.nearest, cue[None], K) for cue in batch]
        theirs += [timed(index.search, cue[None].view(np.uint8), K) for cue in batch]
    rows = [
        [name, *percentiles(ms), stored.nbytes / percentiles(ms)[0] / 1e6]
        for name, ms in (("mnemolog", ours), ("faiss", theirs))
    ]
    print_table([f"{count:,} signatures", "p50 ms", "p95 ms", "GB/s"], rows)
    print(f"mnemolog is {percentiles(theirs)[0] / percentiles(ours)[0]:.2f} times as fast")


if __name__ == "__main__":
    main()
