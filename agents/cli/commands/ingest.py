"""Storing a file of episodes, batch by batch."""

import itertools
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

import typer

from mnemolog.actors.client import Client
from mnemolog.api import episodes
from mnemolog.cli import jobs, progress
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.reading import jsonl, observations
from mnemolog.cli.reading.source import Source, open_source
from mnemolog.cli.views import count
from mnemolog.eventlog import diagnostics, times
from mnemolog.eventlog.errors import CommitUnknownError, InvalidInputError, NotFoundError


@dataclass(slots=True)
class _Tally:
    records: int = 0
    new: int = 0
    last_line: int = 0
    committing: bool = False

    def __str__(self) -> str:
        return (
            f"{count(self.records, 'episode')}: {self.new:,} new, {self.records - self.new:,} already stored"
        )

    def after(self, error: BaseException) -> str:
        """What is in the store, for the message of a run that ended early."""
        unsure = self.committing and isinstance(error, KeyboardInterrupt | CommitUnknownError)
        if self.records:
            stored = f"the input is stored up to line {self.last_line}{' at least' * unsure} ({self})"
        elif unsure:
            stored = "the first batch may be stored"
        else:
            return "nothing was stored"
        return f"{stored}, and running this again stores nothing twice"


def ingest(
    common: Common,
    store: StoreArgument,
    file: Annotated[str, typer.Argument(metavar="FILE", help="JSON Lines, or - for standard input.")],
    source: Annotated[str | None, typer.Option(metavar="NAME", help="For lines that name no source.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="For lines that name no session.")] = None,
) -> Result:
    """Store a JSON Lines file, one episode to a line.

    Each line is an object with a "text", and optionally source, session, speaker, at, metadata, confidence,
    trace_id, derived_from and idempotency_key. Other keys are kept in the metadata. Running it again,
    also after mending or adding lines, stores nothing twice. The store is made if there is none.

    \b
    Examples:
      mnemolog ingest ./memory chat.jsonl --source chat-export
      zcat chat.jsonl.gz | mnemolog ingest ./memory - --scope ana --json
    """
    tally, started = _Tally(), times.to_micros(datetime.now(UTC), "now")
    defaults = {"source": source, "session": session}
    try:
        with open_source(file) as text:
            batches = observations.batches(text, jsonl.records(text), defaults, started)
            first = list(itertools.islice(batches, 1))  # checked before a store is made for it
            with opened(store, common, create=True, workers=True) as (memory, client):
                with progress.bar("Storing", text.size_bytes) as advance:
                    for batch in itertools.chain(first, batches):
                        _store(client, text, batch, tally)
                        advance(f"Stored {tally.records:,}", text.bytes_read)
                failed = jobs.finish(memory)
    except BaseException as error:
        error.add_note(tally.after(error))
        raise
    document = {"episodes": tally.records, "new": tally.new, "already_stored": tally.records - tally.new}
    result = jobs.result(document, f"Read {tally}.", failed)
    return result if tally.records else result._replace(warning=f"{text.name} is empty")


def _store(client: Client, text: Source, batch: list[observations.Entry], tally: _Tally) -> None:
    tally.committing = True
    try:
        stored = episodes.store(client, [entry.observation for entry in batch], client.connection.now())
    except (InvalidInputError, NotFoundError) as error:
        # The store refuses a batch as a whole, so halving it is what finds the line.
        if len(batch) == 1:
            raise type(error)(text.problem(batch[0].line, error)) from None
        for half in batch[: len(batch) // 2], batch[len(batch) // 2 :]:
            _store(client, text, half, tally)
        return
    tally.records += len(batch)
    tally.new += stored.new
    tally.last_line, tally.committing = batch[-1].line, False
    diagnostics.info("ingested", episodes=len(batch), new=stored.new, last_line=tally.last_line)
