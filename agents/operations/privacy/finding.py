"""Searching many scopes for a person or a topic. It runs at the caller."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mnemolog.actors.requests.calls import Request
from mnemolog.actors.requests.erasure.finding import Describe, FindPerson, FindTopic, Survey
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog.rows import log_of
from mnemolog.eventlog.store import partition_of
from mnemolog.operations.erasure import reach, searches, selecting
from mnemolog.operations.privacy.review import Found, Progress
from mnemolog.projections.erasure import leads
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.findings import Finding, Rank, Reason
from mnemolog.projections.erasure.leads import Lead
from mnemolog.projections.erasure.people import Person
from mnemolog.projections.semantic.triples import name_key

_SCOPES_AT_ONCE = 500


class Outcome(NamedTuple):
    found: Found
    hidden: dict[str, list[int]]  # by scope id: what is certain too, but under an unlearn
    people: Mapping[str, Person]  # what each scope was searched for; empty for a topic
    branches: Mapping[int, "Outcome"]  # of the same search among each branch's own events

    @property
    def names(self) -> list[str]:
        """The keys of the person's names, addresses and numbers that are certain in some scope."""
        people = set(self.people.values())
        sure = (name_key(lead.value) for one in people for lead in one.leads if lead.certain)
        return sorted({*(key for one in people for key in one.keys), *sure})


def find(
    client: ScopeClient, asked: Found, scope_ids: Sequence[str] | None, progress: Progress | None = None
) -> Outcome:
    """Runs the search that `asked` describes, whatever findings it has, in these scopes or in all."""
    client.require_access()
    here = _on_line(client, asked, scope_ids, progress)
    branches = reach.each_branch(client, lambda there: _own(there, _on_line(there, asked, scope_ids, None)))
    named = {
        logged.line.name: branches[branch].found
        for branch, logged in client.connection.control().branches.items()
        if branch in branches
    }
    found = replace(
        here.found,
        branches={name: one.certain for name, one in named.items() if one.certain},
        possible_in_branches={name: one.possible for name, one in named.items() if one.possible},
    )
    return here._replace(found=found, branches=branches)


def _own(client: ScopeClient, outcome: Outcome) -> Outcome:
    own = client.connection.store.line.own
    found = replace(
        outcome.found,
        certain=[one for one in outcome.found.certain if own([one.id])],
        possible=[one for one in outcome.found.possible if own([one.id])],
    )
    return outcome._replace(found=found, hidden={scope: own(ids) for scope, ids in outcome.hidden.items()})


def _on_line(
    client: ScopeClient, asked: Found, within: Sequence[str] | None, progress: Progress | None
) -> Outcome:
    scope_ids = reach.every_scope(client) if within is None else within
    ordered, report = sorted(scope_ids, key=partition_of), progress or (lambda done, total: None)
    if asked.person is None:
        people: Mapping[str, Person] = {}
        surveys = _surveys(client, dict.fromkeys(ordered, FindTopic(str(asked.topic), asked.limit)), report)
    else:
        people, surveys = _of_person(client, asked.person, asked.aliases, ordered, report)
    ranked = {one.id: (reason, one) for survey in surveys.values() for reason, one in survey.findings}
    certain = {
        scope: ids
        for scope, survey in surveys.items()
        if (ids := [one.id for reason, one in survey.findings if reason.rank.is_certain])
    }
    for one in _derived(client, certain, surveys):
        ranked[one.id] = Reason(Rank.Derived, one.why), one
    best = sorted(ranked.values(), key=lambda pair: (pair[0].rank, pair[0].distance, pair[1].id))
    possible = [one for reason, one in best if not reason.rank.is_certain]
    found = replace(
        asked,
        certain=[one for reason, one in best if reason.rank.is_certain],
        possible=possible if asked.topic is None else possible[: asked.limit],
        pending=sum(survey.pending for survey in surveys.values()),
    )
    return Outcome(found, {scope: one.hidden for scope, one in surveys.items() if one.hidden}, people, {})


def described(
    client: ScopeClient, ids: Iterable[int], scope_ids: Iterable[str]
) -> dict[str, dict[int, Finding | None]]:
    """By scope, what each id is, as far as these scopes hold it. One that is unlearned has None."""
    by_log: defaultdict[int, list[int]] = defaultdict(list)
    for event in sorted(ids):
        by_log[log_of(event)].append(event)
    requests = {log: Describe(np.array(own, np.int64)) for log, own in by_log.items()}
    asked = {scope: requests[log] for scope in scope_ids if (log := partition_of(scope)) in requests}
    return {scope: part for scope, part in zip(asked, client.ask_each_scope(asked), strict=True) if part}


def _of_person(
    client: ScopeClient, name: str, aliases: Sequence[str], scope_ids: Sequence[str], report: Progress
) -> tuple[dict[str, Person], dict[str, Survey]]:
    """A second pass looks for the nicknames, addresses and numbers that the first has come across."""
    wanted, total = searches.for_concept(client, name, scope_ids, local_nicknames=True), 2 * len(scope_ids)
    given = list(map(leads.given, aliases))
    people = _people(wanted, given, {})
    surveys = _surveys(client, _requests(people), lambda done, _: report(done, total))
    homes: defaultdict[str, set[Lead]] = defaultdict(set)
    for scope, survey in surveys.items():
        homes[scope].update(lead for lead in survey.leads if lead.kind == "nickname")
        if any(reason.rank.is_certain for reason, _ in survey.findings):
            homes[scope].update(lead for lead in given if lead.kind == "nickname")
    first, people = (
        people,
        _people(wanted, [*given, *(lead for one in surveys.values() for lead in one.leads)], homes),
    )
    again = {scope: person for scope, person in people.items() if person != first[scope]}
    surveys |= _surveys(client, _requests(again), lambda done, _: report(len(scope_ids) + done, total))
    report(total, total)
    return people, surveys


def _people(
    wanted: Mapping[str, Search], found: list[Lead], homes: Mapping[str, Collection[Lead]]
) -> dict[str, Person]:
    """A nickname is certain only in its `homes`. Elsewhere it may be anyone's, or a cat's."""
    anywhere = _distinct(lead._replace(certain=lead.certain and lead.kind != "nickname") for lead in found)
    common = {search: Person(search, anywhere) for search in set(wanted.values())}
    return {
        scope: Person(search, _distinct([*anywhere, *sorted(own)]))
        if (own := homes.get(scope))
        else common[search]
        for scope, search in wanted.items()
    }


def _distinct(found: Iterable[Lead]) -> tuple[Lead, ...]:
    """The surest of those with the same value."""
    best: dict[str, Lead] = {}
    for lead in sorted(found, key=lambda lead: not lead.certain):
        best.setdefault(name_key(lead.value), lead)
    return tuple(best.values())


def _requests(people: Mapping[str, Person]) -> dict[str, Request[Survey]]:
    return {scope: FindPerson(person) for scope, person in people.items()}


def _surveys(
    client: ScopeClient, requests: Mapping[str, Request[Survey]], report: Progress
) -> dict[str, Survey]:
    scope_ids, surveys = list(requests), dict[str, Survey]()
    for start in range(0, len(scope_ids), _SCOPES_AT_ONCE):
        some = {scope: requests[scope] for scope in scope_ids[start : start + _SCOPES_AT_ONCE]}
        surveys.update(zip(some, client.ask_each_scope(some), strict=True))
        report(len(surveys), len(scope_ids))
    return surveys


def _derived(client: ScopeClient, certain: dict[str, list[int]], scope_ids: Collection[str]) -> list[Finding]:
    """The episodes of these scopes that would go with the certain findings."""
    listed = {event for ids in certain.values() for event in ids}
    going = {
        part.scope_id: new
        for part in selecting.by_id(client, certain)
        if part.scope_id in scope_ids and (new := set(part.episodes) - listed)
    }
    parts = described(client, (event for ids in going.values() for event in ids), going).values()
    return [
        replace(one, why="it derives from a certain finding")
        for part in parts
        for one in part.values()
        if one
    ]
