"""Teams and the organisation. Each is a scope of its own, and the control log says who may read it."""

from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, events
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.projections.control import Control
from mnemolog.projections.records import Visibility
from mnemolog.projections.scope import Scope


def team_of(client: ScopeClient, name: object) -> ScopeClient:
    return ScopeClient(
        client.connection, checks.label(name, "the team's name"), Visibility.Team, client.agent_id
    )


def organisation_of(client: ScopeClient) -> ScopeClient:
    """Until this is first called, no recall spends time on the organisation's scope."""
    organisation = ScopeClient(client.connection, "", Visibility.Organisation, client.agent_id)
    _set_membership(client, NO_SCOPE, organisation.scope_id, joined=True)
    return organisation


def join(client: ScopeClient, name: object) -> None:
    team = team_of(client, name)
    _set_membership(client, client.agent_id, team.scope_id, joined=True)
    team.write(_name_scope)


def leave(client: ScopeClient, name: object) -> None:
    team = team_of(client, name)
    team.require_access()
    _set_membership(client, client.agent_id, team.scope_id, joined=False)


def teams(client: ScopeClient) -> list[str]:
    joined = client.connection.control().memberships.get(client.agent_id, frozenset())
    return sorted(
        filter(None, client.ask_scopes(ReadFunction(_scope_name, (), {}, catch_up=False), sorted(joined)))
    )


def shared_scopes(client: ScopeClient) -> list[str]:
    """What an agent's reads take in besides its own scope. A shared scope's handle sees that scope alone."""
    return client.connection.control().shared_with(client.scope_id) if client.space is None else []


def destination(client: ScopeClient, visibility: Visibility, team: str | None) -> ScopeClient:
    if visibility == Visibility.Organisation:
        return organisation_of(client)
    return team_of(client, team) if visibility == Visibility.Team else client


def _set_membership(client: ScopeClient, member: str, shared: str, joined: bool) -> None:
    def decide(control: Control, _: int) -> list[Draft]:
        if (shared in control.memberships.get(member, ())) == joined:
            return []
        return [Draft(events.MembershipChanged(member, shared, joined), NO_SCOPE, client.connection.now())]

    if decide(client.connection.control(), 0):
        client.connection.control_log.commit(decide)


def _name_scope(scope: Scope, transaction: Transaction) -> int:
    transaction.open_scope()
    return 0


def _scope_name(scope: Scope, now: int) -> str | None:
    return scope.name
