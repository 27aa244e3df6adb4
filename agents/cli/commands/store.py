"""Commands about a store as a whole."""

from dataclasses import replace
from typing import Annotated

import typer
from rich.filesize import decimal

from mnemolog import EncoderError, InvalidInputError
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.cli import jobs, progress, views
from mnemolog.cli.opening import bare_store, opened
from mnemolog.cli.options import AtOption, Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.eventlog import backends

SQL_ROWS_SHOWN = 1_000


def stats(common: Common, store: StoreArgument) -> Result:
    """Describe the store, and count what each scope holds.

    \b
    Examples:
      mnemolog stats ./memory
      mnemolog stats ./memory --scope ana --json
    """
    with opened(store, common) as memory, progress.bar("Counting"):
        names = memory.scopes() if common.scope is None else [common.scope]
        scopes = [memory.scope(name).stats() for name in names]
        whole = bare_store(store, common)
        encoder = ControlLog(whole).current().encoder
        sizes = backends.file_sizes(whole.storage).values()
    document = {
        "store": whole.storage.location,
        "format_version": whole.format,
        "encoder": encoder,
        "partitions": whole.partitions,
        "files": len(sizes),
        "bytes": sum(sizes),
        "scopes": scopes,
    }
    summary = {
        "Store": whole.storage.location,
        "Format version": whole.format,
        "Encoder": encoder or "not chosen yet",
        "Partitions": whole.partitions,
        "Files": f"{len(sizes):,} ({decimal(sum(sizes))})",
    }
    headers = ["Scope", "Episodes", "Facts", "Pending", "Events", "Unlearned events"]
    rows = [(s.scope, s.episodes, s.facts, s.pending, s.events, s.unlearned_events) for s in scopes]
    return Result(document, [summary, "", views.Rows(headers, rows)])


def sql(
    common: Common,
    store: StoreArgument,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT, in DuckDB's dialect.")],
    at: AtOption = None,
) -> Result:
    """Query the store, read-only. All scopes, unless --scope.

    The views are episodes, facts, knowledge, beliefs, revisions, goals, lineage, unlearns, scopes and events.
    Unlearned content is in none of them.

    \b
    Examples:
      mnemolog sql ./memory "select speaker, count(*) from episodes group by all"
      mnemolog sql ./town "select claim, count(*) from beliefs where holds group by all" --at dawn
      mnemolog sql ./memory "describe events"
    """
    with opened(store, common, at=at) as memory:
        table = memory.sql(query, all_scopes=common.scope is None)
    wanted = table if common.as_json else table.slice(0, SQL_ROWS_SHOWN)
    try:
        rows = list(zip(*(column.to_pylist() for column in wanted.columns), strict=True))
    except (OverflowError, ValueError) as error:
        raise InvalidInputError(f"cannot show a value of the result ({error}); cast it to varchar") from None
    names = _distinct(table.column_names)
    view: list[views.Part] = [views.Rows(names, rows)]
    if len(rows) < len(table):
        view.append(f"These are the first {len(rows):,} of {len(table):,} rows; --json gives all.")
    return Result({"columns": names, "rows": [dict(zip(names, row, strict=True)) for row in rows]}, view)


def _distinct(names: list[str]) -> list[str]:
    """A join can give two columns one name, and a JSON object would keep only the second."""
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_"
        distinct.append(name)
    return distinct


def time(
    common: Common,
    store: StoreArgument,
    moment: Annotated[str | None, typer.Argument(metavar="[TIME]", help="An ISO 8601 time to set.")] = None,
) -> Result:
    """Print the store's time, or move its simulated clock forward.

    \b
    Examples:
      mnemolog time ./town 2025-03-01T08:00 --set clock=simulated
      mnemolog time ./town
    """
    starting = moment is not None and common.config().clock is not None
    with opened(store, common, create=starting) as memory:
        if moment is not None:
            memory.set_time(moment)
        now = memory.admin.now()
    return Result({"time": now}, [now.isoformat()])


def replay(common: Common, store: StoreArgument) -> Result:
    """Rebuild all state from the log, and print its digests.

    Two scopes with the same digest hold the same memories. --scope narrows the list of digests.

    \b
    Example:
      mnemolog replay ./memory --scope ana
    """
    with opened(store, common) as memory, progress.bar("Replaying"):
        report = memory.replay()
    if common.scope is not None:
        report = replace(report, digests={common.scope: report.state_digest})
    summary = f"Replayed {count(report.events, 'event')} in {report.seconds:.2f} s."
    return Result(report, [summary, "", views.Rows(["Scope", "State digest"], list(report.digests.items()))])


def compact(common: Common, store: StoreArgument) -> Result:
    """Merge the store's small files now, and delete stray ones.

    \b
    Example:
      mnemolog compact ./memory
    """
    with opened(store, common) as memory, progress.bar("Compacting"):
        report = memory.compact()
    before = f"{count(report.files_before, 'file')} ({decimal(report.bytes_before)})"
    return Result(
        report, [f"Compacted {before} into {report.files_after:,} ({decimal(report.bytes_after)})."]
    )


def migrate(common: Common, store: StoreArgument) -> Result:
    """Encode every scope again, with the --encoder given.

    It becomes the store's encoder. If this is interrupted, run it again.

    \b
    Example:
      mnemolog migrate ./memory --encoder minilm
    """
    if common.encoder is None:
        raise InvalidInputError("name the new encoder with --encoder")
    with opened(store, common, workers=True, encoder=None) as memory, progress.bar("Encoding"):
        failed = memory.migrate_encoders(common.encoder)
        encoder = memory.stats().encoder
    result = jobs.result({"encoder": encoder}, f"The store's encoder is now {encoder}.", failed)
    return _failing_if_any(result, len(failed))


def flush(common: Common, store: StoreArgument) -> Result:
    """Finish pending encoding and extraction, and purge what is due.

    All scopes, unless --scope. Jobs that failed are tried again.

    \b
    Example:
      mnemolog flush ./memory
    """
    with opened(store, common, workers=True) as memory:
        names = memory.scopes() if common.scope is None else [common.scope]
        failed = {(job.job, job.episode_id): job for name in names for job in jobs.finish(memory.scope(name))}
    summary = f"Finished the work of {count(len(names), 'scope')}."
    return _failing_if_any(jobs.result({"scopes": len(names)}, summary, list(failed.values())), len(failed))


def teams(
    common: Common,
    store: StoreArgument,
    join: Annotated[list[str] | None, typer.Option(metavar="TEAM", help="Repeatable.")] = None,
    leave: Annotated[list[str] | None, typer.Option(metavar="TEAM", help="Repeatable.")] = None,
) -> Result:
    """List or change the teams whose memories a scope shares.

    \b
    Example:
      mnemolog teams ./memory --scope ana --join support
    """
    with opened(store, common) as memory:
        for name in leave or ():
            memory.leave_team(name)
        for name in join or ():
            memory.join_team(name)
        names = memory.teams()
    view = views.listing("teams", ["Team"], [[name] for name in names], len(names), common.scope_name)
    return Result({"teams": names}, view)


def _failing_if_any(result: Result, failed_jobs: int) -> Result:
    """For a command whose whole purpose is that the jobs get done."""
    failure = EncoderError(f"{count(failed_jobs, 'background job')} failed; run this again to retry")
    return result._replace(warning=None, failure=failure) if failed_jobs else result
