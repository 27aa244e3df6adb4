"""Chats, profiles, corrections, and reading episodes again."""

from typing import Annotated, Any

import typer

from mnemolog import InvalidInputError
from mnemolog.api.conversation import observations
from mnemolog.cli import jobs
from mnemolog.cli.opening import looked_into, opened
from mnemolog.cli.options import AtOption, Common, StoreArgument, SubjectOption
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.ingest import jsonl
from mnemolog.ingest.source import open_source

_LISTS = ("messages", "input", "contents")  # where the APIs' requests have them


def observe_messages(
    common: Common,
    store: StoreArgument,
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A JSON list of messages or a request, or - for standard input."),
    ],
    session: Annotated[str | None, typer.Option(metavar="ID", help="The conversation.")] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="The user's name.")] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Where it came from.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When, in ISO 8601. Now by default.")] = None,
    subjects: SubjectOption = None,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="With the same key, only new turns are stored.")
    ] = None,
) -> Result:
    """Store a chat in OpenAI's, Anthropic's or Gemini's shape.

    \b
    Example:
      mnemolog observe-messages ./memory chat.json --session s1
    """
    with open_source(file, newline="") as given:
        text = given.whole()
    try:
        chat = jsonl.parse(text)
    except InvalidInputError as error:
        raise InvalidInputError(f"cannot read the messages: {error}") from None
    if isinstance(chat, dict):
        chat = next((chat[key] for key in _LISTS if key in chat), chat)
    fields: dict[str, Any] = {"session": session, "source": source, "at": at, "subjects": subjects}
    observations(chat, 0, user, idempotency_key, **fields)  # bad input is refused before a store is made
    with opened(store, common, create=True, workers=True) as memory:
        ids = memory.observe_messages(chat, user=user, idempotency_key=idempotency_key, **fields)
        failed = jobs.finish(memory)
    return jobs.result({"episode_ids": ids}, f"The chat is stored as {count(len(ids), 'episode')}.", failed)


def profile(
    common: Common,
    store: StoreArgument,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The user by default.")] = None,
    budget: Annotated[int, typer.Option(metavar="TOKENS", help="The most that it may take.")] = 500,
    at: AtOption = None,
) -> Result:
    """Print what holds now about a person, the most useful first.

    \b
    Example:
      mnemolog profile ./memory Ana --budget 300
    """
    with looked_into(store, common, at) as memory:
        found = memory.profile(name, budget)
    warning = (
        None if found.text else f"nothing is known about {found.name!r} in the scope {common.scope_name!r}"
    )
    if found.omitted:
        warning = f"{count(found.omitted, 'fact')} did not fit; see --budget"
    return Result(found, found.text.split("\n") if found.text else [], warning)


def correct(
    common: Common,
    store: StoreArgument,
    fact: Annotated[int, typer.Argument(metavar="FACT", help="Its id, from 'profile' or 'facts'.")],
    object: Annotated[str, typer.Argument(metavar="OBJECT", help="The right value.")],
) -> Result:
    """Replace the object of one fact.

    \b
    Example:
      mnemolog correct ./memory 42 Bergen
    """
    with opened(store, common) as memory:
        corrected = memory.correct(fact, object)
    return Result({"fact_id": corrected}, [f"Fact {corrected} takes the place of fact {fact}."])


def reread(common: Common, store: StoreArgument) -> Result:
    """Have the reader read the episodes again: of every scope, or of --scope.

    \b
    Example:
      mnemolog reread ./memory --scope ana
    """
    with opened(store, common, workers=True) as memory:
        scopes = [
            memory.scope(name) for name in (memory.scopes() if common.scope is None else [common.scope])
        ]
        read, failed = {}, []
        for number, scope in enumerate(scopes, 1):
            read[scope.scope_name] = scope.reread()
            failed = jobs.finish(scope, "Reading" if len(scopes) == 1 else f"Scope {number} of {len(scopes)}")
    total = sum(read.values())
    summary = f"Read {count(total, 'episode')} in {count(len(read), 'scope')}."
    return jobs.result({"episodes": total, "scopes": read}, summary, failed)
