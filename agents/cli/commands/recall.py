"""Recalling, as a table or as a block for a prompt."""

from typing import Annotated, Any

import typer

from mnemolog import MultimodalFrame, Recall
from mnemolog.cli import options, views
from mnemolog.cli.opening import looked_into, recalled_from
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import fact_rows, spoken
from mnemolog.projections.search.query import DEFAULT_K
from mnemolog.workers.encoding import rerankers


def recall(
    common: Common,
    store: StoreArgument,
    cue: Annotated[str | None, typer.Argument(metavar="CUE", help="A question, or a few words.")] = None,
    image: options.ImageOption = None,
    audio: options.AudioOption = None,
    video: options.VideoOption = None,
    k: Annotated[int, typer.Option("-k", "--k", metavar="N", help="The most episodes to show.")] = DEFAULT_K,
    session: options.SessionFilter = None,
    metadata: options.MetadataFilter = None,
    tag: options.TagFilter = None,
    min_importance: options.ImportanceFilter = None,
    as_of: Annotated[
        str | None, typer.Option("--as-of", "--valid-as-of", metavar="TIME", help="What held at this time.")
    ] = None,
    transaction_as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="What the store knew at this time.")
    ] = None,
    min_confidence: Annotated[float, typer.Option(metavar="0..1", help="Leave out weaker matches.")] = 0.0,
    history: Annotated[bool, typer.Option("--history", help="Also what has been superseded.")] = False,
    exact: Annotated[bool, typer.Option("--exact", help="Compare with every signature; slower.")] = False,
    rerank: Annotated[
        bool | None,
        typer.Option(
            "--rerank/--no-rerank", help="Use the reranker option's model, or else the built-in one."
        ),
    ] = None,
    at: options.AtOption = None,
) -> Result:
    """Find the episodes and facts that best answer a cue.

    \b
    Examples:
      mnemolog recall ./memory "where to eat?" -k 3
      mnemolog recall ./memory lunch --metadata '{"price": {"gte": 10, "lte": 20}}'
      mnemolog recall ./memory "where does Ana live?" --as-of 2024-06-01 --json
      mnemolog recall ./memory --image boat.jpg
    """
    filters = options.filters(session, metadata, tag, min_importance)
    clips = options.clips(cue, "CUE", image=image, audio=audio, video=video)
    model: dict[str, Any] = {"reranker": common.config().reranker or rerankers.MINILM} if rerank else {}
    with recalled_from(store, common, at, **model) as memory:
        found = memory.recall(
            MultimodalFrame(text=cue, **clips) if clips else cue or "",
            k,
            as_of=as_of,
            transaction_as_of=transaction_as_of,
            min_confidence=min_confidence,
            include_superseded=history,
            exact=exact,
            rerank=rerank is not False,
            **filters,
        )
    warning = f"{views.count(found.pending, 'episode')} not yet encoded could be found by keyword only"
    return Result(found, _view(found, common.scope_name), warning if found.pending else None)


def _view(found: Recall, scope: str) -> list[views.Part]:
    rows = [
        (m.episode_id, f"{m.confidence:.2f}", m.tier, m.t_valid_start.date(), text)
        for m in found.matches
        for text in ["(outdated) " * m.outdated + spoken(m.speaker, m.text)]
    ]
    view: list[views.Part] = [
        views.Rows(["Episode", "Confidence", "Tier", "Date", "Text"], rows)
        if rows
        else f"No episodes match in the scope {scope!r}."
    ]
    if found.semantic_atoms:
        view += ["", fact_rows([match.atom for match in found.semantic_atoms])]
    if found.beliefs:
        claims = [(m.belief_id, m.belief.claim, f"{m.belief.confidence:.2f}") for m in found.beliefs]
        view += ["", views.Rows(["Belief", "Claim", "Confidence"], claims)]
    return view


def context(
    common: Common,
    store: StoreArgument,
    cue: Annotated[
        str | None,
        typer.Argument(metavar="CUE", help="Without one: the profile, goals and what matters most."),
    ] = None,
    budget: Annotated[int, typer.Option(metavar="TOKENS", help="The most that the block may take.")] = 1000,
    compact: Annotated[bool, typer.Option("--compact", help="Shorter lines than JSON objects.")] = False,
    session: options.SessionFilter = None,
    metadata: options.MetadataFilter = None,
    tag: options.TagFilter = None,
    min_importance: options.ImportanceFilter = None,
    at: options.AtOption = None,
) -> Result:
    """Print a block of memories to put in a prompt.

    \b
    Example:
      mnemolog context ./memory "where to eat?" --budget 500 > context.txt
    """
    filters = options.filters(session, metadata, tag, min_importance)
    with looked_into(store, common, at) as memory:
        block = memory.get_context(cue, budget, compact=compact, **filters)
    warning = None if block.text else "nothing fits the budget" if block.omitted else "nothing was found"
    return Result(block, block.text.split("\n") if block.text else [], warning)
