"""Which rows must lose their content on a path that reads the log without a scope's projections."""

from collections.abc import Sequence

import numpy as np

from mnemolog.eventlog.rows import CONTROL, Row
from mnemolog.projections.columns import Mask
from mnemolog.projections.control import Control
from mnemolog.projections.ledger import Ledger


class Redactor:
    """Takes one log's rows, or one scope's, in order."""

    def __init__(self, control: Control, log: int) -> None:
        self.ledger = Ledger()
        if log == CONTROL:  # a target, or a copy's location, may spell out the name that was to be forgotten
            audits = control.audits.values()
            copies = [one.copy for audit in audits for one in control.redactions_for(audit)]
            hidden = [*(audit.target_event for audit in audits), *copies, *control.redactions]
            hidden += control.released_targets
            self.ledger.hide(np.unique(np.array(hidden, np.int64)))
        else:
            self.ledger.hide(control.hidden)

    @property
    def hides_nothing(self) -> bool:
        return not len(self.ledger.hidden)

    def hidden(self, rows: Sequence[Row]) -> Mask:
        seen = len(self.ledger)
        self.ledger.extend(rows)
        return ~self.ledger.alive[seen:]
