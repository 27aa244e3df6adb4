"""What the benchmarks share: timing, the bare write that durable ones are compared with, and tables."""

import itertools
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

_NUMBERS = itertools.count()


def timed(function, *arguments, **keywords):
    """The milliseconds that one call takes."""
    started = time.perf_counter()
    function(*arguments, **keywords)
    return (time.perf_counter() - started) * 1000


def apart(function, *arguments):
    """The result of a call in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def percentiles(samples):
    """The median and the 95th percentile."""
    return tuple(np.percentile(samples, [50, 95]).tolist())


def bare_parquet_write(folder, text="one short line"):
    """The least that makes one row durable under a new name: write, fsync, link, fsync the folder."""
    import pyarrow as pa  # here, since gpu.py runs without it
    import pyarrow.parquet as pq

    number = next(_NUMBERS)
    temporary, final = Path(folder, f"{number}.tmp"), Path(folder, f"{number}.parquet")
    with temporary.open("xb") as file:
        pq.write_table(pa.table({"seq": [number], "text": [text]}), file)
        file.flush()
        os.fsync(file.fileno())
    os.link(temporary, final)
    temporary.unlink()
    descriptor = os.open(folder, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def print_table(header, rows):
    """As Markdown. Floats get three significant digits."""
    cells = [
        header,
        *([f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows),
    ]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    for row in [cells[0], ["-" * width for width in widths], *cells[1:]]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print()
