"""Compiling the kernels that numba's cache lacks, here or in another process.

A thread would not do: the compiler holds the GIL, and every call would queue behind it.
"""

import atexit
import contextlib
import functools
import inspect
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

Types = tuple[Any, ...]  # numba's, of a call's arguments
_Job = tuple[Any, Types]  # with the `jit.Kernel`

# For each watched dispatcher, the types that it may compile for in this process.
_PERMITTED: dict[Any, set[Types]] = {}


class NotCompiledError(Exception):
    """A watched dispatcher found nothing in the cache for these types."""

    def __init__(self, types: Types) -> None:
        self.types = types


def dispatcher_of(function: Callable[..., Any]) -> Any:
    """numba's, with the functions that this one calls as parts of it."""
    import numba

    dispatcher, parts = numba.njit(nogil=True, cache=True)(function), _parts_of(function)
    if parts:  # numba's cache only knows the kernel's own file
        _remove_code_before(dispatcher, max(os.path.getmtime(inspect.getfile(part)) for part in parts))
    for part in parts:
        _register(part)
    return dispatcher


def _parts_of(function: Callable[..., Any]) -> set[Callable[..., Any]]:
    """The plain functions that it calls, by name or as a module's, and theirs in turn."""
    names, known = function.__code__.co_names, function.__globals__
    spaces = [known, *(vars(known[name]) for name in names if inspect.ismodule(known.get(name)))]
    found = (space.get(name) for space in spaces for name in names)
    called = {one for one in found if inspect.isfunction(one) and not one.__module__.startswith("numpy")}
    return set(called).union(*map(_parts_of, called))


@functools.cache
def _register(part: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(part)


def watched(dispatcher: Any) -> Any:
    """Make a dispatcher raise `NotCompiledError` where it would start to compile."""
    _listen()
    _PERMITTED.setdefault(dispatcher, set())
    return dispatcher


@functools.cache
def _listen() -> None:
    from numba.core import event

    class Refusal(event.Listener):  # type: ignore[misc]
        def on_start(self, started: Any) -> None:
            permitted, types = _PERMITTED.get(started.data["dispatcher"]), tuple(started.data["args"])
            if permitted is not None and types not in permitted:
                raise NotCompiledError(types)

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Refusal())


def now(kernel: Any, types: Types) -> Any:
    """Compile in this thread, and return the dispatcher."""
    _PERMITTED[kernel.compiled].add(types)
    # numba names a file in its index before it writes it, and uses the names of older code again. A process
    # that looked in between would run what was compiled before an upgrade.
    _remove_code_before(kernel.compiled, os.path.getctime(inspect.getfile(kernel.compiled.py_func)))
    kernel.compiled.compile(types)
    return kernel.compiled


def _remove_code_before(dispatcher: Any, time: float) -> None:
    source = Path(inspect.getfile(dispatcher.py_func))
    for code in Path(dispatcher.stats.cache_path).glob(f"{source.stem}.{dispatcher.__name__}-*.nbc"):
        with contextlib.suppress(FileNotFoundError):
            if code.stat().st_mtime < time:
                code.unlink()


def in_background(kernel: Any, types: Types) -> bool:
    """Have another process fill the cache. False if one has tried already: `now` will show what is wrong."""
    return _background().takes((kernel, types))


class _Background:
    """One process at a time, which takes all the jobs that are waiting when it starts."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._waiting: list[_Job] = []
        self._running: list[_Job] = []
        self._tried: list[_Job] = []

    def takes(self, job: _Job) -> bool:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._tried += self._running
                self._running = []
            if job in self._tried:
                return False
            if job not in self._waiting + self._running:
                self._waiting.append(job)
            if not self._running:
                self._running, self._waiting = self._waiting, []
                self._start()
            return True

    def _start(self) -> None:
        with tempfile.TemporaryFile() as jobs:
            pickle.dump(self._running, jobs)
            jobs.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as compiler; compiler.compile_input()"],
                stdin=jobs,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()  # numba renames a cache file into place, so none is left half written
            self._process.wait()


_background = functools.cache(_Background)
os.register_at_fork(after_in_child=_background.cache_clear)
atexit.register(lambda: _background().stop())


def compile_input() -> None:
    """The other process's whole work."""
    for kernel, types in pickle.load(sys.stdin.buffer):
        now(kernel, types)
