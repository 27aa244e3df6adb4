"""Acting on a review: erasing what it takes, or gathering that for an export."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_jsonable_python

from mnemolog.actors.requests.erasure.finding import Gather
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import times
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.operations.erasure import coordinator, in_branches, selecting
from mnemolog.operations.erasure.reports import UnlearnReport
from mnemolog.operations.privacy import finding
from mnemolog.operations.privacy.finding import Outcome
from mnemolog.operations.privacy.review import Finding, Found, Progress, decided
from mnemolog.projections.erasure.targets import as_logged
from mnemolog.projections.locations import names_target

EXPORT_FORMAT = "mnemolog-export-1"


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


def checked(
    client: ScopeClient,
    found: Found,
    include: Collection[int],
    exclude: Collection[int],
    scope_ids: Sequence[str],
    progress: Progress | None,
) -> Review:
    """A review comes from outside, so all that it takes must be in `scope_ids` and read as it says."""
    taken, kept = decided(found, include, exclude)
    client.require_access()
    by_scope = finding.described(client, taken, scope_ids)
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
    report = coordinator.commit(
        client, target, selections, in_branches.listed({}), reason, requested_by, naming
    )
    return replace(report, arrived=[one for one in review.arrived if one.id not in going])


def _scopes_among(client: ScopeClient, review: Review) -> Mapping[str, object]:
    """The ids of the scopes that the review excludes whole."""
    listed = (*review.found.certain, *review.found.possible)
    whole = [one.id for one in listed if one.kind == "scope" and one.id in review.kept]
    return finding.described(client, whole, review.now.hidden)


def document(client: ScopeClient, review: Review, redact: bool) -> dict[str, Any]:
    """The export, in JSON's own types. It has no reasons, since those may quote other people's data."""
    found, people = review.found, review.now.people
    parts = client.ask_each_scope(
        {
            scope: Gather(np.array(ids, np.int64), people.get(scope), redact)
            for scope, ids in review.taken.items()
        }
    )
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
            "arrived": len(review.arrived),
        }
    )
    return exported
