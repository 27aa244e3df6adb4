"""Unlearning a concept that 1,000 of 100,000 episodes mention, beside rebuilding the scope by replay."""

import argparse
import tempfile
from datetime import UTC, datetime, timedelta

from chatter import sentences
from measuring import percentiles, print_table, timed

from mnemolog import Memory, UnlearnTarget

NAMES, BATCHES = ["Quentin", "Xiomara", "Hjalmar", "Chiyoko", "Wojciech"], 20


def read_everything(db):
    db.flush()
    return db.recall("who likes tea?"), db.what_about("Ines"), db.what_do_i_believe("Ines"), db.self_vector()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100_000)
    count, now = parser.parse_args().episodes, [datetime(2025, 1, 1, tzinfo=UTC)]
    texts = sentences(count)
    for number in range(count):
        if number % 100 <= len(NAMES):
            texts[number] = (
                f"{[*NAMES, 'Ines'][number % 100]} likes {texts[number].split()[0]}. {texts[number]}"
            )
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory.open(folder, encoder="lexical", clock=lambda: now[0]) as db,
    ):
        for start in range(0, count, count // BATCHES):
            db.observe_many(texts[start : start + count // BATCHES])
            now[0] += timedelta(hours=1)  # each batch is an epoch
        read_everything(db)
        hides, recomputes = [], []
        for name in NAMES:
            hides.append(timed(db.unlearn, UnlearnTarget.concept(name), "benchmark"))
            recomputes.append(hides[-1] + timed(read_everything, db))
        report = db.unlearn_history()[-1]
        purge_ms = timed(db.purge, report.audit_id)
        replay = db.replay()
    print(f"{report.episodes_removed:,} of {count:,} episodes, with {report.facts_removed:,} assertions")
    rows = [
        ["hidden", f"{percentiles(hides)[0]:.0f}", f"{max(hides):.0f}"],
        ["hidden, and all read again", f"{percentiles(recomputes)[0]:.0f}", f"{max(recomputes):.0f}"],
        ["the last is purged, from every file", f"{purge_ms:.0f}", ""],
        [f"replay of {replay.events:,} events", f"{replay.seconds * 1000:.0f}", ""],
    ]
    print_table(["until", f"median of {len(NAMES)}, ms", "worst"], rows)


if __name__ == "__main__":
    main()
