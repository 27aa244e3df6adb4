"""What every group of `Memory`'s methods builds on."""

from typing import Any

from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.projections.semantic import graph


class Handle:
    _client: ScopeClient

    def _name_of(self, concept: Any) -> Any:
        return name_of(self._client, concept)


def name_of(client: ScopeClient, concept: Any) -> Any:
    """The name behind a concept's id. Anything else is left for its own check."""
    if not isinstance(concept, int) or isinstance(concept, bool):
        return concept
    if (found := client.read_caught_up(graph.get_concept, concept_ref(concept))) is None:
        raise NotFoundError(f"there is no concept with id {concept} in this scope")
    return found.canonical_name


def concept_ref(concept: object) -> str | int:
    """A concept's name or its id."""
    return (
        checks.label(concept, "the entity")
        if isinstance(concept, str)
        else checks.identifier(concept, "the entity, unless a name,")
    )
