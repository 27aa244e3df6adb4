"""mem0's `Memory` and `AsyncMemory`, on a local store or a server. See docs/migrating/from-mem0.md."""

from mnemolog.compat.mem0.memory import AsyncMemory, Memory

__all__ = ["AsyncMemory", "Memory"]
