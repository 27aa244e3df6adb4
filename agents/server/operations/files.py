"""Importing an uploaded file."""

import typing
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import create_model

from mnemolog import IngestReport, Memory
from mnemolog.actors.requests.episodes import Observation, Stored
from mnemolog.ingest.importer import Importer
from mnemolog.ingest.options import IngestOptions
from mnemolog.server.access import Access
from mnemolog.server.table import WRITERS, Body, InScope, operation

_FLAGS: dict[str, Any] = {
    name: (hint | None, None) for name, hint in typing.get_type_hints(IngestOptions).items()
}
Flags: Any = create_model("Flags", __base__=Body, **_FLAGS)


class Ingest(InScope, Flags):  # type: ignore[misc]
    """The other fields are the flags of `mnemolog ingest`."""

    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class Imported:
    """How far an import is. Only its last report is `done`."""

    done: bool
    episodes: int
    new: int  # the others had been stored by an earlier import
    file: str  # the one being read, which may be within an archive
    bytes_read: int  # of that file
    files: int  # read to the end
    left_out: dict[str, int]
    warnings: list[str]
    failures: list[str]
    preview: list[dict[str, Any]]  # a dry run's first episodes


class _Guarded:
    """The importer's destination. A file's records may name teams and `derived_from`, as a request may."""

    def __init__(self, access: Access, scope: str | None, memory: Memory) -> None:
        self._access, self._scope, self._extension = access, scope, memory.extension
        self.admin, self.extension = memory.admin, self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._extension, name)

    def observe(self, observations: Iterable[Observation], **options: Any) -> Stored:
        self._access.check_observations(self._scope, observations)
        return self._extension.observe(observations, **options)


@operation(WRITERS, upload=True)
def ingest(access: Access, body: Ingest) -> Imported:
    """Import a file or a ZIP archive, in any format that `mnemolog ingest` reads.

    The reply has a report on each line, one after each batch. Sending the file again stores nothing twice.
    """
    assert access.upload is not None
    file, progress = access.upload
    destination: Any = _Guarded(access, body.scope, access.memory(body))
    duplicates: list[str] = []

    def so_far(report: IngestReport, done: bool) -> Imported:
        counts = report.episodes, report.new, report.file, report.bytes_read, len(report.files)
        notes = [*duplicates, *report.warnings], report.failures, report.preview
        return Imported(done, *counts, report.left_out, *notes)

    options = typing.cast(IngestOptions, body.given(Flags))
    importer = Importer(
        lambda: destination,
        options,
        body.dry_run,
        lambda one: progress(so_far(one, False)),
        duplicates.append,
    )
    report = importer.run([file])
    if failure := importer.failure():
        raise failure
    return so_far(report, True)
