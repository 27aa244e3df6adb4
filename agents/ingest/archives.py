"""A ZIP archive as a folder. Its files are read as streams, and none is written out under its name."""

import contextlib
import functools
import zipfile
from collections.abc import Iterator
from typing import IO

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest.folders import File, Folder, is_hidden
from mnemolog.ingest.source import Source, parsing

MAGIC = (b"PK\x03\x04", b"PK\x05\x06")  # the second is an empty one
MAX_MEMBERS = 200_000
TOO_MANY = f"holds more than the limit of {MAX_MEMBERS:,} files; unpack it first"
MAX_NESTING = 2  # an archive in an archive, as large accounts are exported
_MAX_PATH_STEPS = 64


def opened(file: IO[bytes], name: str) -> zipfile.ZipFile:
    """Closing it is left to whoever closes `file`."""
    with parsing(name, "a ZIP archive"):
        archive = zipfile.ZipFile(file)
    if len(archive.infolist()) > MAX_MEMBERS:
        raise InvalidInputError(f"{name} {TOO_MANY}")
    return archive


def folder(archive: zipfile.ZipFile, name: str) -> Folder:
    top = Folder(name)
    for member in archive.infolist():
        steps = [
            step for step in member.filename.replace("\\", "/").split("/") if step not in ("", ".", "..")
        ]
        if member.filename.endswith(("/", "\\")) or not steps or any(map(is_hidden, steps)):
            continue
        if len(steps) > _MAX_PATH_STEPS:
            raise InvalidInputError(
                f"{name} has folders more than the limit of {_MAX_PATH_STEPS} levels deep"
            )
        within: File | Folder = top
        for step in steps[:-1]:
            if isinstance(within, Folder):
                within = within.entries.setdefault(step, Folder(f"{within.path}/{step}", within))
        if isinstance(within, File) or steps[-1] in within.entries:
            raise InvalidInputError(f"{name} holds {member.filename!r:.100} twice; unpack it first")
        opener = functools.partial(_member, archive, member, f"{within.path}/{steps[-1]}")
        within.entries[steps[-1]] = File(within, steps[-1], member.file_size, opener)
    return top


def require_readable(member: zipfile.ZipInfo, name: str) -> None:
    if member.flag_bits & 1:
        raise InvalidInputError(f"{name} is encrypted; unpack the archive first")
    # zipfile stops at a member's stated size, but only with these methods does it get there in small steps.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInputError(f"{name} is packed by another method than Deflate; unpack the archive first")


@contextlib.contextmanager
def _member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, encoding: str | None
) -> Iterator[Source]:
    require_readable(member, name)
    with parsing(name, "a file in an archive"):
        stream = archive.open(member)
    with stream:
        source = Source(name, stream, None, encoding, None)
        if source.is_packed:  # its size is stated nowhere
            raise InvalidInputError(f"{name} is packed a second time; unpack the archive first")
        yield source
