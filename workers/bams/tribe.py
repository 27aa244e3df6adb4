"""Making a data set from the predictions of TRIBE v2, saved as arrays."""

import csv
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import BamsError, IoError
from mnemolog.projections.columns import Array
from mnemolog.workers.bams import tables
from mnemolog.workers.bams.datasets import PARCELS, RESPONSES, network_named
from mnemolog.workers.bams.records import CorticalNetwork, Folder

_STEP_SECONDS = 1.0
_OFF_STEP = 0.01
_LATEST_SECONDS = 86_400


def import_tribe(
    folder: Folder,
    predictions: ArrayLike | Folder,
    times: ArrayLike | Folder,
    vertex_table: Folder,
    *,
    tribe_version: str = "v2",
    weights_sha: str | None = None,
) -> None:
    """Write a movie's responses and parcels into `folder`. Put its stimulus beside them.

    `predictions` is (segments, vertices) and `times` is each segment's start in seconds, as arrays or .npy
    files. `vertex_table` is a CSV file with the columns `vertex`, `network` and, optionally, `parcel`.
    """
    destination = checks.path_of(folder, "the movie's folder")
    values, seconds = _numbers(predictions, "predictions", 2), _numbers(times, "times", 1)
    rows = _rows(seconds, len(values))
    groups = _groups(checks.path_of(vertex_table, "the vertex table"), values.shape[1])
    # TRIBE leaves out the seconds in which nothing happens. Closing them up would misplace all that follows.
    mean = np.full((rows.max() + 1, len(groups)), np.nan, np.float32)
    mean[rows] = np.stack([values[:, vertices].mean(axis=1) for vertices in groups.values()], axis=1)
    version = checks.label(tribe_version, "tribe_version")
    described = {
        "ground_truth": f"predicted by TRIBE {version}, not measured",
        "tribe_version": version,
        "tribe_weights_sha": checks.optional_label(weights_sha, "weights_sha") or "",
    }
    if taken := [name for name in (RESPONSES, PARCELS) if (destination / name).exists()]:
        raise BamsError(f"{destination} already has {taken[0]}; import into another folder")
    try:
        destination.mkdir(parents=True, exist_ok=True)
        with (destination / PARCELS).open("w", newline="", encoding="utf-8") as file:
            parcels = [(index, name, network) for index, (network, name) in enumerate(groups)]
            csv.writer(file).writerows([("index", "name", "network"), *parcels])
        arrays: dict[str, Any] = {name: np.array(text) for name, text in described.items()}
        np.savez(destination / RESPONSES, mean=mean, tr=_STEP_SECONDS, lag_removed=True, **arrays)
    except OSError as error:
        raise IoError(f"cannot write to {destination}: {error.strerror or error}") from error


def _numbers(given: ArrayLike | Folder, name: str, dimensions: int) -> Array:
    try:
        is_file = isinstance(given, str | os.PathLike)
        array = np.asarray(tables.arrays(checks.path_of(given, name)) if is_file else given)
    except ValueError:
        array = np.array(None)
    if (
        array.dtype.kind not in "fiu"
        or array.ndim != dimensions
        or not (array.size and np.isfinite(array).all())
    ):
        raise BamsError(
            f"{name} must be a {dimensions}-dimensional array of finite numbers, or its .npy file"
        )
    return array


def _rows(seconds: Array, count: int) -> Array:
    if len(seconds) != count:
        raise BamsError(f"there are {count} rows of predictions and {len(seconds)} times; give one for each")
    rows: Array = np.rint(seconds.clip(-1, _LATEST_SECONDS) / _STEP_SECONDS).astype(int)
    if rows.min() < 0 or np.abs(rows * _STEP_SECONDS - seconds).max() > _OFF_STEP or len(set(rows)) < count:
        raise BamsError("times must be different whole seconds from the start of one movie")
    return rows


def _groups(table: Path, count: int) -> dict[tuple[str, str], list[int]]:
    """The vertices of each parcel, by its network and its name."""
    groups: dict[tuple[str, str], list[int]] = {}
    for vertex, row in enumerate(tables.in_order(table, "vertex", count)):
        if (network := network_named(row["network"])) in list(CorticalNetwork):
            groups.setdefault((network, row.get("parcel") or f"vertex {vertex}"), []).append(vertex)
    if not groups:
        raise BamsError(f"{table} puts no vertex in any of the networks {', '.join(CorticalNetwork)}")
    return groups
