"""Which node each of a group's actors belongs on."""

from collections import Counter
from collections.abc import Mapping, Sequence


def balanced(count: int, nodes: Sequence[str], present: Mapping[int, str]) -> list[str]:
    """A node for each of `count` actors: evenly spread, with as few as can be off their `present` one.

    Whoever asks gets the same answer, before and after any of its moves, so the actors need no leader.
    """
    even, extra = divmod(count, len(nodes))
    loads = Counter(present.values())
    fullest_first = sorted(nodes, key=lambda node: loads[node] <= even)
    room = {node: even + (rank < extra) for rank, node in enumerate(fullest_first)}
    staying = {}
    for index in range(count):
        if room.get(node := present.get(index, ""), 0):
            staying[index], room[node] = node, room[node] - 1
    vacant = (node for node in nodes for _ in range(room[node]))
    return [staying.get(index) or next(vacant) for index in range(count)]
