"""Time travel, and copies of the store. All but `diff` are an operator's: they cover all scopes."""

import contextlib

from mnemolog.actors.requests import upkeep
from mnemolog.api.handle import Handle
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.store import MAX_PARTITIONS
from mnemolog.operations.erasure import holds
from mnemolog.operations.files import FilePath
from mnemolog.operations.history import checkpoints, differences, erasures, positions, transfer
from mnemolog.operations.history.copies import CopyReport
from mnemolog.operations.history.past import PastConnection, position_of
from mnemolog.operations.history.positions import Point, Position
from mnemolog.operations.history.repartitioning import RepartitionReport


class HistoryMethods(Handle):
    def position(self) -> Position:
        """Where the store stands. Call `flush` first, if it is to include pending background work."""
        return position_of(self._client.connection)

    def checkpoint(self, name: str) -> str:
        """Name the present position, once background work is done. Returns the name, which is a point.

        The name stays in the log for ever, so keep erasable data out of it.
        """
        name = checkpoints.checked_name(name, "checkpoint")
        self._finish_work()
        return checkpoints.make(self._client.connection, name)

    def diff(self, a: Point, b: Point | None = None) -> differences.Diff:
        """What changed in this scope from `a` to `b`, or to the handle's own position.

        A date as `b` means that whole day.
        """
        self._client.require_access()
        if times.is_date(b):
            b = times.to_datetime(times.end_micros(b, "b"))
        start, end = self._resolve(a), self.position() if b is None else self._resolve(b)
        with contextlib.ExitStack() as stack:
            clients = []
            for position in start, end:
                clients.append(self._client_at(position))
                stack.callback(clients[-1].connection.close)
            return differences.between(start, end, *clients)

    def fork(self, path: FilePath, at: Point | None = None) -> CopyReport:
        """Copy the whole store, as it is or was, into a new one. Ids stay; unlearned content is left out."""
        self._finish_work()
        position = self.position() if at is None else self._resolve(at)
        return transfer.fork(self._client.connection, path, position)

    def repartition(self, path: FilePath, partitions: int) -> RepartitionReport:
        """As `fork`, into a store with another number of partitions. Ids change; the report maps them.

        It is refused while data under a legal hold is unlearned, or only a branch has it, since the new store
        would lack it.
        """
        count = checks.integer(partitions, "partitions", 1, MAX_PARTITIONS)
        self._finish_work()
        holds.require_none_left_out(self._client)
        return transfer.repartition(self._client.connection, path, count, self.position())

    def export_jsonl(self, path: FilePath) -> CopyReport:
        """Write the whole store to one file, without unlearned content."""
        self._finish_work()
        return transfer.export(self._client.connection, path)

    def import_jsonl(self, path: FilePath) -> transfer.ImportReport:
        """Fill a store that has no data from an export, all or nothing. Others must then open it again."""
        self._client.connection.require_writable()
        return transfer.import_(self._client.connection, path)

    def apply_erasures(
        self, original: FilePath, *, public_key: FilePath | None = None
    ) -> erasures.ErasuresReport:
        """On a fork or a restored backup: purge what the original has unlearned, and all derived from it.

        `original` is that store, or its ledger. A signed ledger needs the public key that you trust. The
        original's blocks are placed here too, and the branches that it has dropped are dropped.
        """
        self._client.connection.require_writable()
        return erasures.Erasures(self._client, original, public_key).apply()

    def _resolve(self, point: Point) -> Position:
        present = self._client.connection.present
        return positions.resolve(present.open_store, present.control(), point)

    def _client_at(self, position: Position) -> ScopeClient:
        return self._client.through(PastConnection.at(self._client.connection.present, position))

    def _finish_work(self) -> None:
        self._client.connection.require_writable()
        self._client.ask_every_engine(upkeep.Flush(retry=False))
