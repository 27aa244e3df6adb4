"""`Memory.history`: the store's checkpoints and branches."""

import contextlib
from collections.abc import Iterator

from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.operations.history import branches, checkpoints, comparing
from mnemolog.operations.history.branches import Branch
from mnemolog.operations.history.checkpoints import Checkpoint
from mnemolog.operations.history.differences import Diff
from mnemolog.operations.history.past import PastConnection, position_of


class History:
    """Checkpoints and branches, which cover all scopes. Only `compare` keeps to the handle's own."""

    def __init__(self, client: ScopeClient) -> None:
        """Use `Memory.history`."""
        self._client = client

    def checkpoints(self) -> list[Checkpoint]:
        """This line's checkpoints, with those of the history that it shares; oldest first."""
        return checkpoints.listed(self._client.connection.present)

    def drop_checkpoint(self, name: str) -> None:
        """Free a checkpoint's name. No event is removed."""
        self._client.connection.require_writable()
        checkpoints.drop(self._client.connection, checks.label(name, "a checkpoint's name"))

    def branches(self) -> list[Branch]:
        """All the store's branches, oldest first."""
        return branches.listed(self._client.connection.present)

    def current_branch(self) -> str:
        """The name of the branch that the handle is on, or "main"."""
        return self._client.connection.store.line.name

    def compare(self, branch: str) -> Diff:
        """What differs in this scope, from the handle's line to another. `added` is what only that one has.

        What either has stored since they parted is matched by its words, since ids and times may differ.
        """
        with self._visiting(branch) as other, contextlib.ExitStack() as stack:
            ends, clients = [], []
            for client in self._client, other:
                ends.append(position_of(client.connection))
                then = PastConnection.at(client.connection.present, ends[-1])
                clients.append(client.through(stack.enter_context(contextlib.closing(then))))
            return comparing.between(ends[0], ends[1], clients[0], clients[1])

    def differing_scopes(self, branch: str) -> list[str]:
        """The names of the agents' scopes whose `state_digest` on another line is not the one here."""
        with self._visiting(branch) as other:
            return comparing.differing_scopes(self._client, other)

    def drop_branch(self, name: str) -> None:
        """Delete a branch and its files, for good. Under a legal hold on its data it raises `HeldError`."""
        self._client.connection.require_writable()
        branches.drop(self._client, checks.label(name, "a branch's name"))

    @contextlib.contextmanager
    def _visiting(self, name: str) -> Iterator[ScopeClient]:
        present = self._client.connection.present
        with present.visiting(present.control().line_named(checks.label(name, "a branch's name"))) as there:
            yield self._client.through(there)
