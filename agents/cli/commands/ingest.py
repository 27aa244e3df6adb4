"""Storing files of episodes, batch by batch."""

import contextlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from mnemolog import FailedJob, Memory
from mnemolog.cli import jobs, options, progress, views
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.eventlog import diagnostics, times
from mnemolog.eventlog.errors import CommitUnknownError, InvalidInputError, NotFoundError
from mnemolog.ingest import columns, dates, formats, observations, prose
from mnemolog.ingest.observations import Entry
from mnemolog.ingest.records import Hints, Reading
from mnemolog.ingest.source import open_source

_PREVIEWED = 5
_REREADING_FLAGS = ("--keep", "--timezone", "--text-column", "--records-key", "--split")


@dataclass(slots=True)
class _Tally:
    records: int = 0
    new: int = 0
    last_place: str = ""
    committing: bool = False
    files: list[dict[str, Any]] = field(default_factory=list)  # those that are read to the end
    warnings: list[str] = field(default_factory=list)
    preview: list[dict[str, Any]] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"{count(self.records, 'episode')}: {self.new:,} new, {self.records - self.new:,} already stored"
        )

    def after(self, error: BaseException) -> str:
        """What is in the store, for the message of a run that ended early."""
        unsure = self.committing and isinstance(error, KeyboardInterrupt | CommitUnknownError)
        if self.last_place:
            stored = f"the input is stored up to {self.last_place}{' at least' * unsure} ({self})"
        elif unsure:
            stored = "the first batch may be stored"
        else:
            return "nothing was stored"
        stored += ", and running this again stores nothing twice"
        if flag := next((flag for flag in _REREADING_FLAGS if flag in str(error)), None):
            # The error's own advice must not lead to duplicates unawares.
            stored += f", unless {flag} changes how those records are read"
        return stored


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def ingest(
    common: Common,
    store: StoreArgument,
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="One or more, or - for standard input.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Read it all and show the first episodes; store nothing.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Go on past a bad record, and report it.")
    ] = False,
    skip_speaker: Annotated[
        list[str] | None, _option("NAME", "Leave out this speaker's records. Repeatable.")
    ] = None,
    source: Annotated[str | None, _option("NAME", "For records that name no source.")] = None,
    session: Annotated[str | None, _option("ID", "For records that name no session.")] = None,
    speaker: Annotated[str | None, _option("NAME", "For records that name no speaker.")] = None,
    tag: Annotated[list[str] | None, _option("NAME", "For records that have no tags. Repeatable.")] = None,
    text_column: Annotated[
        str | None, _option("NAME", "The column or key of the text; a.b is b within a.")
    ] = None,
    time_column: Annotated[str | None, _option("NAME", "Likewise, of the time.")] = None,
    speaker_column: Annotated[str | None, _option("NAME", "Of the speaker.")] = None,
    session_column: Annotated[str | None, _option("NAME", "Of the session.")] = None,
    source_column: Annotated[str | None, _option("NAME", "Of the source.")] = None,
    keep: Annotated[
        list[str] | None, _option("NAME", "Put this column in the metadata as written. Repeatable.")
    ] = None,
    drop: Annotated[list[str] | None, _option("NAME", "Leave this column out. Repeatable.")] = None,
    date_order: Annotated[str | None, _option("|".join(dates.ORDERS), "How to read 03/04/2025.")] = None,
    time_format: Annotated[
        str | None, _option("FORMAT", f"A strptime pattern, or {', '.join(dates.UNITS)}.")
    ] = None,
    timezone: Annotated[str, _option("ZONE", "For times without one: Europe/Oslo, +05:30.")] = "UTC",
    format: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help=f"{', '.join(formats.READERS)}.")
    ] = None,
    encoding: Annotated[str | None, _option("NAME", "If it is not Unicode: cp1252, shift_jis, ...")] = None,
    delimiter: Annotated[str | None, _option("CHAR", "Between a table's cells; 'tab' for a tab.")] = None,
    header: Annotated[str | None, _option("NAMES", "For a table without one: at,speaker,text.")] = None,
    decimal: Annotated[str | None, _option(".|,", "The decimal mark in a table's numbers.")] = None,
    records_key: Annotated[
        str | None, _option("KEY", "Which list of a JSON object holds the records.")
    ] = None,
    split: Annotated[str | None, _option("UNIT", f"Of text or Markdown: {', '.join(prose.SPLITS)}.")] = None,
) -> Result:
    """Store files: JSON, CSV, Parquet, text, Markdown or chats.

    The format and the usual column names are found, and other columns go into the metadata. What is
    ambiguous stops the run, with the flag that settles it. Running it again, also after mending or adding
    records, stores nothing twice. The store is made if there is none.

    \b
    Examples:
      mnemolog ingest ./memory conversations.json --source chatgpt --skip-speaker system
      mnemolog ingest ./memory calls.csv --text-column Remarks --date-order dmy --dry-run
      mnemolog ingest ./memory notes/*.md --scope ana
      tail -n 500 chat.jsonl | mnemolog ingest ./memory - --json
    """
    named = {
        "text": text_column,
        "at": time_column,
        "speaker": speaker_column,
        "session": session_column,
        "source": source_column,
    }
    defaults = {"source": source, "session": session, "speaker": speaker, "tags": tag}
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n '):
        raise InvalidInputError("--delimiter takes one character, other than a quote or a space, or 'tab'")
    hints = Hints(
        format=options.choice(format, "--format", formats.READERS),
        columns={keyword: name for keyword, name in named.items() if name is not None},
        keep=frozenset(map(columns.folded, keep or ())),
        drop=frozenset(map(columns.folded, drop or ())),
        defaults={keyword: value for keyword, value in defaults.items() if value is not None},
        header=None if header is None else tuple(name.strip() for name in header.split(",")),
        delimiter=delimiter,
        decimal=options.choice(decimal, "--decimal", (".", ",")),
        records_key=records_key,
        split=options.choice(split, "--split", prose.SPLITS),
        date_order=options.choice(date_order, "--date-order", dates.ORDERS),
        time_format=time_format,
        zone=dates.zone_named(timezone),
        skip_speakers=frozenset(name.casefold() for name in skip_speaker or ()),
        skip_bad=skip_bad,
    )
    tally = _Tally()
    try:
        with contextlib.ExitStack() as stack:
            handle: Memory | None = None

            def take(reading: Reading, batch: list[Entry], read_at: int) -> None:
                nonlocal handle  # opened only now, so that no store is made for a file that cannot be read
                handle = handle or stack.enter_context(opened(store, common, create=True, workers=True))
                _store(handle, reading, batch, read_at, tally, len(files) > 1)

            for path in files:
                _read(path, encoding, hints, tally, None if dry_run else take)
            failed = [] if handle is None else jobs.finish(handle)
    except BaseException as error:
        error.add_note(tally.after(error))
        raise
    return _previewed(tally) if dry_run else _stored(tally, failed)


def _read(
    path: str,
    encoding: str | None,
    hints: Hints,
    tally: _Tally,
    take: Callable[[Reading, list[Entry], int], None] | None,
) -> None:
    before, now = tally.records, times.to_micros(datetime.now(UTC), "now")
    with open_source(path, encoding) as source, progress.bar("Reading", source.size_bytes) as advance:
        reading = Reading(source, hints)
        for batch in observations.batches(reading, now):
            if take is None:
                tally.records += len(batch)
                tally.preview += [_shown(entry, now) for entry in batch[: _PREVIEWED - len(tally.preview)]]
            else:
                take(reading, batch, now)
            advance(f"{'Checked' if take is None else 'Stored'} {tally.records:,}", source.bytes_read)
    tally.files.append(
        {
            "file": source.name,
            "format": reading.format,
            "episodes": tally.records - before,
            "columns": reading.columns,
            "left_out": reading.left_out,
        }
    )
    tally.warnings += reading.warnings.values()
    if tally.records == before:
        tally.warnings.append(f"{source.name} holds no episodes")


def _store(
    memory: Memory, reading: Reading, batch: list[Entry], read_at: int, tally: _Tally, name_file: bool
) -> None:
    tally.committing = True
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
                _store(memory, reading, half, now, tally, name_file)
        elif reading.hints.skip_bad:
            reading.bad(batch[0].place, error)
        else:
            raise type(error)(reading.source.problem(batch[0].place, error)) from None
        return
    tally.records += len(batch)
    tally.new += stored.new
    tally.last_place = batch[-1].place + (f" of {reading.source.name}" if name_file else "")
    tally.committing = False
    diagnostics.info("ingested", episodes=len(batch), new=stored.new, up_to=batch[-1].place)


def _shown(entry: Entry, now: int) -> dict[str, Any]:
    event = entry.observation.event
    at = None if event.at == now else times.to_datetime(event.at, event.utc_offset_minutes)
    names = "speaker", "session", "source", "text", "metadata"
    return {"place": entry.place, "at": at, **{name: getattr(event, name) for name in names}}


def _remarks(tally: _Tally) -> list[views.Part]:
    """All that was decided for the user: the format, the columns, and what was left out."""
    ways: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    for file in tally.files:
        found = [
            f"{keyword} from {' or '.join(names)}"
            for keyword, names in file["columns"].items()
            if names != [keyword]
        ]
        ways[file["format"] + (f", with {', '.join(found)}" if found else "")] += 1
        left_out += file["left_out"]
    remarks: list[views.Part] = [f"Read {count(number, 'file')} as {way}." for way, number in ways.items()]
    if left_out:
        remarks.append(f"Left out {', '.join(count(number, what) for what, number in left_out.items())}.")
    return remarks


def _stored(tally: _Tally, failed: list[FailedJob]) -> Result:
    document = {
        "episodes": tally.records,
        "new": tally.new,
        "already_stored": tally.records - tally.new,
        "files": tally.files,
    }
    result = jobs.result(document, f"Ingested {tally}.", failed)
    return result._replace(view=[*_remarks(tally), *result.view], remarks=tally.warnings)


def _previewed(tally: _Tally) -> Result:
    headers = ["Place", "Time", "Speaker", "Session", "Source", "Text", "Metadata"]
    rows = [list(one.values()) for one in tally.preview]
    table: list[views.Part] = [views.Rows(headers, rows), ""] if rows else []
    view = [*table, *_remarks(tally), f"Found {count(tally.records, 'episode')}. Nothing was stored."]
    document = {"episodes": tally.records, "files": tally.files, "preview": tally.preview}
    return Result(document, view, remarks=tally.warnings)
