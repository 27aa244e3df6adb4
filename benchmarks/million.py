"""Speed and size of one scope as it grows to a million episodes, with the lexical encoder.

`chatter.turns` says how the episodes are made. Each measure runs in a process of its own, with the files in
the page cache. The memory figures need Linux. A million takes about 4 minutes and 2 GB of disk.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import chatter
from measuring import apart, bare_parquet_write, percentiles, print_table, timed
from plotting import log_log_plot

from mnemolog import Memory, Query
from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder

BATCH = 10_000
CALLS = 200
MODEL_EPISODES = 1500
PARTS = ("use", "replay", "model", "cli")
ROWS = {
    "searchable": "`observe_many`, durable and searchable, episodes/s",
    "extracted": "The same, until all facts are extracted too",
    "disk": "Log on disk, MB",
    "snapshot": "Snapshot on disk, MB",
    "first": "Open and first recall, from the snapshot, ms",
    "private": "Private memory added by the scope, loaded from its snapshot, after the recalls, MB",
    "mapped": "Mapped pages, MB",
    "recall": "`recall` p50, ms",
    "recall95": "`recall` p95, ms",
    "first_filter": "The first `recall` that filters on a metadata key, ms",
    "filtered": "`recall` with metadata and time filters p50, ms",
    "filtered95": "The same, p95, ms",
    "after_write": "`recall` right after an `observe` p50, ms",
    "observe": "`observe` p50, ms",
    "bare": "A bare durable Parquet write p50, ms",
    "replay": "`replay`, with every hash and the digest, events/s",
}
PLOTTED = {
    "recall": "recall p50",
    "recall95": "recall p95",
    "filtered": "with filters p50",
    "observe": "observe p50",
}


def memory_mb():
    """Private and mapped, with the allocators' spare pages counted as private."""
    status = Path("/proc/self/status").read_text()
    return [int(re.search(rf"{name}:\s*(\d+)", status)[1]) / 1024 for name in ("RssAnon", "RssFile")]


def size_mb(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def warm_up(folder):
    """So that no measure includes compiling a kernel, which happens once after installing."""
    with Memory.open(folder, encoder="lexical") as db:
        db.observe_many(chatter.turns(9000))
        db.flush()
        for query in (*chatter.cues(10, 9000), *filtered(chatter.cues(10, 9000), 9000), "I live in Oslo."):
            db.recall(query)
        db.observe("One more.")
        db.replay()


def filtered(cues, size):
    until = chatter.turns(1, size * 3 // 4)[0]["at"]
    return [Query(cue_text=cue, metadata={"topic": {"lt": 10}}, valid_as_of=until) for cue in cues]


def build(store, size):
    batches = [chatter.turns(min(BATCH, size - start), start) for start in range(0, size, BATCH)]
    last = batches[-1][-1]["text"]
    # A recall would otherwise wait for the facts as well.
    with Memory.open(store, encoder="lexical", encode_wait=0) as db:
        db.scope("warm").observe_many(batches[0][:100])
        db.scope("warm").recall(last)
        started = time.perf_counter()
        while batches:
            ids = db.observe_many(batches.pop(0))
        found = [match.episode_id for match in db.recall(last).matches]
        searchable = time.perf_counter() - started
        db.flush()
        extracted = time.perf_counter() - started
    if ids[-1] not in found:
        raise SystemExit("the last episode was not found")
    return {"searchable": size / searchable, "extracted": size / extracted}


def open_and_read(store, cues, queries):
    started = time.perf_counter()
    db = Memory.open(store)
    db.recall(cues[0])
    figures = {"first": (time.perf_counter() - started) * 1000}
    figures["recall"], figures["recall95"] = percentiles([timed(db.recall, cue) for cue in cues[1:]])
    figures["first_filter"] = timed(db.recall, queries[0])
    figures["filtered"], figures["filtered95"] = percentiles([timed(db.recall, one) for one in queries[1:]])
    figures["private"], figures["mapped"] = memory_mb()
    db.close()
    return figures


def baseline(store, cues):
    """The memory of a process that has done the same with a scope of 100 episodes."""
    with Memory.open(store, scope="warm") as db:
        for cue in cues:
            db.recall(cue)
        return memory_mb()


def write_and_read(store, size, cues, scratch):
    observes, recalls, bare = [], [], []
    with Memory.open(store) as db:
        db.recall(cues[0])
        for turn, cue in zip(chatter.turns(CALLS, size), cues, strict=True):
            bare.append(timed(bare_parquet_write, scratch, turn["text"]))
            observes.append(timed(db.observe, **turn))
            recalls.append(timed(db.recall, cue))
    samples = {"observe": observes, "after_write": recalls, "bare": bare}
    return {name: percentiles(times)[0] for name, times in samples.items()}


def replay(store):
    with Memory.open(store) as db:
        db.scope("warm").state_digest()
        report = db.replay()
        if report.state_digest != db.state_digest():
            raise SystemExit("the snapshot and the log give different states")
    return {"replay": report.events / report.seconds}


def measure(root, size, parts, scratch):
    store, note = root / str(size), root / f"{size}.json"
    if note.exists():
        print(f"{store} was kept, so its two `observe_many` rates are those of the run that built it.")
    else:
        shutil.rmtree(store, ignore_errors=True)
        note.write_text(json.dumps(apart(build, store, size)))
    figures = json.loads(note.read_text())
    if "use" in parts:
        cues = chatter.cues(CALLS, size)
        apart(touch, store)
        figures |= apart(open_and_read, store, cues, filtered(cues, size))
        for name, before in zip(("private", "mapped"), apart(baseline, store, cues), strict=True):
            figures[name] -= before
        figures |= apart(write_and_read, store, size, cues, tempfile.mkdtemp(dir=scratch))
    if "replay" in parts:
        figures |= apart(replay, store)
    return {**figures, "disk": size_mb(store / "log"), "snapshot": size_mb(store / "snapshots")}


def touch(store):
    """A kept store's snapshot may be of other code. This writes it anew."""
    with Memory.open(store) as db:
        db.recall("anything")


def model_rates(store):
    """The bare model goes first and last, since a machine's speed drifts."""
    turns, model = chatter.turns(MODEL_EPISODES), OnnxEncoder()
    texts = [f"{turn['speaker']}: {turn['text']}" for turn in turns]
    model.encode(texts[:16])
    with Memory.open(store, encoder="minilm", extractor="rules") as db:
        db.scope("warm").observe_many(turns[:100])
        db.scope("warm").recall("anything")
        bare_ms = timed(model.encode, texts[::2])
        stored_ms = timed(lambda: (db.observe_many(turns), db.flush(), db.recall("anything")))
        bare_ms += timed(model.encode, texts[1::2])
    return [1000 * MODEL_EPISODES / ms for ms in (stored_ms, bare_ms)]


def cli_seconds(store, encoder):
    def run(*arguments):
        # Warm caches include Python's bytecode, which pip writes when it installs.
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)

    for turn in chatter.turns(2):
        run("-m", "mnemolog", "observe", store, f"I live in Oslo. {turn['text']}", "--encoder", encoder)
    times = [timed(run, "-m", "mnemolog", "recall", store, "Where do I live?") for _ in range(6)]
    return percentiles(times[1:])[0] / 1000


def rounded(value):
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--only", choices=PARTS, nargs="*", default=PARTS)
    parser.add_argument("--keep", type=Path, help="a folder in which built stores are kept, and found again")
    parser.add_argument("--plot", type=Path, help="write latency against size to this SVG file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        (root := options.keep or scratch).mkdir(parents=True, exist_ok=True)
        if options.sizes:
            apart(warm_up, scratch / "warm")
            results = [measure(root, size, options.only, scratch) for size in options.sizes]
            rows = [
                [label, *(rounded(one[key]) for one in results)]
                for key, label in ROWS.items()
                if key in results[0]
            ]
            print_table(["Episodes", *(f"{size:,}" for size in options.sizes)], rows)
            if options.plot and "use" in options.only:
                lines = {label: [one[key] for one in results] for key, label in PLOTTED.items()}
                options.plot.write_text(log_log_plot(options.sizes, lines, "episodes in the scope", "ms"))
        rows = []
        if "model" in options.only:
            stored, bare = apart(model_rates, scratch / "model")
            rows += [
                ["`observe_many` with MiniLM, until encoded, episodes/s", rounded(stored)],
                ["The bare model, texts/s", rounded(bare)],
                ["Their ratio", rounded(stored / bare)],
            ]
        for encoder in ("lexical", "minilm") if "cli" in options.only else ():
            seconds = cli_seconds(scratch / encoder, encoder)
            rows.append(
                [f"`mnemolog recall` on a small store, whole process, {encoder}, s", rounded(seconds)]
            )
        if rows:
            print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
