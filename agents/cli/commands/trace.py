"""The `trace` command."""

from typing import Annotated

import typer

from mnemolog import InvalidInputError
from mnemolog.cli import views
from mnemolog.cli.opening import opened
from mnemolog.cli.options import AtOption, Common, LimitOption, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count


def trace(
    common: Common,
    store: StoreArgument,
    words: Annotated[
        str | None, typer.Argument(metavar="[WORDS]", help="Start from the episodes that contain these.")
    ] = None,
    episode: Annotated[int | None, typer.Option(metavar="ID", help="Start from this episode.")] = None,
    limit: LimitOption = 50,
    at: AtOption = None,
) -> Result:
    """Show who had something from whom, and when.

    It lists each scope's first hearing. With --scope, it lists the path to that scope's.

    \b
    Examples:
      mnemolog trace ./town "smuggled saffron"
      mnemolog trace ./town --episode 20003 --scope ana
    """
    if (words is None) == (episode is None):
        raise InvalidInputError("give either WORDS or --episode")
    with opened(store, common, at=at) as memory:
        spread = memory.population.trace(words or "" if episode is None else episode)
    listed = list(spread.first.values()) if common.scope is None else spread.path_to(common.scope)
    rows = [(h.at, h.scope, h.from_scope or "", h.hops, h.episode_id, h.text) for h in listed[:limit]]
    summary = f"{count(len(spread.first), 'scope')} had it, in {count(len(spread.hearings), 'episode')}."
    if len(rows) < len(listed):
        summary += f" These are the first {len(rows):,}; --limit shows more."
    if spread.hearings and not listed:
        summary += f" {common.scope!r} is not among them."
    table = [views.Rows(["Time", "Scope", "From", "Hops", "Episode", "Text"], rows)] if rows else []
    document = {"hearings": listed[:limit], "scopes": len(spread.first), "episodes": len(spread.hearings)}
    return Result(document, [*table, summary])
