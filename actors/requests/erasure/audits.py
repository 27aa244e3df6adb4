"""Looking up an audit record, and moving it on to its next stage."""

from collections.abc import Callable

from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.projections.control import Audit, Control


def find(control: Control, audit_id: int, scope_id: str | None) -> Audit:
    audit = control.audits.get(audit_id)
    if audit is None or (scope_id is not None and scope_id not in audit.event.scopes):
        raise NotFoundError(
            f"there is no unlearn with audit id {audit_id}" + (" in this scope" if scope_id else "")
        )
    return audit


def advance(
    owner: Owner,
    call: Call,
    audit_id: int,
    scope_id: str | None,
    step: Callable[[Audit, Control], events.Event | None],
) -> Audit:
    def decide(control: Control, _: int) -> list[Draft]:
        event = step(find(control, audit_id, scope_id), control)
        return [] if event is None else [Draft(event, NO_SCOPE, call.now, (), call.key())]

    return owner.control_log.commit(decide).audits[audit_id]
