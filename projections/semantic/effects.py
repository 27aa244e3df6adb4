"""The effects of the consolidator's verdicts on facts, given the current aliases."""

from collections import defaultdict
from typing import NamedTuple

from mnemolog.projections.columns import Array, positions
from mnemolog.projections.semantic.statements import Assertions, Graph, Rewordings, Statement
from mnemolog.projections.semantic.verdicts import Relation, Verdict


class Effects(NamedTuple):
    rewordings: Rewordings
    enders: dict[Statement, list[int]]  # the rows of the assertions that end a statement


NO_EFFECTS = Effects({}, {})


def effects_of(
    verdicts: list[Verdict], ids: Array, assertions: Assertions, aliases: dict[str, str]
) -> Effects:
    """`ids` are the assertions'. Only `Outdates` has an effect between statements of two subjects."""
    if not verdicts:
        return NO_EFFECTS
    rewordings: Rewordings = {}
    graph, wordings = Graph(assertions, aliases, rewordings), assertions.wordings

    def statement(row: int) -> Statement:
        return graph.statement(wordings.distinct.peek(int(wordings.codes[row])))

    rows = positions(ids, [one for verdict in verdicts for one in verdict[:2]]).reshape(-1, 2).tolist()
    applying = [
        Verdict(new, old, verdict.relation)
        for (new, old), verdict in zip(rows, verdicts, strict=True)
        if verdict.relation == Relation.Outdates or statement(new).subject == statement(old).subject
    ]
    roots = set()
    for new, old, relation in applying:
        said, earlier = statement(new)[:3], statement(old)[:3]
        if relation == Relation.Same and said != earlier and said not in roots:
            rewordings[said] = earlier[2]
            roots.add(earlier)
    enders = defaultdict(list)
    for new, old, relation in applying:
        if relation != Relation.Same and (ended := statement(old)) != statement(new):
            enders[ended].append(new)
    return Effects(rewordings, dict(enders))
