"""Waiting for the background work that a write starts, and reporting what failed."""

from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from mnemolog import FailedJob, Memory
from mnemolog.cli import progress, views
from mnemolog.cli.output import Result

_POLL_SECONDS = 0.5
_FAILURES_SHOWN = 10


def finish(memory: Memory, label: str = "Encoding") -> list[FailedJob]:
    """`flush`, with a bar that counts the scope's pending episodes down."""
    total = memory.stats().pending
    pool = ThreadPoolExecutor(1)
    try:
        with progress.bar(label, total or None) as advance:
            flushed = pool.submit(memory.flush)
            while not wait([flushed], _POLL_SECONDS).done:
                pending = memory.stats().pending
                advance(f"{label}, {pending:,} to go", total - pending)
            return flushed.result()
    finally:
        pool.shutdown(wait=False)  # after an interrupt, closing the store ends the flush


def result(document: dict[str, Any], summary: str, failed: list[FailedJob]) -> Result:
    """A worker's error may quote stored text, so it goes with the result and not to standard error."""
    document = {**document, "failed_jobs": failed}
    if not failed:
        return Result(document, [summary])
    rows = [(job.job, job.episode_id, job.error) for job in failed[:_FAILURES_SHOWN]]
    warning = (
        f"{views.count(len(failed), 'background job')} failed; the episodes are stored and found by keyword, "
        "and the next observe, ingest or recall tries again"
    )
    return Result(document, [summary, "", views.Rows(["Failed job", "Episode", "Error"], rows)], warning)
