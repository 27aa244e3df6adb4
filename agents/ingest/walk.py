"""From a path to the files to read: itself, or what is worth reading in a folder or an archive."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import archives, formats, workbooks
from mnemolog.ingest.folders import DiskFolder, File, Folder
from mnemolog.ingest.records import Hints, Reading
from mnemolog.ingest.source import MAX_UNPACKED_BYTES, STANDARD_INPUT, TOO_LARGE, Source, open_source

_OFFICE_MEMBERS = ("[Content_Types].xml", "mimetype")


@dataclass(slots=True)
class Walk:
    hints: Hints
    left_out: Counter[str] = field(default_factory=Counter)  # files, by their kind
    failures: list[str] = field(default_factory=list)  # of files in a folder, which do not stop the rest
    _room_bytes: int = 0  # shared by an archive and those in it
    _room_members: int = 0

    def readings(self, given: str | os.PathLike[str] | IO[bytes]) -> Iterator[Reading]:
        """Each is open until the next is asked for."""
        if not isinstance(given, str | os.PathLike):
            source = Source(str(getattr(given, "name", "the file")), given, None, self.hints.encoding, None)
            yield from self._file(Reading(source, self.hints), 0)
            return
        if (path := os.fspath(given)) != STANDARD_INPUT and os.path.isdir(path):
            yield from self._folder(DiskFolder(path), 0)
            return
        with open_source(path, self.hints.encoding) as source:
            folder = None if path == STANDARD_INPUT else DiskFolder(os.path.dirname(path))
            yield from self._file(Reading(source, self.hints, folder), 0)

    def _file(self, reading: Reading, nesting: int) -> Iterator[Reading]:
        source = reading.source
        if not source.head.startswith(archives.MAGIC):
            yield reading
            return
        archive = archives.opened(source.seekable(), source.name)
        if workbooks.MEMBER in (names := archive.namelist()):
            reading.format = "xlsx"
            yield reading
            return
        if any(name in names for name in _OFFICE_MEMBERS):
            raise InvalidInputError(
                f"{source.name} is a word processor's file or the like; save it as HTML, PDF or xlsx"
            )
        if nesting == archives.MAX_NESTING:
            raise InvalidInputError(
                f"{source.name} is past the limit of {archives.MAX_NESTING} archives one inside another"
            )
        if nesting == 0:
            self._room_bytes, self._room_members = MAX_UNPACKED_BYTES, archives.MAX_MEMBERS
        self._room_members -= len(names)
        if self._room_members < 0:
            raise InvalidInputError(f"{source.name} {archives.TOO_MANY}")
        yield from self._folder(archives.folder(archive, source.name), nesting + 1)

    def _folder(self, folder: Folder, nesting: int) -> Iterator[Reading]:
        chosen = list(self._chosen(folder))
        if nesting:
            if (size_bytes := sum(file.size_bytes for file, _ in chosen)) > self._room_bytes:
                raise InvalidInputError(f"{folder.path} {TOO_LARGE}")
            self._room_bytes -= size_bytes
        for file, format in chosen:
            with self._noting_failure(), file.open(self.hints.encoding) as source:
                reading = Reading(source, self.hints, file.folder, is_listed=True, format=format)
                yield from self._file(reading, nesting)

    def _chosen(self, folder: Folder) -> Iterator[tuple[File, str]]:
        """The files to read, each with its format where that is known already."""
        for name, format in formats.FORMATS.items():
            if format.export is not None and (files := format.export(folder)):
                if others := sum(1 for _ in folder.all_files()) - len(files):
                    self.left_out["other export file"] += others
                yield from ((file, name) for file in files)
                return
        for file in folder.glob("*"):
            if (suffix := formats.suffix_of(file.name)) in formats.SUFFIXES:
                yield file, ""
            else:
                self.left_out[f"{suffix[:12] or 'extensionless'} file"] += 1
        for inner in folder.folders():
            with self._noting_failure():
                yield from self._chosen(inner)

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except InvalidInputError as error:
            self.failures.append(str(error))
