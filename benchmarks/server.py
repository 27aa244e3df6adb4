"""Many users' chat turns through `mnemolog serve`, beside the same calls made in the store's own process.

    python benchmarks/server.py [--users 1000] [--connections 32] [--notes 20] [--turns 3000] [--rounds 3]

Each user has a scope with some notes, and a key for it alone. A turn is a recall and then an observe, for a
user drawn at random. Each side has a process and a copy of the store, and they take the rounds in turn, so
that both meet the same machine. CPU time is the store's process's; the load generator shares its cores.
"""

import argparse
import asyncio
import contextlib
import json
import multiprocessing
import os
import re
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import chatter
import numpy as np
import psutil
from measuring import apart, print_table, timed

from mnemolog import Memory
from mnemolog.server.access import key_ring_of

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

_memory = None  # in the process that makes the calls directly


def fill(path, encoder, users, notes):
    """Each user's key."""
    texts = iter(chatter.sentences(users * notes))
    with Memory.create(path, encoder=encoder) as db:
        for _ in range(notes):
            db.observe_batch({f"user-{user}": next(texts) for user in range(users)})
        db.flush()
        return [key_ring_of(db).add("write", [f"user-{user}"])[1] for user in range(users)]


def turns_of(users, seed):
    texts = chatter.sentences(len(users), seed)
    return [
        (user, [("recall", {"cue": text}), ("observe", {"text": text})])
        for user, text in zip(users, texts, strict=True)
    ]


def open_store(path, encoder):
    global _memory
    _memory = Memory.open(path, encoder=encoder)
    return os.getpid()


def close_store():
    _memory.close(wait=False)


def directly(turns, threads):
    """Each call's name and milliseconds."""

    def take(turn):
        scope = _memory.scope(f"user-{turn[0]}")
        return [(name, timed(getattr(scope, name), *arguments.values())) for name, arguments in turn[1]]

    with ThreadPoolExecutor(threads) as pool:
        return [call for calls in pool.map(take, turns) for call in calls]


async def over_http(port, keys, turns, connections):
    """The same. It writes HTTP itself, since a client library would take as much CPU as the server adds."""
    calls, waiting = [], iter(turns)

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for user, turn in waiting:
            for name, arguments in turn:
                started, body = time.perf_counter(), json.dumps(arguments)
                headers = (
                    f"Host: localhost\r\nAuthorization: Bearer {keys[user]}\r\nContent-Length: {len(body)}"
                )
                writer.write(f"POST /v1/{name} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
                head = await reader.readuntil(b"\r\n\r\n")
                reply = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
                if not head.startswith(b"HTTP/1.1 200"):
                    raise RuntimeError(reply.decode())
                calls.append((name, (time.perf_counter() - started) * 1000))
        writer.close()

    await asyncio.gather(*(connection() for _ in range(connections)))
    return calls


class Side:
    def __init__(self, name, pid, run):
        self.name, self.run, self._process = name, run, psutil.Process(pid)
        self._calls, self._seconds, self._cpu_seconds = [], 0.0, 0.0

    def measure(self, turns):
        started, cpu = time.perf_counter(), sum(self._process.cpu_times()[:2])
        self._calls += self.run(turns)
        self._seconds += time.perf_counter() - started
        self._cpu_seconds += sum(self._process.cpu_times()[:2]) - cpu

    @property
    def rate(self):
        return len(self._calls) / self._seconds

    def row(self):
        peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._process.pid}/status").read_text())[1]
        latencies = [
            "{:,.0f} / {:,.0f}".format(
                *np.percentile([ms for one, ms in self._calls if one == name], [50, 99])
            )
            for name in ("recall", "observe")
        ]
        cpu_ms = self._cpu_seconds * 1000 / len(self._calls)
        return [self.name, f"{self.rate:,.0f}", cpu_ms, *latencies, f"{int(peak_kb) * 1024 / 1e6:,.0f} MB"]


def main():
    from served import as_process  # here, or its imports would add to the memory of the other side

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in {"users": 1000, "connections": 32, "notes": 20, "turns": 3000, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--encoder", default="minilm")
    given = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        keys = apart(fill, folder / "served", given.encoder, given.users, given.notes)
        shutil.copytree(folder / "served", folder / "direct")
        server, url = stack.enter_context(as_process(folder / "served", "--encoder", given.encoder))
        port = int(url.rstrip("/").rpartition(":")[2])
        peer = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        pid = peer.submit(open_store, folder / "direct", given.encoder).result()
        stack.callback(peer.submit, close_store)
        sides = direct, served = (
            Side("In process", pid, lambda turns: peer.submit(directly, turns, given.connections).result()),
            Side(
                "Over HTTP",
                server.pid,
                lambda turns: asyncio.run(over_http(port, keys, turns, given.connections)),
            ),
        )
        for side in sides:  # so that every scope is loaded
            side.run([(user, turn[:1]) for user, turn in turns_of(range(given.users), 1)])
        for seed in range(2, given.rounds + 2):
            users = np.random.default_rng(seed).integers(given.users, size=given.turns // given.rounds)
            for side in sides[:: (-1) ** seed]:
                side.measure(turns_of(users.tolist(), seed))
        header = ["", "Calls/s", "CPU ms a call", "recall p50 / p99, ms", "observe p50 / p99, ms", "Peak RSS"]
        print_table(header, [side.row() for side in sides])
        print(f"HTTP has {served.rate / direct.rate:.0%} of the throughput in process")


if __name__ == "__main__":
    main()
