"""Acting on a review: erasing what it takes, or gathering that for an export."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_jsonable_python

from mnemolog.actors.requests.erasure.finding import Gather
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import times
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.eventlog.lines import Line
from mnemolog.operations.erasure import coordinator, in_branches, reach, selecting
from mnemolog.operations.erasure.reports import UnlearnReport
from mnemolog.operations.privacy import finding
from mnemolog.operations.privacy.finding import Outcome
from mnemolog.operations.privacy.review import Finding, Found, Progress, decided
from mnemolog.projections.erasure.holdings import Record
from mnemolog.projections.erasure.targets import as_logged
from mnemolog.projections.locations import names_target

EXPORT_FORMAT = "mnemolog-export-1"

Records = tuple[list[Record], list[Record]]  # what was stored, and what was derived from it


class Review(NamedTuple):
    """A review that was checked against the store."""

    found: Found
    taken: dict[str, list[int]]  # by scope id
    kept: set[int]
    now: Outcome  # of the same search, run again

    @property
    def arrived(self) -> list[Finding]:
        seen = {one.id for one in (*self.found.certain, *self.found.possible)}.union(*self.taken.values())
        return [one for one in (*self.now.found.certain, *self.now.found.possible) if one.id not in seen]

    def in_branch(self, line: Line) -> list[int]:
        """The reviewed findings that the search still makes there, outside the excluded scopes."""
        if line.id not in self.now.branches:
            return []
        listed = (*self.found.certain, *self.found.possible)
        spared = {one.scope for one in listed if one.kind == "scope" and one.id in self.kept}
        reviewed = {(one.id, one.text) for one in self.found.branches.get(line.name, ())}
        now = self.now.branches[line.id].found
        return [
            one.id
            for one in (*now.certain, *now.possible)
            if (one.id, one.text) in reviewed and one.scope not in spared
        ]

    @property
    def arrived_in_branches(self) -> list[Finding]:
        seen = {(name, one.id) for name, one in _of_branches(self.found)}
        return [
            replace(one, why=f"in branch {name!r}: {one.why}")
            for name, one in _of_branches(self.now.found)
            if (name, one.id) not in seen
        ]


def _of_branches(found: Found) -> list[tuple[str, Finding]]:
    lists = (*found.branches.items(), *found.possible_in_branches.items())
    return [(name, one) for name, findings in lists for one in findings]


def checked(
    client: ScopeClient,
    found: Found,
    include: Collection[int],
    exclude: Collection[int],
    scope_ids: Sequence[str] | None,
    progress: Progress | None,
) -> Review:
    """A review comes from outside, so all that it takes must be in `scope_ids` and read as it says."""
    taken, kept = decided(found, include, exclude)
    client.require_access()
    by_scope = finding.described(client, taken, reach.every_scope(client) if scope_ids is None else scope_ids)
    held = {event: one for part in by_scope.values() for event, one in part.items()}
    if missing := taken.difference(held):
        raise NotFoundError(
            f"there is no memory {min(missing)} in these scopes, or it is one that was extracted and goes "
            "with its episode; nothing was done"
        )
    for one in (*found.certain, *found.possible):
        if (stored := held.get(one.id)) is not None and (stored.kind, stored.text) != (one.kind, one.text):
            raise InvalidInputError(
                f"{one.id} is not in this store what it is in the review, which may be another store's; "
                "nothing was done"
            )
    now = finding.find(client, found, scope_ids, progress)
    return Review(found, {scope: list(part) for scope, part in by_scope.items()}, kept, now)


def erase(client: ScopeClient, review: Review, reason: str, requested_by: str | None) -> UnlearnReport:
    """What another unlearn hides is taken too if it is certain, or a restore would bring it back."""
    found, wanted = review.found, dict(review.taken)
    declined = {one.id for one in found.possible} | review.kept
    spared = _scopes_among(client, review)
    for scope, hidden in review.now.hidden.items():
        if scope not in spared:
            wanted[scope] = [*wanted.get(scope, ()), *set(hidden).difference(declined)]
    selections = selecting.by_id(client, wanted)
    going = {event for part in selections for event in part.selected.events.tolist()}
    if lost := going & review.kept:
        raise InvalidInputError(
            f"{min(lost)} is excluded, but derives from a finding that is to be erased; exclude that too, "
            "or neither; nothing was erased"
        )
    target = as_logged("topic", found.topic) if found.person is None else as_logged("person", found.person)
    copies, names = client.connection.control().copies, review.now.names
    naming = [number for number, copy in copies.items() if names_target(copy.location, target.kind, names)]
    find = in_branches.listed(
        {
            line.id: [
                *review.in_branch(line),
                *(one for scope, ids in outcome.hidden.items() if scope not in spared for one in ids),
            ]
            for line in client.connection.control().lines.values()
            if (outcome := review.now.branches.get(line.id))
        }
    )
    report = coordinator.commit(client, target, selections, find, reason, requested_by, naming)
    arrived = [one for one in review.arrived if one.id not in going]
    return replace(report, arrived=arrived + review.arrived_in_branches)


def _scopes_among(client: ScopeClient, review: Review) -> Mapping[str, object]:
    """The ids of the scopes that the review excludes whole."""
    listed = (*review.found.certain, *review.found.possible)
    whole = [one.id for one in listed if one.kind == "scope" and one.id in review.kept]
    return finding.described(client, whole, review.now.hidden)


def document(client: ScopeClient, review: Review, redact: bool) -> dict[str, Any]:
    """The export, in JSON's own types. It has no reasons, since those may quote other people's data."""
    found, parts = review.found, _gathered(client, review.taken, review.now, redact)

    def in_branch(there: ScopeClient) -> list[Records]:
        line = there.connection.store.line
        taken = finding.described(there, review.in_branch(line), reach.written_scopes(there))
        gathered = _gathered(there, taken, review.now.branches[line.id], redact) if taken else []
        return [
            (
                [one | {"branch": line.name} for one in stored],
                [one | {"branch": line.name} for one in derived],
            )
            for stored, derived in gathered
        ]

    parts += [part for each in reach.each_branch(client, in_branch).values() for part in each]
    memories = [record for records, _ in parts for record in records]
    memories.sort(key=lambda record: (record["scope"] or "", record["id"]))
    exported: dict[str, Any] = to_jsonable_python(
        {
            "format": EXPORT_FORMAT,
            "person": found.person,
            "topic": found.topic,
            "exported_at": times.to_datetime(client.connection.now()),
            "memories": memories,
            "derived": sorted(
                (one for _, derived in parts for one in derived), key=lambda one: one["scope"] or ""
            ),
            "withheld": sum(record.get("withheld", 0) for record in memories),
            "arrived": len(review.arrived) + len(review.arrived_in_branches),
        }
    )
    return exported


def _gathered(
    client: ScopeClient, taken: Mapping[str, Iterable[int]], outcome: Outcome, redact: bool
) -> list[Records]:
    return client.ask_each_scope(
        {
            one: Gather(np.fromiter(ids, np.int64), outcome.people.get(one), redact)
            for one, ids in taken.items()
        }
    )
