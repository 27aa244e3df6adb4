"""What a checkpoint and a branch cost in a large store, and recall on a branch beside the main line.

Half of the events are one scope's, and half those of 1,000 agents, with the lexical encoder and no
extraction. Each measure runs in a process of its own, with the files in the page cache.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import chatter
from measuring import apart, percentiles, print_table, timed

from mnemolog import Memory

AGENTS = 1000
BATCH = 10_000
CALLS = 300
OWN_EPISODES = 100
OPTIONS = {"encoder": "lexical", "extractor": None}


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def build(store, events):
    half = events // 2
    with Memory.open(store, **OPTIONS, memory_budget="1GiB") as db:
        for agent in range(AGENTS):
            db.scope(f"agent-{agent}").observe_many(chatter.turns(half // AGENTS, agent))
        for start in range(0, half, BATCH):
            db.observe_many(chatter.turns(min(BATCH, half - start), start))


def make(store, name):
    """From a handle that has just been opened, and so has read nothing yet."""
    with Memory.open(store, **OPTIONS) as db:
        before, cpu = size(store), time.process_time()
        checkpoint, branch = timed(db.checkpoint, name), timed(db.branch, name, at=name)
        cpu = (time.process_time() - cpu) * 1000
        return sum(db.status().heads.values()), checkpoint, branch, cpu, size(store) - before


def recalls(store, name, scope, episodes):
    """Both lines get the same further episodes, and then the same cues in turn."""
    with Memory.open(store, **OPTIONS, scope=scope, track_access=False) as db:
        db.scope("agent-0").recall("to load the kernels")
        lines, (first, *cues) = (db, db.branch(name)), chatter.cues(CALLS + 1, episodes)
        firsts = [timed(line.recall, first) for line in lines]
        for line in lines:
            line.observe_many(chatter.turns(OWN_EPISODES, episodes))
        samples = [[timed(line.recall, cue) for line in lines] for cue in cues]
        main, branch = (percentiles(one) for one in zip(*samples, strict=True))
    return [("first", *firsts), ("p50", main[0], branch[0]), ("p95", main[1], branch[1])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the stores for the next run")
    options = parser.parse_args()
    folder, name = options.keep or Path(tempfile.mkdtemp()), f"run-{time.time_ns()}"
    made, read = [], []
    for events in options.events:
        if not (store := folder / str(events)).exists():
            apart(build, store, events)
        made.append(apart(make, store, name))
        for scope, episodes in ("default", events // 2), ("agent-7", events // 2 // AGENTS):
            rows = apart(recalls, store, name, scope, episodes)
            read += [(events, episodes, what, one, other, other / one) for what, one, other in rows]
    print_table(["Events", "Checkpoint, ms", "Branch, ms", "CPU for both, ms", "Bytes added"], made)
    print_table(["Events", "Episodes in the scope", "Recall", "Main line, ms", "Branch, ms", "Ratio"], read)
    if options.keep is None:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
