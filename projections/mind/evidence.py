"""What the facts of episodes say for and against a belief's triple. No model is asked."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from mnemolog.eventlog import times
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.mind.belief_types import Stance
from mnemolog.projections.mind.revisions import Step
from mnemolog.projections.semantic.facts import Facts, Known, Statement

_STANCES = {"stated": Stance.Supports, "denied": Stance.Contradicts, "replaced": Stance.Contradicts}


class Topic(NamedTuple):
    """Which assertions can bear on a belief."""

    statement: Statement
    after: int  # an origin: what came before is in the prior
    since: int  # a value that was given before this valid time does not replace it
    until: int = times.NEVER  # nor does anything count that holds only from this time on


def fact_steps(facts: Facts, episodes: Episodes, topic: Topic, known: Known, first_row: int) -> list[Step]:
    """One step for each origin among the assertions from `first_row` on, in no order."""
    statement, in_slot = topic.statement, facts.statements(topic.statement.slot)

    def new(rows: list[int]) -> list[int]:
        return rows[bisect_left(rows, first_row) :]

    found = [(row, "replaced") for row in facts.enders(statement) if row >= first_row]
    if not statement.negated and statement.slot in facts.graph.exclusive:
        rivals = (rows for other, rows in in_slot.items() if other != statement and not other.negated)
        found += [
            (row, "replaced") for rows in rivals for row in new(rows) if facts.assertions[row].event.supersede
        ]
    # Within an episode these overrule a replacement, and the later of them overrules the earlier.
    direct = [(row, "stated") for row in new(in_slot.get(statement, []))]
    direct += [(row, "denied") for row in new(in_slot.get(statement.opposite, []))]
    found += sorted(direct, key=lambda pair: facts.assertions[pair[0]].order)

    by_origin: defaultdict[int, dict[int, Stance]] = defaultdict(dict)
    causes: dict[int, tuple[int, str]] = {}
    for row, how in found:
        assertion = facts.assertions[row]
        if (
            not known.mask[row]
            or assertion.origin <= topic.after
            or assertion.event.valid_from >= topic.until
        ):
            continue
        for episode in assertion.evidence:
            place = episodes.row(episode)
            if place is not None and (how != "replaced" or episodes.valid_starts[place] >= topic.since):
                by_origin[assertion.origin][episode] = _STANCES[how]
                causes[assertion.origin] = int(facts.tx_times[row]), f"{how} in an episode"
    return [Step(origin, *causes[origin], stances) for origin, stances in by_origin.items()]
