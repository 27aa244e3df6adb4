"""Setting the clock that a store keeps."""

from dataclasses import dataclass

from mnemolog.actors.requests.base import Operation
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.eventlog import events, times
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.projections.control import Control

UNSET = 0  # what a new store's clock shows. From there it may be set to any time, an earlier one too


@dataclass(frozen=True, slots=True)
class SetTime(Operation[None]):
    at: int

    def run(self, owner: Owner, call: Call) -> None:
        owner.control_log.commit(self._decide)

    def _decide(self, control: Control, _: int) -> list[Draft]:
        shown = control.simulated_time
        if shown is not None and shown != UNSET and self.at < shown:
            raise InvalidInputError(
                f"the store's clock is at {times.to_datetime(shown).isoformat()}, and does not go back to "
                f"{times.to_datetime(self.at).isoformat()}; branch or fork there to go on from it"
            )
        return [] if self.at == shown else [Draft(events.ClockSet(self.at), NO_SCOPE, self.at)]
