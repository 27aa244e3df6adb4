"""Memory for columns. A large one gets pages of its own, so that files can be mapped over a part of it.

A column then stays one array that takes appends, while the operating system can drop and share the
pages that a snapshot holds.
"""

import contextlib
import ctypes
import functools
import math
import mmap
import os
import sys
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

MAPPABLE_BYTES = 1 << 20
_CACHE_LINE_BYTES = 64
_ALIGN_FROM_BYTES = 1 << 16
_MAP_FIXED = 0x10  # on Linux, macOS and the BSDs
_MAP_NORESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)


class Region(mmap.mmap):
    mapped: dict[int, int]  # how many bytes from each offset on are a file's


def allocate(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    size = math.prod(shape) * dtype.itemsize
    if size < _ALIGN_FROM_BYTES:
        return np.empty(shape, dtype)
    if size < MAPPABLE_BYTES:
        # numpy aligns to 16 bytes, so each 64-byte vector load would straddle two cache lines.
        raw = np.empty(size + _CACHE_LINE_BYTES, np.uint8)
        start = -raw.ctypes.data % _CACHE_LINE_BYTES
        return raw[start : start + size].view(dtype).reshape(shape)
    try:
        region = Region(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
    except OSError as error:  # as numpy would say it: an owner then drops what may be half extended
        raise MemoryError(f"could not reserve {size:,} bytes for a column") from error
    region.mapped = {}
    with contextlib.suppress(AttributeError, OSError):  # not every system has huge pages
        region.madvise(mmap.MADV_HUGEPAGE)
    return np.ndarray(shape, dtype, region)


def region_of(array: NDArray[Any]) -> Region | None:
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, Region) else None


def private_bytes(array: NDArray[Any]) -> int:
    region = region_of(array)
    return array.nbytes - (0 if region is None else sum(list(region.mapped.values())))


def give_back() -> None:
    """Return to the system what the allocators hold spare, as they do after a long fold."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc's
        trim(0)


def whole_pages(length: int) -> int:
    return length - length % mmap.PAGESIZE


def map_file(region: Region, offset: int, descriptor: int, length: int) -> None:
    """Put a file's first pages in place of the region's, copy-on-write.

    The swap is atomic, so other threads may be reading if the bytes are the same. A file system that
    cannot map raises OSError before anything is replaced.
    """
    assert offset + length <= len(region)
    address = np.frombuffer(region, np.uint8).ctypes.data + offset
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
    if _system_mmap()(address, length, access, flags, descriptor, 0) != address:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    region.mapped[offset] = length


@functools.cache
def _system_mmap() -> Any:
    # Python's own cannot be given an address.
    function, number = ctypes.CDLL(None, use_errno=True).mmap, ctypes.c_int
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, number, number, number, ctypes.c_long]
    function.restype = ctypes.c_void_p
    return function
