"""How far each log must reach, by what other files cite of it.

A log that has lost its end is still a valid chain. Only a reference from elsewhere shows the loss.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from mnemolog.eventlog import events
from mnemolog.eventlog.rows import CONTROL, ID_STRIDE, Row, by_number, event_id, log_of, seq_of

_UNLEARNS = (events.Unlearned.kind, events.UnlearnExtended.kind, events.HoldPlaced.kind)
_POSITIONS = (events.CheckpointMade.kind, events.BranchMade.kind)


class Citation(NamedTuple):
    """The log has had at least `seq` events, as `witness` shows."""

    seq: int
    witness: str


class Citations:
    """The highest citation of each log that one `Store` has come across.

    Threads share it without a lock: a lost update leaves a lower citation, which is still true.
    """

    def __init__(self) -> None:
        self.surveyed: dict[int, frozenset[str]] | None = None  # each partition's files, at the last survey
        self._highest: dict[int, Citation] = {}

    def of(self, log: int) -> Citation:
        """Take it before reading the log: whatever is cited was committed earlier."""
        return self._highest.get(log) or Citation(0, "")

    def note(self, ids: Iterable[int], witness: str) -> None:
        """Record that these events were committed. `witness` completes "cut off, though ..."."""
        for event in ids:
            if seq_of(event) > self.of(log_of(event)).seq:
                self._highest[log_of(event)] = Citation(seq_of(event), witness)


def cited_by_envelopes(table: pa.Table, log: int) -> tuple[int, ...]:
    """The last event of each other log that these rows of `log` name in `control_seq` or `sources`."""
    # Every open comes here. `to_numpy` would import pandas, where it is installed, and `flatten` imports
    # pyarrow.compute: either takes longer than reading a small store.
    control_seqs, sources = table["control_seq"].combine_chunks(), table["sources"].combine_chunks()
    cited = np.from_dlpack(sources.values[sources.offsets[0].as_py() : sources.offsets[-1].as_py()])
    ids = np.append(cited, event_id(CONTROL, int(np.from_dlpack(control_seqs).max(initial=0))))
    return _last_of_each_log(ids[ids % ID_STRIDE != log])


def cited_by_unlearns(rows: Iterable[Row]) -> tuple[int, ...]:
    """The last event of each log that the unlearns and holds among these control rows name."""
    unlearns = filter(None, (events.to_event(row) for row in rows if row.kind in _UNLEARNS))
    return _last_of_each_log(
        [cited for event in unlearns for name in event.references for cited in getattr(event, name) or ()]
    )


def cited_by_positions(rows: Iterable[Row]) -> tuple[int, ...]:
    """The last event of each log that the checkpoints and branches among these control rows cover."""
    marks = (events.to_event(row) for row in rows if row.kind in _POSITIONS)
    ends = (
        by_number(one.position) for one in marks if isinstance(one, events.CheckpointMade | events.BranchMade)
    )
    return _last_of_each_log([event_id(log, seq) for one in ends for log, seq in one.items()])


def _last_of_each_log(ids: ArrayLike) -> tuple[int, ...]:
    descending = np.sort(np.asarray(ids, np.int64))[::-1]
    _, firsts = np.unique(descending % ID_STRIDE, return_index=True)
    return tuple(descending[firsts].tolist())
