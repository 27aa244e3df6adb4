"""How many cores this process may keep busy, which is the size of its thread pools."""

import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


@functools.cache
def cpu_count() -> int:
    """The cores that it may run on, or its CPU quota rounded up, whichever is less.

    A container sees all the machine's cores. Threads beyond its quota only get all of it throttled.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *map(math.ceil, quotas(Path("/")))])


def limit_arrow() -> None:
    """Arrow sizes its pool, which the whole process shares, by the machine. A smaller one is left alone."""
    import pyarrow as pa  # the kernels import this module, and run without it

    pa.set_cpu_count(min(pa.cpu_count(), cpu_count()))


def quotas(root: Path) -> Iterator[float]:
    """In cores, of the process's cgroup and of each one above it that has a quota."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2
            mount, names = root / "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, names = root / "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may have its own cgroup as the mount's top, whatever the path says.
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            match " ".join(_text(mount / folder / name) for name in names).split():
                case [quota, period] if quota.isdecimal():  # not "max" or "-1"
                    yield int(quota) / int(period)


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
