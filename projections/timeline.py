"""The checkpoints and branches that the control log keeps."""

from dataclasses import dataclass

from mnemolog.eventlog import events
from mnemolog.eventlog.lines import Line
from mnemolog.eventlog.rows import CONTROL, by_number, seq_of


@dataclass(frozen=True, slots=True)
class LoggedCheckpoint:
    id: int
    at: int
    event: events.CheckpointMade

    @property
    def seqs(self) -> dict[int, int]:
        return {CONTROL: seq_of(self.id), **by_number(self.event.position)}


@dataclass(frozen=True, slots=True)
class LoggedBranch:
    line: Line
    at: int  # the time of the position that it starts from
    made_at: int
