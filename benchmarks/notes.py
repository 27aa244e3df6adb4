"""Recall with filters on tags, importance and links, beside plain recall in a scope that has no notes."""

import argparse
import tempfile
from datetime import timedelta

from chatter import sentences
from measuring import percentiles, print_table, timed

from mnemolog import Memory

BATCH, CUES, LINKS = 50_000, 40, 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1_000_000)
    count = parser.parse_args().episodes
    texts = sentences(count)
    cues = texts[:: count // CUES][:CUES]

    def row(name, call):
        first = timed(call, cues[0])
        return [name, first, *percentiles([timed(call, cue) for cue in cues])]

    def store(db, fields):
        batches = (range(start, min(start + BATCH, count)) for start in range(0, count, BATCH))
        return [
            id for batch in batches for id in db.observe_many({"text": texts[n], **fields(n)} for n in batch)
        ]

    options = {"encoder": "lexical", "extractor": "none"}
    with tempfile.TemporaryDirectory() as folder, Memory.open(folder, **options) as db:
        store(db, lambda _: {})
        db.flush()
        rows = [row("recall, in a scope without notes", db.recall)]
    with tempfile.TemporaryDirectory() as folder, Memory.open(folder, **options) as db:
        ids = store(db, lambda n: {"importance": n % 11 / 10, "tags": [f"a{n % 10}", f"b{n % 997}"]})
        for number in range(LINKS):
            db.link(ids[number + 1], "solves", ids[0])
        db.flush()
        fading = {"min_importance": 0.7, "importance_half_life": timedelta(days=7)}
        rows += [
            row("recall, with notes on every episode", db.recall),
            row("recall, one tag in 10", lambda cue: db.recall(cue, tags=["a3"])),
            row("recall, importance with a half-life", lambda cue: db.recall(cue, **fading)),
            row("recall, by link", lambda cue: db.recall(cue, relation="solves")),
            row("count_episodes, two tags", lambda _: db.count_episodes(tags=["a3", "b5"])),
            row("get_context, 1,000 tokens", db.get_context),
        ]
    print(f"{count:,} episodes")
    print_table(
        ["call", "first, ms", "median", "p95"],
        [[name, *(f"{ms:.1f}" for ms in rest)] for name, *rest in rows],
    )


if __name__ == "__main__":
    main()
