"""`db.privacy`. Its methods are grouped by subject, a file for each."""

from mnemolog.api.privacy.ledger import LedgerMethods
from mnemolog.api.privacy.requests import RequestMethods
from mnemolog.api.privacy.rules import RuleMethods
from mnemolog.client.scope_client import ScopeClient


class Privacy(RequestMethods, RuleMethods, LedgerMethods):
    """Privacy requests and rules. They cover the whole store, whichever scope the handle is on."""

    def __init__(self, client: ScopeClient) -> None:
        """Use `Memory.privacy`."""
        self._client = client
