"""A branch's media files, under the names that they would have on the main line."""

import contextlib
import re
from collections.abc import Sequence

from mnemolog.eventlog.lines import BRANCHES, Line
from mnemolog.eventlog.media_files import PART_NAME
from mnemolog.eventlog.storage import Storage


class BranchMedia:
    """It writes, lists and deletes in the branch's own folder, and reads from its ancestors' too."""

    def __init__(self, storage: Storage, line: Line) -> None:
        self._storage, self._line = storage, line

    @property
    def location(self) -> str:
        return self._storage.location

    def create(self, name: str, data: bytes) -> bool:
        return self._storage.create(_on(self._line, name), data)

    def read(self, name: str, start: int = 0, length: int = -1) -> bytes | None:
        lines = self._line, *self._line.ancestors
        found = (self._storage.read(_on(line, name), start, length) for line in lines)
        return next((data for data in found if data is not None), None)

    def list(self, folder: str) -> list[str]:
        return self._storage.list(_on(self._line, folder))

    def delete(self, folder: str, names: Sequence[str]) -> None:
        self._storage.delete(_on(self._line, folder), names)

    def sync(self, folder: str) -> None:
        self._storage.sync(_on(self._line, folder))

    def turn(self, folder: str) -> contextlib.AbstractContextManager[None]:
        return self._storage.turn(_on(self._line, folder))


def media_of(storage: Storage, line: Line) -> Storage:
    return BranchMedia(storage, line) if line.is_branch else storage


def is_part(name: str) -> bool:
    """Whether a store's file is a part of any line's media."""
    return bool(PART_NAME.fullmatch(re.sub(rf"^{BRANCHES}/\d+", "log", name)))


def _on(line: Line, name: str) -> str:
    return line.folder + name.removeprefix("log")
