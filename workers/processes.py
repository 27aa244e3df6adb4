"""Other Python processes, for pure work that one interpreter cannot spread over the cores.

`multiprocessing` would either fork a process that has threads, or import the caller's script again.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from mnemolog.eventlog.bulk import collector_paused

R = TypeVar("R")

_IDLE_SECONDS = 3.0  # longer than the gap between two large writes


class ProcessFailedError(Exception):
    """The process could not be started, or ended before it had answered."""


class Job(Generic[R]):
    """A call for another process. One that nobody refers to any more is not made, and its text is freed."""

    def __init__(self, function: Callable[..., R], *arguments: object) -> None:
        self.call = pickle.dumps((function, arguments))
        self.reply: Future[bytes] = Future()  # it stays pickled, and so small, until it is asked for
        self._result: list[R] = []

    def result(self) -> R:
        """Wait for it. Raises `ProcessFailedError`, also if the function raised."""
        if not self._result:
            self._result.append(pickle.loads(self.reply.result()))
        return self._result[0]


class Processes:
    """Up to `size` of them take jobs in order. Each starts when it is needed, and ends when it is idle."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._waiting: deque[weakref.ref[Job[Any]]] = deque()
        self._changed = threading.Condition()
        self._feeders: set[threading.Thread] = set()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    @property
    def are_running(self) -> bool:
        return bool(self._feeders)

    def submit(self, function: Callable[..., R], *arguments: object) -> Job[R]:
        job = Job(function, *arguments)
        with self._changed:
            self._waiting.append(weakref.ref(job))
            self._changed.notify()
            if self._closed:
                self._fail_waiting()
            elif len(self._feeders) < self._size:
                feeder = threading.Thread(target=self._feed, name="mnemolog-process", daemon=True)
                feeder.start()
                self._feeders.add(feeder)
        return job

    def close(self) -> None:
        """End the processes now. Jobs that have no result yet fail, and so do later ones."""
        with self._changed:
            self._closed, feeders = True, list(self._feeders)
            self._fail_waiting()
            self._changed.notify_all()
            for process in self._running:
                process.kill()
        for feeder in feeders:
            feeder.join()

    def _fail_waiting(self) -> None:
        while self._waiting:
            if job := self._waiting.popleft()():
                job.reply.set_exception(ProcessFailedError("the processes were stopped"))

    def _feed(self) -> None:
        process = None
        with contextlib.suppress(BrokenPipeError), contextlib.ExitStack() as until_idle:
            while job := self._next():
                try:
                    process = process or self._start(until_idle)
                    job.reply.set_result(_exchange(process, job.call))
                except Exception as error:
                    job.reply.set_exception(ProcessFailedError(type(error).__name__))
                job.call = b""
                del job

    def _next(self) -> Job[Any] | None:
        with self._changed:
            while (
                self._changed.wait_for(lambda: self._waiting or self._closed, _IDLE_SECONDS) and self._waiting
            ):
                if job := self._waiting.popleft()():
                    return job
            self._feeders.discard(threading.current_thread())
            return None

    def _start(self, until_idle: contextlib.ExitStack) -> "subprocess.Popen[bytes]":
        process = until_idle.enter_context(
            subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as processes; processes.serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )
        )
        until_idle.callback(self._end, process)
        with self._changed:
            self._running.add(process)
            if self._closed:
                process.kill()
        return process

    def _end(self, process: "subprocess.Popen[bytes]") -> None:
        with self._changed:
            self._running.discard(process)
        process.kill()


def _exchange(process: "subprocess.Popen[bytes]", call: bytes) -> bytes:
    assert process.stdin is not None
    assert process.stdout is not None
    process.stdin.write(call)
    process.stdin.flush()
    return bytes(pickle.load(process.stdout))


def serve() -> None:
    """The other process's whole work. It ends with its input, so it does not outlive its parent for long."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing printed is taken for a reply
    with contextlib.suppress(EOFError):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            with collector_paused():
                pickle.dump(pickle.dumps(function(*arguments)), replies)
            replies.flush()
            del arguments  # users' text
