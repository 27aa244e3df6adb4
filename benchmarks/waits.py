"""The calls that users wait for, in this installation and beside another, such as the release.

Each row runs in a process of its own, with the lexical encoder, once the kernels are loaded. Every figure is
a cost, so less is better. `--scale 0.1` takes a tenth of each size.
"""

import argparse
import contextlib
import csv
import functools
import gc
import io
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from datetime import UTC, datetime, timedelta
from pathlib import Path

import chatter
import observe
import psutil
import understanding
from measuring import print_table

from mnemolog import Memory, UnlearnTarget, cli

BATCH = 10_000
LIBRARIES = "import numpy, pyarrow, onnxruntime, tokenizers, pydantic, typer"
START = datetime(2030, 1, 1, tzinfo=UTC)
OPTIONS = argparse.Namespace()


def children_seconds():
    """The CPU time of the processes that this one has started, ended or not."""
    ended, running = resource.getrusage(resource.RUSAGE_CHILDREN), 0
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            running += sum(child.cpu_times()[:2])
    return ended.ru_utime + ended.ru_stime + running


def seconds(function, *arguments, **keywords):
    clock, elsewhere = (time.process_time, children_seconds) if OPTIONS.cpu else (time.perf_counter, float)
    before, started = elsewhere(), clock()
    function(*arguments, **keywords)
    return clock() - started + elsewhere() - before


def median_seconds(function, times):
    return statistics.median(seconds(function) for _ in range(times))


def scaled(size):
    return max(round(size * OPTIONS.scale), 1)


def opened(path, **options):
    return Memory.open(path, encoder="lexical", extractor="rules", **options)


def fill(db, turns):
    for start in range(0, len(turns), BATCH):
        db.observe_many(turns[start : start + BATCH])
    db.flush()


def english_turns(count):
    """One to three turns of the written chats, joined, as one of fifty people might say them."""
    files = sorted(Path(__file__).with_name("histories").glob("history-*.txt"))
    said, rng = [turn["text"] for file in files for turn in understanding.read(file)[0]], random.Random(0)
    return [
        {
            "text": " ".join(rng.choices(said, k=rng.randint(1, 3))),
            "speaker": f"Speaker {index // 25 % 25 * 2 + index % 2}",
            "session": f"talk {index // 25}",
            "at": START - timedelta(minutes=count - index),
        }
        for index in range(count)
    ]


def python(*arguments, **variables):
    # Warm caches include Python's bytecode, which pip writes when it installs.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, env=environment)


def command(folder):
    for encoder in ("lexical", "minilm"):
        with Memory.open(folder / encoder, encoder=encoder, extractor="rules") as db:
            fill(db, english_turns(50))
        recall = functools.partial(python, "-m", "mnemolog", "recall", folder / encoder, "Where do I live?")
        pairs = [(seconds(recall), seconds(python, "-c", LIBRARIES)) for _ in range(6)][1:]
        own, bare = map(statistics.median, zip(*pairs, strict=True))
        yield f"`mnemolog recall` in 50 turns, whole process, {encoder}, s", own
        yield "... in times a Python that imports the libraries", own / bare


def fresh(folder):
    def first_calls():
        for words in (["observe", "I live in Oslo.", "--encoder", "lexical"], ["recall", "Where do I live?"]):
            python("-m", "mnemolog", words[0], folder / "s", *words[1:], NUMBA_CACHE_DIR=folder / "empty")

    yield "`observe` and `recall` commands with no kernel compiled, s", seconds(first_calls)


def storing(folder):
    size = scaled(300_000)
    for name, make in (("English", english_turns), ("made-up", chatter.turns)):
        with opened(folder / name) as db:
            yield f"`observe_many` and `flush`, {size:,} {name} turns, s", seconds(fill, db, make(size))


def purging(folder):
    size, costs, now = scaled(50_000), [], [START]
    for due in (2, 20):
        with opened(folder / str(due), clock=lambda: now[0], auto_purge=False) as db:
            fill(
                db, [{**turn, "source": f"s{index % 500}"} for index, turn in enumerate(chatter.turns(size))]
            )
            for number in range(due):
                db.unlearn(UnlearnTarget.source(f"s{number}"), "asked")
            now[0] += timedelta(days=31)
            costs.append(seconds(db.purge_due))
            yield f"`purge_due` with {due} due, {size:,} episodes, s", costs[-1]
    yield "... 20 in times 2", costs[1] / costs[0]


def after_purge(folder):
    size, purges, recalls = scaled(50_000), [], []
    with opened(folder) as db:
        fill(db, [{**turn, "source": f"s{index % 500}"} for index, turn in enumerate(chatter.turns(size))])
        for number, cue in enumerate(chatter.cues(3, size)):
            db.recall(cue)
            purges.append(seconds(db.purge, db.unlearn(UnlearnTarget.source(f"s{number}"), "asked").audit_id))
            recalls.append(seconds(db.recall, cue))
    yield f"The first recall after a purge, {size:,} episodes, s", statistics.median(recalls)
    yield "... and the purge itself, s", statistics.median(purges)


def introspecting(folder):
    size = scaled(50_000)
    for name, make in (("English", english_turns), ("made-up", chatter.turns)):
        with opened(folder / name) as db:
            fill(db, make(size))
            cost = median_seconds(
                lambda: (db.observe("I think that tea is good. I like tea."), db.introspect()), 5
            )
            yield f"A write and `introspect`, {size:,} {name} turns, s", cost


def opinion(folder):
    costs, said = [], "I think that cats are better than dogs."
    for times in (300, 3000):
        with opened(folder / str(times)) as db:
            fill(db, [said] * times)
            costs.append(median_seconds(lambda: (db.observe(said), db.recall("Are cats better?")), 15))
            yield f"A write and a recall, with one opinion said {times:,} times, s", costs[-1]
    yield "... 3,000 in times 300", costs[1] / costs[0]


def reading(folder):
    def read(file):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            if cli.main(["ingest", str(folder / "store"), str(file), "--dry-run"]):
                raise SystemExit(f"{file} was not read")

    rows = [
        {"text": one["text"], "speaker": one["speaker"], "at": one["at"].isoformat(), **one["metadata"]}
        for one in chatter.turns(scaled(100_000))
    ]
    (folder / "first.txt").write_text("This one loads the code.\n")
    (folder / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with (folder / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    read(folder / "first.txt")
    for kind in ("jsonl", "csv"):
        yield f"`ingest --dry-run`, {len(rows):,} records of .{kind}, s", seconds(read, folder / f"a.{kind}")


def large(folder):
    size = scaled(1_000_000)
    with opened(folder) as db:
        for start in range(0, size, BATCH):
            db.observe_many(chatter.turns(min(BATCH, size - start), start))
        db.flush()
        db.recall("anything")
    for name in ("log", "snapshots"):
        files = [path for path in (folder / name).rglob("*") if path.is_file()]
        yield f"The folder `{name}`, {size:,} episodes, MB", sum(one.stat().st_size for one in files) / 2**20
    with opened(folder) as db:
        yield "... `replay`, s", seconds(db.replay)
        yield "... `verify`, which reads, hashes and follows lineage, s", seconds(db.verify)


def partitions(folder):
    size = scaled(1_000_000)
    with opened(folder, snapshot_after_events=None) as db:
        for number, start in enumerate(range(0, size, BATCH)):
            db.scope(f"agent {number}").observe_many(chatter.turns(min(BATCH, size - start), start))
        db.flush()
    with opened(folder) as db:
        yield f"`replay`, {size:,} episodes in scopes of {BATCH:,}, s", seconds(db.replay)


def durable(folder):
    for encoder in ("minilm", "lexical"):
        for number, pattern in enumerate(observe.PATTERNS):
            (own := folder / f"{encoder}{number}").mkdir()
            ratio = observe.measure(own, encoder, "rules", pattern, OPTIONS.scale)[-1]
            yield f"`observe` in times a bare durable write, by the wall clock, {encoder}, {pattern}", ratio


def idle(folder):
    names = [f"agent {number}" for number in range(scaled(2000))]
    with opened(folder) as db:
        db.observe_batch({f"first {number}": "Every partition is opened." for number in range(200)})
        tracemalloc.start()
        db.observe_batch(dict.fromkeys(names, "Ana likes a goat at the well."))
        db.recall_batch(dict.fromkeys(names, "Who had the goat?"))
        gc.collect()
        yield (
            "An idle loaded scope, with one episode and one fact, KB",
            tracemalloc.get_traced_memory()[0] / len(names) / 1000,
        )


ROWS = {
    row.__name__: row
    for row in (
        command,
        fresh,
        storing,
        purging,
        after_purge,
        introspecting,
        opinion,
        reading,
        large,
        partitions,
        durable,
        idle,
    )
}


def measure(name):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
        if name not in ("command", "fresh", "reading"):
            with opened(scratch) as db:
                fill(db, chatter.turns(4500))
                for cue in (*chatter.cues(3, 4500), "I live in Oslo."):
                    db.recall(cue)
                    db.scope("small").observe(cue)
                    db.scope("small").recall(cue)
                db.state_digest()
        return list(ROWS[name](Path(folder)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--beside", metavar="PYTHON", help="the interpreter of the other installation")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--here", action="store_true", help="run one row in this process, and print JSON")
    parser.parse_args(namespace=OPTIONS)
    if unknown := set(OPTIONS.rows) - ROWS.keys():
        parser.error(f"unknown rows: {', '.join(sorted(unknown))}")
    if OPTIONS.here:
        print(json.dumps(measure(*OPTIONS.rows)))
        return
    table, flags = [], ["--here", f"--scale={OPTIONS.scale}", *["--cpu"] * OPTIONS.cpu]
    for name in OPTIONS.rows or ROWS:
        runs = [
            json.loads(subprocess.check_output([interpreter, __file__, name, *flags]))
            for interpreter in filter(None, (sys.executable, OPTIONS.beside))
        ]
        for (label, own), *others in zip(*runs, strict=True):
            table.append([label, own, *(cell for _, other in others for cell in (other, other / own))])
            print(*table[-1], file=sys.stderr)
    print_table(["Measure", "Here", *["Beside", "Beside / here"] * bool(OPTIONS.beside)], table)


if __name__ == "__main__":
    main()
