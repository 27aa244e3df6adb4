"""A folder on disk or in a ZIP archive, as a tree of files that can be opened."""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from mnemolog.ingest.source import Source, open_source, reading


class File(NamedTuple):
    folder: Folder
    name: str
    size_bytes: int
    open: Callable[[str | None], contextlib.AbstractContextManager[Source]]  # takes an encoding

    @property
    def path(self) -> str:
        return os.path.join(self.folder.path, self.name)


class Folder:
    def __init__(self, path: str, parent: Folder | None = None) -> None:
        self.path, self._parent = path, parent
        self.cache: dict[str, Any] = {}  # for what several files need, such as an export's list of users

    @property
    def name(self) -> str:
        return os.path.basename(os.path.abspath(self.path))

    @property
    def parent(self) -> Folder | None:
        """None at the top of an archive."""
        return self._parent

    @functools.cached_property
    def entries(self) -> dict[str, File | Folder]:
        return {}

    def glob(self, pattern: str) -> list[File]:
        """The files that match, by name. The pattern is like `users.json`, `*/*.json` or `../users.json`."""
        step, _, rest = pattern.partition("/")
        if step == "..":
            return [] if self.parent is None else self.parent.glob(rest)
        found = [self.entries[name] for name in sorted(fnmatch.filter(self.entries, step))]
        if rest:
            return [file for inner in found if isinstance(inner, Folder) for file in inner.glob(rest)]
        return [file for file in found if isinstance(file, File)]

    def folders(self) -> list[Folder]:
        return [entry for _, entry in sorted(self.entries.items()) if isinstance(entry, Folder)]

    def all_files(self) -> Iterator[File]:
        yield from self.glob("*")
        for inner in self.folders():
            yield from inner.all_files()


class DiskFolder(Folder):
    """Listed when first looked into. Links to folders are not followed, as they may form a loop."""

    @property
    def parent(self) -> Folder:
        self._parent = self._parent or DiskFolder(os.path.normpath(os.path.join(self.path, "..")))
        return self._parent

    @functools.cached_property
    def entries(self) -> dict[str, File | Folder]:
        entries: dict[str, File | Folder] = {}
        with reading(self.path or "."), os.scandir(self.path or ".") as listing:
            for entry in listing:
                path = os.path.join(self.path, entry.name)
                if is_hidden(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    entries[entry.name] = DiskFolder(path, self)
                elif entry.is_file():
                    opener = functools.partial(open_source, path)
                    entries[entry.name] = File(self, entry.name, entry.stat().st_size, opener)
        return entries


def is_hidden(name: str) -> bool:
    """Such as .git, Obsidian's .trash, Office's lock files and what macOS adds to an archive."""
    return name.startswith((".", "~$")) or name == "__MACOSX"
