"""The checkpoints that the control log keeps."""

from dataclasses import dataclass

from mnemolog.eventlog import events
from mnemolog.eventlog.rows import CONTROL, by_number, seq_of


@dataclass(frozen=True, slots=True)
class LoggedCheckpoint:
    id: int
    at: int
    event: events.CheckpointMade

    @property
    def seqs(self) -> dict[int, int]:
        return {CONTROL: seq_of(self.id), **by_number(self.event.position)}
