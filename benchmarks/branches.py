"""What a checkpoint and a branch cost in a large store, and recall on a branch beside the main line.

A fifth of the events are one scope's, and the rest those of 1,000 agents, with the lexical encoder and no
extraction. Recall is in CPU time. Each measure has a process of its own, with the files in the page cache.
"""

import argparse
import itertools
import shutil
import tempfile
import time
from pathlib import Path

import chatter
from measuring import apart, percentiles, print_table, timed

from mnemolog import Memory
from mnemolog.eventlog import events, loading, times
from mnemolog.eventlog.chain import Draft, Head, link
from mnemolog.eventlog.storage import LocalStorage
from mnemolog.eventlog.store import Store, partition_of

AGENTS = 1000
BATCH = 10_000
CALLS = 100
LATE_SCOPES = 200
OWN_EPISODES = 100
OPTIONS = {"encoder": "lexical", "extractor": None}


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def cpu_ms(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return (time.process_time() - started) * 1000


def logged(store, sizes):
    """The scopes' episodes as rows, which is several times quicker than to observe them."""
    heads, start = {number: store.log(number).head for number in store.partition_numbers}, 0
    for name, count in sizes.items():
        scope = store.scope_id(name)
        number, staged = partition_of(scope), [events.ScopeNamed(name)]
        for first in range(start, start + count, BATCH):
            for turn in chatter.turns(min(BATCH, start + count - first), first):
                staged.append(events.Observed(**{**turn, "at": times.to_micros(turn["at"], "at")}))
            rows = link([Draft(event, scope, 0) for event in staged], number, heads[number], 0)
            heads[number], staged = Head(rows[-1].seq, rows[-1].chain_hash), []
            yield rows
        start += count


def build(folder, total):
    """The last of the events are written as usual, so that every partition has segments past its packs."""
    sizes = {"default": total // 5, **{f"agent-{one}": total * 4 // 5 // AGENTS for one in range(AGENTS)}}
    store = Store(LocalStorage(folder), "create")
    loading.load(store, logged(store, sizes))
    with Memory.open(folder, **OPTIONS) as db:
        for one in range(LATE_SCOPES):
            db.scope(f"late-{one}").observe_many(chatter.turns(total // 100 // LATE_SCOPES or 1))
        db.recall("so that the large scope has its snapshot")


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
        for line in lines:
            line.recall(first)
            line.observe_many(chatter.turns(OWN_EPISODES, episodes))
        # In alternating order, since the second of two finds the cue's terms and the caches warm.
        samples = [
            [cpu_ms(line.recall, cue) for line in lines[::step]][::step]
            for cue, step in zip(cues, itertools.cycle([1, -1]), strict=False)
        ]
        main, branch = (percentiles(one) for one in zip(*samples, strict=True))
    return [("p50", main[0], branch[0]), ("p95", main[1], branch[1])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the stores for the next run")
    options = parser.parse_args()
    folder, name = options.keep or Path(tempfile.mkdtemp()), f"run-{time.time_ns()}"
    made, read = [], []
    for total in options.events:
        if not (store := folder / str(total)).exists():
            apart(build, store, total)
        made.append(apart(make, store, name))
        for scope, episodes in ("default", total // 5), ("agent-7", total * 4 // 5 // AGENTS):
            rows = apart(recalls, store, name, scope, episodes)
            read += [(total, episodes, what, one, other, other / one) for what, one, other in rows]
    print_table(["Events", "Checkpoint, ms", "Branch, ms", "CPU for both, ms", "Bytes added"], made)
    print_table(["Events", "Episodes in the scope", "Recall", "Main line, CPU ms", "Branch", "Ratio"], read)
    if options.keep is None:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
