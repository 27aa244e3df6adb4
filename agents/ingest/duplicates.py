"""Noticing that a file is about to be stored again, because other flags or readers gave it other keys."""

from __future__ import annotations

import itertools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mnemolog.actors.requests.episodes import Audience, Observation
from mnemolog.api.extension import Extension
from mnemolog.projections.scope import Scope

_ZONES_APART_MICROS = 22 * 3_600_000_000
_UNDATED_MICROS = 3_600_000_000  # a time this close to its commit is only that of the run
_TEXTS_TO_TELL = 3  # fewer may be a habit, noted on another day
_REPEAT_KEY = re.compile(r"ingest/\w+/(?!1$)\d+")  # of a record that came before in its file
_PROBES, _PROBE_CHARS = 4, 20
_ITEM_MARK = re.compile(r"\s*(?:[-*+]|\d+[.)])?\s*")
_ROWS_PER_MOMENT = 20
_BATCHES_PROBED = 3  # each probe searches all of the scope's text


class Duplicates:
    """Compares batches with the episodes that the scope had when this was made."""

    def __init__(self, extension: Extension) -> None:
        self._extension, self._rows = extension, extension.read(_row_count)
        self._probed = 0

    def first_in(self, batch: list[Observation], undated: int, is_table: bool) -> int | None:
        """The index of a record that would be stored again, if that holds for most of the new ones.

        `undated` is the time of those that have none of their own.
        """
        if not self._rows or batch[0].audience != Audience():
            return None
        keys = [str(one.idempotency_key) for one in batch]
        # A file that has grown may say again what it said before.
        used = self._extension.has_observed(keys)
        repeated = {one.event.text for one in itertools.compress(batch, used)}
        new = {
            one.event.text: index
            for index, one in enumerate(batch)
            if one.event.text not in repeated and not _REPEAT_KEY.fullmatch(keys[index])
        }
        if not new:
            return None
        times = {
            text: None if batch[at].event.at == undated else batch[at].event.at for text, at in new.items()
        }
        same = self._extension.read(_same_texts, self._rows, times)
        if not is_table:
            same |= dict.fromkeys(self._extension.read(_trimmed_texts, self._rows, times), True)
        dated = sum(is_near and times[text] is not None for text, is_near in same.items())
        is_most = 2 * len(same) > len(new) and (len(same) >= _TEXTS_TO_TELL or any(same.values()))
        if is_most or 2 * dated >= len(new):
            return min(new[text] for text in same)
        if is_table or len(same) == len(new) or self._probed == _BATCHES_PROBED:
            return None
        # With another --split or --format the texts differ, but their lines do not.
        texts = [text for text in new if text not in same]
        probes = [probe for text in texts[:: -(-len(texts) // _PROBES)] for probe in _probes(text)]
        self._probed += bool(probes)
        is_held = self._extension.read(_holds_all, self._rows, probes)
        return min(new.values()) if probes and is_held else None


def _probes(text: str) -> list[str]:
    """Its longest line, or several short ones. None if it is so short that it may come again by chance."""
    lines = [_ITEM_MARK.sub("", line[:200], 1) for line in text.split("\n") if line.strip()]
    if len(longest := max(lines, key=len, default="")) >= _PROBE_CHARS:
        return [longest]
    return lines[-_PROBES:] if len(lines) >= _TEXTS_TO_TELL else []


def _row_count(scope: Scope, now: int) -> int:
    return len(scope.episodes.texts)


def _texts(scope: Scope, rows: int) -> pa.Array:
    data, offsets = scope.episodes.texts.raw
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), min(rows, len(offsets) - 1), buffers)


def _live_rows(scope: Scope, chosen: pa.Array) -> list[int]:
    rows = pc.indices_nonzero(chosen).to_numpy()
    return list(rows[scope.episodes.alive[rows]].tolist())


def _same_texts(scope: Scope, now: int, rows: int, times: dict[str, int | None]) -> dict[str, bool]:
    """Those that are stored, each with whether its time could be the same: in another zone, or unknown."""
    found: dict[str, bool] = {}
    for row in _live_rows(scope, pc.is_in(_texts(scope, rows), pa.array(list(times), pa.large_string()))):
        at = times[text := scope.episodes.texts[row]]
        stored_at = scope.episodes.valid_starts.item(row)
        was_undated = abs(scope.episodes.tx_times.item(row) - stored_at) < _UNDATED_MICROS
        is_near = at is None or was_undated or abs(at - stored_at) < _ZONES_APART_MICROS
        found[text] = found.get(text, False) or is_near
    return found


def _trimmed_texts(scope: Scope, now: int, rows: int, times: dict[str, int | None]) -> list[str]:
    """Those that are part of an episode of the same moment, as a message is without its markers."""
    starts, stored = scope.episodes.valid_starts[:rows], dict[int | None, list[str]]()
    moments = np.array([at for at in times.values() if at is not None], np.int64)
    for row in _live_rows(scope, pa.array(np.isin(starts, moments)))[: _ROWS_PER_MOMENT * len(times)]:
        if len(texts := stored.setdefault(starts.item(row), [])) < _ROWS_PER_MOMENT:
            texts.append(_unspaced(scope.episodes.texts[row]))
    parts = {text: _unspaced(text) for text, at in times.items() if at in stored}
    return [text for text, part in parts.items() if any(part in whole for whole in stored[times[text]])]


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _holds_all(scope: Scope, now: int, rows: int, probes: list[str]) -> bool:
    return all(_live_rows(scope, pc.match_substring(_texts(scope, rows), probe)) for probe in probes)
