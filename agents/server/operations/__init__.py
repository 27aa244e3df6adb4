"""Every operation of the server, a file for each subject. Importing one adds its operations to the table."""

from mnemolog.server.operations import (  # noqa: F401
    episodes,
    erasure,
    explaining,
    files,
    keys,
    knowledge,
    mind,
    privacy,
    recall,
    rules,
    store,
    timeline,
)
from mnemolog.server.table import OPERATIONS

__all__ = ["OPERATIONS"]
