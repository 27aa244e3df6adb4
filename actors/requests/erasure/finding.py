"""The steps of a privacy request that run at a scope's owner."""

from dataclasses import dataclass
from typing import NamedTuple

from mnemolog.actors.requests.base import Read
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.projections.columns import Array
from mnemolog.projections.erasure import findings, people, topics
from mnemolog.projections.erasure.findings import Finding, Reason, Reasons
from mnemolog.projections.erasure.holdings import Holdings, Record
from mnemolog.projections.erasure.leads import Lead
from mnemolog.projections.erasure.people import Person
from mnemolog.projections.scope import Scope


class Survey(NamedTuple):
    findings: list[tuple[Reason, Finding]]
    hidden: list[int]  # certain too, but under an unlearn, which may yet be restored
    leads: list[Lead]
    pending: int


def _survey(scope: Scope, reasons: Reasons, leads: list[Lead], pending: int) -> Survey:
    certain = set(filter(reasons.is_certain, reasons))
    hidden = certain.difference(scope.ledger.surviving(certain)) if certain else ()
    listed = sorted(event for event in hidden if findings.listing(scope, event))
    return Survey(findings.findings_of(scope, reasons) if reasons else [], listed, leads, pending)


def _settle(owner: Owner, call: Call, for_encoding: bool) -> None:
    owner.background.outbox.flush()  # a traced cue may be a finding
    owner.catch_up(call)
    owner.background.wait_briefly(call.scope_id, for_encoding)


@dataclass(frozen=True, slots=True)
class FindPerson(Read[Survey]):
    person: Person

    def prepare(self, owner: Owner, call: Call) -> None:
        _settle(owner, call, for_encoding=False)

    def answer(self, scope: Scope, call: Call, prepared: None) -> Survey:
        return _survey(scope, *people.reasons_in(scope, self.person), findings.unread_count(scope))


@dataclass(frozen=True, slots=True)
class FindTopic(Read[Survey]):
    topic: str
    limit: int

    def prepare(self, owner: Owner, call: Call) -> Array | None:
        _settle(owner, call, for_encoding=True)
        encoder = owner.control_log.current().encoder
        return None if encoder is None else owner.background.encoding.vector(encoder, self.topic)

    def answer(self, scope: Scope, call: Call, prepared: Array | None) -> Survey:
        pending = max(findings.unread_count(scope), scope.pending_count())
        return _survey(scope, topics.reasons_in(scope, self.topic, prepared, self.limit), [], pending)


@dataclass(frozen=True, slots=True)
class Describe(Read[dict[int, Finding | None]]):
    """Those of the ids that are the scope's and could be findings. One that is unlearned has None."""

    ids: Array

    def answer(self, scope: Scope, call: Call, prepared: None) -> dict[int, Finding | None]:
        described: dict[int, Finding | None] = {}
        for event in findings.held(scope, self.ids):
            if not scope.ledger.is_alive(event):
                described[event] = None
            elif listed := findings.listing(scope, event):
                described[event] = Finding(event, scope.label, listed[1], "", listed[0])
        return described


@dataclass(frozen=True, slots=True)
class Gather(Read[tuple[list[Record], list[Record]]]):
    ids: Array
    person: Person | None
    redact: bool

    def answer(self, scope: Scope, call: Call, prepared: None) -> tuple[list[Record], list[Record]]:
        return Holdings(scope, self.person, self.redact).records(self.ids)
