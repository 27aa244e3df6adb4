"""Grouping like texts, and the clusters that outcomes' notes fall into. Nothing here is stored."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import TypeVar

from mnemolog import Outcome

T = TypeVar("T")

WEEK = timedelta(weeks=1).total_seconds()
_SAME_FEEDBACK = 0.4
_KEPT_EACH_WEEK = 0.9


def grouped(items: Iterable[T], text_of: Callable[[T], str], above: float) -> list[list[T]]:
    """An item joins the first group with whose first item its words have a Jaccard index above this."""
    groups: list[tuple[frozenset[str], list[T]]] = []
    for item in items:
        text = text_of(item).casefold()
        words = frozenset(re.findall(r"\w+", text) or [text])
        alike = (members for first, members in groups if len(first & words) > above * len(first | words))
        if (members := next(alike, None)) is None:
            groups.append((words, [item]))
        else:
            members.append(item)
    return [members for _, members in groups]


def clusters(outcomes: Iterable[Outcome]) -> list[list[Outcome]]:
    return grouped((one for one in outcomes if one.note), lambda one: one.note or "", _SAME_FEEDBACK)


def wordings(cluster: list[Outcome]) -> list[str]:
    """The commonest first."""
    return [note for note, _ in Counter(one.note or "" for one in cluster).most_common()]


def weight(cluster: list[Outcome], decayed_at: float | None) -> float:
    """Each note counts 1, less a tenth for each week from when it was given to the last decay."""
    ages = (0.0 if decayed_at is None else max(decayed_at - one.at.timestamp(), 0) for one in cluster)
    return float(sum(_KEPT_EACH_WEEK ** (age / WEEK) for age in ages))
