"""`ingest`: its flags, and its report."""

import contextlib
import functools
import os
from collections import Counter
from typing import Annotated, Any

import typer

from mnemolog import FailedJob, Memory
from mnemolog.cli import jobs, output, progress, views
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.ingest import dates, formats
from mnemolog.ingest.importer import Importer
from mnemolog.ingest.options import SPLITS, IngestOptions
from mnemolog.ingest.report import IngestReport


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def ingest(
    common: Common,
    store: StoreArgument,
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Files, folders or archives; - is standard input.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Read it all and show the first episodes; store nothing.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Go on past a bad record, and report it.")
    ] = False,
    refuse_duplicates: Annotated[
        bool, typer.Option("--refuse-duplicates", help="Stop where other flags would store a file again.")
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
    subjects_column: Annotated[str | None, _option("NAME", "Of whom a record is about.")] = None,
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
        str | None, typer.Option("--format", metavar="NAME", help=f"{', '.join(formats.FORMATS)}.")
    ] = None,
    encoding: Annotated[str | None, _option("NAME", "If it is not Unicode: cp1252, shift_jis, ...")] = None,
    delimiter: Annotated[str | None, _option("CHAR", "Between a table's cells; 'tab' for a tab.")] = None,
    header: Annotated[str | None, _option("NAMES", "For a table without one: at,speaker,text.")] = None,
    decimal: Annotated[str | None, _option(".|,", "The decimal mark in a table's numbers.")] = None,
    records_key: Annotated[
        str | None, _option("KEY", "Which list of a JSON object holds the records.")
    ] = None,
    split: Annotated[str | None, _option("UNIT", f"Of a document: {', '.join(SPLITS)}.")] = None,
) -> Result:
    """Store files: chats, notes, mail, tables or documents.

    The format and the usual column names are found, and other columns go into the metadata. What is
    ambiguous stops the run, with the flag that settles it. Running it again, also after mending or adding
    records, stores nothing twice. The store is made if there is none.

    \b
    Examples:
      mnemolog ingest ./memory conversations.json --source chatgpt --skip-speaker system
      mnemolog ingest ./memory calls.csv --text-column Remarks --date-order dmy --dry-run
      mnemolog ingest ./memory ./vault --scope ana
      tail -n 500 chat.jsonl | mnemolog ingest ./memory - --json
    """
    options = IngestOptions(
        skip_bad=skip_bad,
        refuse_duplicates=refuse_duplicates,
        skip_speaker=skip_speaker,
        source=source,
        session=session,
        speaker=speaker,
        tag=tag,
        text_column=text_column,
        time_column=time_column,
        speaker_column=speaker_column,
        session_column=session_column,
        source_column=source_column,
        subjects_column=subjects_column,
        keep=keep,
        drop=drop,
        date_order=date_order,
        time_format=time_format,
        timezone=timezone,
        format=format,
        encoding=encoding,
        delimiter=delimiter,
        header=header,
        decimal=decimal,
        records_key=records_key,
        split=split,
    )
    size_bytes = os.path.getsize(files[0]) if len(files) == 1 and os.path.isfile(files[0]) else None
    with contextlib.ExitStack() as stack:

        @functools.cache
        def destination() -> Memory | None:
            if not dry_run:
                return stack.enter_context(opened(store, common, create=True, workers=True))
            with contextlib.suppress(NotFoundError):
                return stack.enter_context(opened(store, common))
            return None

        with progress.bar("Reading", size_bytes) as advance:
            verb = "Checked" if dry_run else "Stored"
            importer = Importer(
                destination,
                options,
                dry_run,
                lambda report: advance(f"{verb} {report.episodes:,}", report.bytes_read),
                lambda warning: output.tell(f"mnemolog: warning: {warning}"),
            )
            report = importer.run(files)
        try:
            failed = (
                jobs.finish(memory) if report.episodes and not dry_run and (memory := destination()) else []
            )
        except BaseException as error:
            error.add_note(importer.what_is_stored(error))
            raise
    result, failure = _previewed(report) if dry_run else _stored(report, failed), importer.failure()
    skipped = [] if failure else [f"skipped {cause}" for cause in report.failures]
    return result._replace(remarks=[*report.warnings, *skipped], failure=failure)


def _remarks(report: IngestReport) -> list[views.Part]:
    """All that was decided for the user: the format, the columns, and what was left out."""
    ways: Counter[str] = Counter()
    for file in report.files:
        found = [
            f"{keyword} from {' or '.join(names)}"
            for keyword, names in file["columns"].items()
            if names != [keyword]
        ]
        ways[file["format"] + (f", with {', '.join(found)}" if found else "")] += 1
    remarks: list[views.Part] = [f"Read {count(number, 'file')} as {way}." for way, number in ways.items()]
    if left_out := report.left_out:
        remarks.append(f"Left out {', '.join(count(number, what) for what, number in left_out.items())}.")
    return remarks


def _stored(report: IngestReport, failed: list[FailedJob]) -> Result:
    document = {
        "episodes": report.episodes,
        "new": report.new,
        "already_stored": report.already_stored,
        "files": report.files,
        "left_out": report.left_out,
        "failures": report.failures,
    }
    result = jobs.result(document, f"Ingested {report}.", failed)
    return result._replace(view=[*_remarks(report), *result.view])


def _previewed(report: IngestReport) -> Result:
    headers = ["Place", "Time", "Speaker", "Session", "Source", "Text", "Metadata"]
    rows = [list(one.values()) for one in report.preview]
    table: list[views.Part] = [views.Rows(headers, rows), ""] if rows else []
    view = [*table, *_remarks(report), f"Found {count(report.episodes, 'episode')}. Nothing was stored."]
    document = {
        "episodes": report.episodes,
        "files": report.files,
        "left_out": report.left_out,
        "failures": report.failures,
        "preview": report.preview,
    }
    return Result(document, view)
