"""Noticing that a file is about to be stored a second time, because other flags gave it other keys."""

from __future__ import annotations

import itertools
import re

import pyarrow as pa
import pyarrow.compute as pc

from mnemolog.actors.requests.episodes import Audience, Observation
from mnemolog.api.extension import Extension
from mnemolog.projections.scope import Scope

_ZONES_APART_MICROS = 22 * 3_600_000_000
_TEXTS_TO_TELL = 3  # fewer may be a habit, noted on another day
_REPEAT_KEY = re.compile(r"ingest/\w+/(?!1$)\d+")  # of a record that came before in its file
_PROBES, _PROBE_CHARS = 4, 20
_BATCHES_PROBED = 3  # each probe searches all of the scope's text


class Duplicates:
    """Compares batches with the episodes that the scope had when this was made."""

    def __init__(self, extension: Extension) -> None:
        self._extension, self._rows = extension, extension.read(_row_count)
        self._probed = 0

    def first_in(self, batch: list[Observation], undated: int, is_prose: bool) -> int | None:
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
        if 2 * len(same) > len(new) and (len(same) >= _TEXTS_TO_TELL or any(same.values())):
            return min(new[text] for text in same)
        if not is_prose or len(same) == len(new) or self._probed == _BATCHES_PROBED:
            return None
        # With another --split the texts differ, but their lines do not.
        self._probed += 1
        texts = [text for text in new if text not in same]
        lines = [max(text.split("\n"), key=len) for text in texts[:: -(-len(texts) // _PROBES)]]
        probes = [line.lstrip("-*+ ")[:200] for line in lines if len(line) >= _PROBE_CHARS]
        is_held = self._extension.read(_holds_all, self._rows, probes)
        return min(new.values()) if probes and is_held else None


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
    """Those that are stored, each with whether its time could be the same one in another zone."""
    found: dict[str, bool] = {}
    for row in _live_rows(scope, pc.is_in(_texts(scope, rows), pa.array(list(times), pa.large_string()))):
        at = times[text := scope.episodes.texts[row]]
        is_near = at is None or abs(at - scope.episodes.valid_starts.item(row)) < _ZONES_APART_MICROS
        found[text] = found.get(text, False) or is_near
    return found


def _holds_all(scope: Scope, now: int, rows: int, probes: list[str]) -> bool:
    return all(_live_rows(scope, pc.match_substring(_texts(scope, rows), probe)) for probe in probes)
