"""Many agents, each observing once and recalling once a tick, with the lexical encoder.

    python benchmarks/crowd.py [RUN ...] [--agents 10000] [--ticks 20] [--memory-budget 2GiB]

Run `mnemolog warm --encoder lexical` first, or the kernels are interpreted until they are compiled.
Each run has a process and a store of its own. Only the time inside the store's calls counts. Memory is
the peak of the proportional set sizes, summed over the driver and the actors, and over all of Ray's too.
"""

import argparse
import contextlib
import gc
import os
import signal
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from measuring import apart, print_table

from mnemolog import Memory, UnlearnTarget
from mnemolog.actors.runtimes import batching
from mnemolog.simulation import Village

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import minio_server

TEAM_SIZE = 50
THREADS = 16
TIGHT_BUDGET_BYTES_PER_AGENT = 5_000  # for each of two owners


class OneByOne:
    """The same work, from several threads, with a Ray call for each operation."""

    def __init__(self, db):
        batching._MAX_MESSAGE_CALLS, batching._MESSAGES = 1, THREADS
        self._db, self._threads = db, ThreadPoolExecutor(THREADS)
        self.set_time = db.set_time

    def observe_batch(self, pairs):
        return list(self._threads.map(lambda pair: self._db.scope(pair[0]).observe(**pair[1]), pairs))

    def recall_batch(self, pairs, k):
        return list(self._threads.map(lambda pair: self._db.scope(pair[0]).recall(pair[1], k), pairs))


def family_bytes():
    """Of the driver and Mnemolog's actors; and with Ray's own daemons and idle workers too."""
    own = total = 0
    for process in [me := psutil.Process(), *me.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            size = 0 if process.name() == "minio" else process.memory_full_info().pss
            own += size * (process is me or "Actor" in " ".join(process.cmdline()))
            total += size
    return own, total


def share(db, names):
    for number, name in enumerate(names):
        db.scope(name).join_team(f"team {number // TEAM_SIZE}")
    notices = [f"Notice {number}: the ladder stays at the chapel." for number in range(20)]
    db.organisation().observe_many(notices)
    for number in range(0, len(names), TEAM_SIZE):
        db.scope(names[number]).team(f"team {number // TEAM_SIZE}").observe_many(notices)


def forget_a_concept(db):
    started = time.perf_counter()
    report = db.unlearn(UnlearnTarget.concept("Hana"), "asked", scopes="all")
    db.purge(report.audit_id)
    return (
        f"{report.episodes_removed:,} episodes unlearned and purged in {time.perf_counter() - started:.1f} s"
    )


def simulate(run, agents, ticks, memory_budget):
    options = {"runtime": "local" if run == "local" else "ray", "memory_budget": memory_budget}
    if run != "consolidation":
        options["consolidation_interval"] = None
    if run == "eviction":
        options["memory_budget"] = agents * TIGHT_BUDGET_BYTES_PER_AGENT
    agents, ticks = {"few": (agents // 10, ticks), "unbatched": (agents, 1)}.get(run, (agents, ticks))
    with contextlib.ExitStack() as stack:
        path = stack.enter_context(tempfile.TemporaryDirectory())
        if run == "minio":
            server = stack.enter_context(minio_server.running(path))
            path, options["storage_options"] = server.bucket(), server.options
        db = stack.enter_context(Memory.create(path, encoder="lexical", clock="simulated", **options))
        warm_up(db)
        village = Village(OneByOne(db) if run == "unbatched" else db, agents, 0, 0.5 * (run == "talk"))
        if run == "teams":
            share(db, village.names)
        sizes = []
        for _ in range(ticks):
            village.tick()
            sizes.append(family_bytes())
        peaks = [f"{max(column) / 1e6:,.0f} MB" for column in zip(*sizes, strict=True)]
        rate = 2 * agents * ticks / sum(village.totals.tick_seconds)
        loaded = sum(owner.scopes_loaded for owner in db.status().owners)
        note = forget_a_concept(db) if run == "eviction" else ""
    return [run, f"{agents:,}", ticks, f"{rate:,.0f}", *peaks, f"{loaded:,}", note]


def warm_up(db):
    """So that no run pays for loading the compiled kernels, which an owner does after some work."""
    names = [f"warm-up {number}" for number in range(32)]
    for number in range(30):
        db.observe_batch(dict.fromkeys(names, f"Ana likes a goat at well {number}."))
        db.recall_batch(dict.fromkeys(names, ("Who had the goat?", "Who likes a goat?")[number % 2]))


def restart(scopes, events=100_000):
    with (
        tempfile.TemporaryDirectory() as path,
        Memory.create(path, runtime="ray", encoder="lexical", partition_actors=1) as db,
    ):
        for start in range(0, events, 10_000):
            notes = range(start, start + 10_000)
            db.observe_batch((f"agent {n % scopes}", f"Crate {n} went to bay {n % 97}.") for n in notes)
        db.recall_batch({f"agent {n}": "crate" for n in range(scopes)})
        db.flush()
        os.kill(db.status().owners[0].pid, signal.SIGKILL)
        started = time.perf_counter()
        assert db.scope("agent 0").recall("bay 13").matches
        first = time.perf_counter() - started
        db.recall_batch({f"agent {n}": "bay 13" for n in range(scopes)})
        return [f"{scopes:,}", f"{first:.1f} s", f"{time.perf_counter() - started:.1f} s"]


def idle_scope_bytes(scopes=2000):
    """All that Python and numpy allocate for a scope of one episode, once it has answered a recall."""
    with tempfile.TemporaryDirectory() as path, Memory.create(path, encoder="lexical") as db:
        warm_up(db)
        names = [f"agent {number}" for number in range(scopes)]
        tracemalloc.start()
        db.observe_batch(dict.fromkeys(names, "Ana likes a goat at the well."))
        db.recall_batch(dict.fromkeys(names, "Who had the goat?"))
        gc.collect()
        return tracemalloc.get_traced_memory()[0] / scopes


SIMULATIONS = ["ray", "local", "unbatched", "few", "talk", "teams", "consolidation", "eviction", "minio"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join([*SIMULATIONS, "restart", "idle"]))
    parser.add_argument("--agents", type=int, default=10_000)
    parser.add_argument("--ticks", type=int, default=20)
    parser.add_argument("--memory-budget", default="2GiB", help="for each owner")
    arguments = parser.parse_args()
    runs, rows = arguments.runs or [*SIMULATIONS, "restart", "idle"], []
    if unknown := set(runs) - {*SIMULATIONS, "restart", "idle"}:
        parser.error(f"unknown runs: {', '.join(sorted(unknown))}")
    for run in filter(SIMULATIONS.__contains__, runs):
        rows.append(apart(simulate, run, arguments.agents, arguments.ticks, arguments.memory_budget))
        print(*rows[-1], file=sys.stderr)
    if rows:
        print_table(
            ["Run", "Agents", "Ticks", "Operations/s", "Memory", "With Ray's", "Scopes loaded", "Then"], rows
        )
    if "restart" in runs:
        header = ["Scopes sharing 100,000 events", "Killed to first answer", "To an answer from every scope"]
        print_table(header, [apart(restart, scopes) for scopes in (1, 5000)])
    if "idle" in runs:
        print(f"An idle loaded scope, with its one episode: {apart(idle_scope_bytes) / 1000:.1f} KB")


if __name__ == "__main__":
    main()
