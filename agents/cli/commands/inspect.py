"""Writing one scope as an HTML page."""

from typing import Annotated

import typer

from mnemolog.cli import views
from mnemolog.cli.opening import bare_store, opened
from mnemolog.cli.options import AtOption, Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.inspection import contents, page
from mnemolog.operations import files


def inspect(
    common: Common,
    store: StoreArgument,
    file: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The page. It replaces a file of this name.")
    ] = "mnemolog.html",
    max_episodes: Annotated[
        int, typer.Option(metavar="N", min=1, help="The most episodes to put in it, the newest first.")
    ] = contents.MAX_EPISODES,
    at: AtOption = None,
) -> Result:
    """Write one scope as an HTML page, to open in a browser.

    It has the timeline, the concept graph, beliefs, goals, the self-vector's drift and the audit trail, and
    makes no requests. It is a copy: what is unlearned later stays in it.

    \b
    Examples:
      mnemolog inspect ./memory
      mnemolog inspect ./memory --scope ana -o ana.html
      mnemolog inspect ./memory --at 2025-03-01 --max-episodes 10000
    """
    with opened(store, common) as present:
        path = files.outside(bare_store(store, common), file, "--output")
        memory = present if at is None else present.at(at)
        data, pending = page.gather(memory, max_episodes), memory.stats().pending
        with files.writing(path, files.PRIVATE) as destination:
            size = destination.write(page.render(data))
    held, total = len(data["episodes"]["id"]), data["episodes"]["total"]
    warning = None
    if not total:
        warning = f"the scope {common.scope_name!r} has no episodes; --scope names another"
    elif pending:
        warning = f"{views.count(pending, 'episode')} not yet processed may be missing from the charts"
    amount = views.count(total, "episode") if held == total else f"the newest {held:,} of {total:,} episodes"
    return Result({"path": path, "bytes": size, "episodes": held}, [f"Wrote {path}, with {amount}."], warning)
