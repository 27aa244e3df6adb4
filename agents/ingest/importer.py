"""Storing files batch by batch, for `Memory.ingest` and the command alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

from mnemolog.api.admin import Admin
from mnemolog.api.extension import Extension
from mnemolog.eventlog import diagnostics, times
from mnemolog.eventlog.errors import CommitUnknownError, InvalidInputError, MissingExtraError, NotFoundError
from mnemolog.ingest import observations
from mnemolog.ingest.duplicates import Duplicates
from mnemolog.ingest.observations import Entry
from mnemolog.ingest.options import IngestOptions, hints_of
from mnemolog.ingest.records import Reading
from mnemolog.ingest.report import IngestReport, Input
from mnemolog.ingest.walk import Walk

_PREVIEWED = 5
_FAILURES_NAMED = 10
_REREADING_FLAGS = ("--keep", "--timezone", "--text-column", "--records-key", "--split")
_TABLES = ("csv", "tsv", "parquet", "xlsx")


class Destination(Protocol):
    @property
    def admin(self) -> Admin: ...

    @property
    def extension(self) -> Extension: ...


@dataclass(slots=True)
class Importer:
    # Called at the first batch, so that no store is made for an unreadable file. A dry run may get None.
    destination: Callable[[], Destination | None]
    options: IngestOptions
    dry_run: bool
    progress: Callable[[IngestReport], object]
    warn_at_once: Callable[[str], object]  # of duplicates, while the caller can still stop them
    report: IngestReport = field(default_factory=IngestReport)
    _duplicates: Duplicates | None = None
    _has_warned: bool = False
    _last_place: str = ""
    _committing: bool = False

    def run(self, inputs: Sequence[Input]) -> IngestReport:
        report = self.report
        walk = Walk(hints_of(self.options), report.left_out, report.failures)
        try:
            for given in inputs:
                before = len(report.files) + len(report.failures)
                for reading in walk.readings(given):
                    self._read(reading, reading.is_listed or len(inputs) > 1)
                if len(report.files) + len(report.failures) == before:
                    report.warnings.append(f"{getattr(given, 'name', given)} holds no file of a known format")
        except BaseException as error:
            error.add_note(self.what_is_stored(error))
            raise
        return report

    def failure(self) -> InvalidInputError | None:
        """The error that a run ends with if it went past files that it could not read."""
        if not (failures := self.report.failures) or self.options.get("skip_bad"):
            return None
        more = len(failures) - _FAILURES_NAMED
        error = InvalidInputError(
            "; ".join(failures[:_FAILURES_NAMED]) + f"; and {more:,} more files" * (more > 0)
        )
        stored = f"the rest is stored ({self.report})" if self._last_place else "nothing was stored"
        error.add_note(stored)
        return error

    def what_is_stored(self, error: BaseException) -> str:
        """For the message of a run that ended early."""
        unsure = self._committing and isinstance(error, KeyboardInterrupt | CommitUnknownError)
        if self._last_place:
            stored = f"the input is stored up to {self._last_place}{' at least' * unsure} ({self.report})"
        elif unsure:
            stored = "the first batch may be stored"
        else:
            return "nothing was stored"
        stored += ", and running this again stores nothing twice"
        if flag := next((flag for flag in _REREADING_FLAGS if flag in str(error)), None):
            # The error's own advice must not lead to duplicates unawares.
            stored += f", unless {flag} changes how those records are read"
        return stored

    def _read(self, reading: Reading, is_one_of_many: bool) -> None:
        report, source = self.report, reading.source
        before, failures = report.episodes, len(report.failures)
        now = times.to_micros(datetime.now(UTC), "now")
        for batch in self._batches(reading, now, is_one_of_many):
            if (memory := self.destination()) is not None:
                self._check_for_duplicates(memory, reading, batch, now)
            if memory is None or self.dry_run:
                report.episodes += len(batch)
                report.preview += [_shown(entry, now) for entry in batch[: _PREVIEWED - len(report.preview)]]
            else:
                self._store(memory, reading, batch, now, is_one_of_many)
            report.file, report.bytes_read = source.name, source.bytes_read
            self.progress(report)
        report.warnings += reading.warnings.values()
        if len(report.failures) > failures:
            return
        report.files.append(
            {
                "file": source.name,
                "format": reading.format,
                "episodes": report.episodes - before,
                "columns": reading.columns,
                "left_out": reading.left_out,
            }
        )
        report.left_out += reading.left_out
        if report.episodes == before and reading.is_listed:
            report.left_out["textless file"] += 1
        elif report.episodes == before:
            report.warnings.append(f"{source.name} holds no episodes")

    def _batches(self, reading: Reading, now: int, is_one_of_many: bool) -> Iterator[list[Entry]]:
        """A bad file in a folder, or a bad note among several, does not stop the others."""
        try:
            yield from observations.batches(reading, now)
        except (InvalidInputError, MissingExtraError) as error:
            if not (reading.is_listed or (is_one_of_many and reading.format == "markdown")):
                raise
            name = reading.source.name
            self.report.failures.append(str(error) if name in str(error) else f"{name}: {error}")

    def _check_for_duplicates(
        self, memory: Destination, reading: Reading, batch: list[Entry], now: int
    ) -> None:
        if self._has_warned:
            return
        self._duplicates = self._duplicates or Duplicates(memory.extension)
        index = self._duplicates.first_in(
            [entry.observation for entry in batch], now, reading.format in _TABLES
        )
        if index is None:
            return
        cause = reading.source.problem(
            batch[index].place,
            "this text is already in the scope, as after an import with other flags or an older version",
        )
        if self.options.get("refuse_duplicates"):
            raise InvalidInputError(f"{cause}; give the same flags, or unlearn that import first")
        self._has_warned = True
        self.warn_at_once(
            f"{cause}, and would be stored twice"
            if self.dry_run
            else f"{cause}; storing duplicates (--refuse-duplicates stops instead)"
        )

    def _store(
        self, memory: Destination, reading: Reading, batch: list[Entry], read_at: int, name_file: bool
    ) -> None:
        self._committing = True
        try:
            observed, moment = [entry.observation for entry in batch], memory.admin.now()
            now = times.to_micros(moment, "now")
            for one in observed:
                if one.event.at == read_at:  # it has no time of its own, so it happens as it is stored
                    one.event.at = now
            stored = memory.extension.observe(observed, now=moment)
        except (InvalidInputError, NotFoundError) as error:
            # The store refuses a batch as a whole, so halving it is what finds the line.
            if len(batch) > 1:
                for half in batch[: len(batch) // 2], batch[len(batch) // 2 :]:
                    self._store(memory, reading, half, now, name_file)
            elif reading.hints.skip_bad:
                reading.bad(batch[0].place, error)
            else:
                raise type(error)(reading.source.problem(batch[0].place, error)) from None
            return
        self.report.episodes += len(batch)
        self.report.new += stored.new
        self._last_place = batch[-1].place + (f" of {reading.source.name}" if name_file else "")
        self._committing = False
        diagnostics.info("ingested", episodes=len(batch), new=stored.new, up_to=batch[-1].place)


def _shown(entry: Entry, now: int) -> dict[str, Any]:
    event = entry.observation.event
    at = None if event.at == now else times.to_datetime(event.at, event.utc_offset_minutes)
    names = "speaker", "session", "source", "text", "metadata"
    return {"place": entry.place, "at": at, **{name: getattr(event, name) for name in names}}
