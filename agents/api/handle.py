"""What every group of `Memory`'s methods builds on."""

from mnemolog.actors.client import Client
from mnemolog.eventlog import checks


class Handle:
    _client: Client


def concept_ref(concept: object) -> str | int:
    """A concept's name or its id."""
    return (
        checks.label(concept, "the entity")
        if isinstance(concept, str)
        else checks.identifier(concept, "the entity, unless a name,")
    )
