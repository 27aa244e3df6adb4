"""`Memory.history`: the store's checkpoints."""

from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.operations.history import checkpoints
from mnemolog.operations.history.checkpoints import Checkpoint


class History:
    """Listing and dropping checkpoints. They cover all scopes, whichever the handle is on."""

    def __init__(self, client: ScopeClient) -> None:
        """Use `Memory.history`."""
        self._client = client

    def checkpoints(self) -> list[Checkpoint]:
        """The checkpoints, oldest first."""
        return checkpoints.listed(self._client.connection.present)

    def drop_checkpoint(self, name: str) -> None:
        """Free a checkpoint's name. No event is removed."""
        self._client.connection.require_writable()
        checkpoints.drop(self._client.connection, checks.label(name, "a checkpoint's name"))
