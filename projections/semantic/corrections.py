"""The denials that are part of corrections.

Where a predicate has other values, the right value cannot supersede the wrong one. So its assertion is
followed by a denial of the wrong one, which lasts no time and only ends it.
"""

import numpy as np

from mnemolog.projections.columns import Array, positions, present
from mnemolog.projections.semantic.facts import Facts, Statement

CORRECTED = "corrected"  # as the denial's `change`


def denials_with(facts: Facts, events: Array) -> Array:
    """The ids of the denials that go with any of these events."""
    rows = present(positions(facts.ids, events)) + 1
    return _denials(facts, rows[rows < len(facts)])


def denials_of(facts: Facts, statement: Statement) -> Array:
    """The ids of the denials that repeat this statement's object."""
    return _denials(facts, np.array(facts.statements(statement.slot).get(statement.opposite, []), np.int64))


def _denials(facts: Facts, rows: Array) -> Array:
    stated = rows[facts.stated[rows] != 0].tolist()
    return facts.ids[[row for row in stated if facts.assertions[row].event.change == CORRECTED]]
