"""For the plan of a concept's unlearn: which name matched in which field, and what was near but is left."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from mnemolog.projections.columns import Array, position
from mnemolog.projections.erasure import aliases, labels, mentions
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.impact import EXCERPT_CHARS, PlannedChange
from mnemolog.projections.scope import Scope


class Explanation(NamedTuple):
    reasons: dict[int, str]  # by the id of an event that the search selects
    near: list[PlannedChange]  # some of these episodes may go for another reason


def reasons_of(scope: Scope, search: Search, selected: Array) -> dict[int, str]:
    reasons = {
        event: f"its {field} is {label.key!r}, which stands for the concept in this scope"
        for label in search.labels
        for event, field in labels.selected_by(scope, label).items()
    }
    tests = {name: mentions.name_test([name]) for name in search.names} if len(selected) else {}
    for event in selected.tolist():
        for name, test in tests.items():
            if field := _field_passing(scope, event, test):
                kind = "name" if name == search.concept else "alias"
                reasons[event] = f"the {kind} {name!r} is in its {field}"
                break
    return reasons


def near_of(scope: Scope, search: Search) -> list[PlannedChange]:
    episodes, reasons = scope.episodes, dict[int, str]()
    for label in search.labels:
        for row in aliases.turns_of(scope, label.key):
            if episodes.speakers[row] is not None:
                reasons[row] = f"its speaker is {label.key!r}, but several people speak under that label"
    shorts = aliases.short_forms(scope, search.concept) if search.concept in search.names else []
    for name, doubt in (*search.near, *((short, "it may only be short for the name") for short in shorts)):
        test = mentions.name_test([name])
        for row in np.flatnonzero(mentions.episodes_passing(scope, test, [name])).tolist():
            if field := _field_passing(scope, int(episodes.ids[row]), test):
                reasons.setdefault(row, f"{name!r} is in its {field}, but {doubt}")
    alive = episodes.alive
    return [
        PlannedChange(
            scope.label, "episode", int(episodes.ids[row]), "leave", why, episodes.texts[row][:EXCERPT_CHARS]
        )
        for row, why in sorted(reasons.items())
        if alive[row]
    ]


def _field_passing(scope: Scope, event: int, test: mentions.Test) -> str | None:
    return next(
        (name for name, value in fields_of(scope, event) if any(map(test, mentions.strings_in(value)))), None
    )


def fields_of(scope: Scope, event: int) -> Iterator[tuple[str, Any]]:
    """The fields of an event that hold users' content, by name."""
    episodes = scope.episodes
    if (row := position(episodes.ids, event)) is not None:
        provenance = episodes.provenance(row)
        yield "text", episodes.texts[row]
        yield "speaker", episodes.speakers[row]
        yield from ((field.name, getattr(provenance, field.name)) for field in fields(provenance))
        yield "tags", episodes.marks(row)[1]
    elif (row := position(scope.facts.ids, event)) is not None:
        yield from scope.facts.assertions[row].event.user_content().items()
    else:
        for journal in scope.journals:
            if (row := position(journal.ids, event)) is not None:
                yield from journal.entries[row].event.user_content().items()
