"""Every operation of the server, a file for each subject. Importing one adds its operations to the table."""

from mnemolog.server.operations import episodes, erasure, files, keys, knowledge, mind, recall, store
from mnemolog.server.table import OPERATIONS

__all__ = ["OPERATIONS", "episodes", "erasure", "files", "keys", "knowledge", "mind", "recall", "store"]
