"""For adapters that take a local `Memory` or a `RemoteMemory`, and load the engine only for the first."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import mnemolog
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.remote import RemoteMemory

if TYPE_CHECKING:
    AnyMemory: TypeAlias = mnemolog.Memory | RemoteMemory


def checked(memory: AnyMemory) -> AnyMemory:
    if not isinstance(memory, RemoteMemory) and not isinstance(memory, mnemolog.Memory):
        raise InvalidInputError(f"memory must be a Memory or a RemoteMemory, not {type(memory).__name__}")
    return memory


def unlearn(memory: AnyMemory, kind: str, value: Any, reason: str) -> None:
    if isinstance(memory, RemoteMemory):
        memory.unlearn({kind: value}, reason)
    else:
        memory.unlearn(mnemolog.UnlearnTarget(kind, value), reason)
