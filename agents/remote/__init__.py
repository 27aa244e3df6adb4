"""`Memory`'s calls, made on a server. Importing this loads no model, kernel or Ray."""

from mnemolog.remote.memory import AsyncRemoteMemory, RemoteMemory
from mnemolog.remote.transport import AccessError, ServerError

__all__ = ["AccessError", "AsyncRemoteMemory", "RemoteMemory", "ServerError"]
