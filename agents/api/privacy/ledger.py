"""The erasure ledger."""

from mnemolog.api.handle import Handle
from mnemolog.client.scope_client import ScopeClient
from mnemolog.operations.files import FilePath
from mnemolog.operations.history import erasures


class LedgerMethods(Handle):
    def export_erasures(self, path: FilePath) -> erasures.LedgerReport:
        """Write the ledger of all unlearns in force, which holds no content. `audit_key` signs it."""
        return erasures.export(ScopeClient(self._client.connection.present, self._client.scope_name), path)
