"""Storing one episode, and recalling."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from mnemolog import InvalidInputError, MultimodalFrame, Recall
from mnemolog.actors.requests.episodes import Observation
from mnemolog.cli import jobs, options, views
from mnemolog.cli.commands.knowledge import fact_rows
from mnemolog.cli.opening import looked_into, opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.ingest.source import STANDARD_INPUT, open_source
from mnemolog.projections.search.query import DEFAULT_K
from mnemolog.workers.encoding import rerankers
from mnemolog.workers.media.clips import CLIPS

ImageOption = Annotated[str | None, typer.Option(metavar="FILE", help="A picture, with or without words.")]
AudioOption = Annotated[str | None, typer.Option(metavar="FILE", help="A recording, or a film's sound.")]
VideoOption = Annotated[str | None, typer.Option(metavar="FILE", help="A film's pictures.")]


def _clips(words: str | None, name: str, **files: str | None) -> dict[str, Any]:
    if words is None and not any(files.values()):
        raise InvalidInputError(f"give a {name}, or --image, --audio or --video")
    return {kind: CLIPS[kind].from_file(path) for kind, path in files.items() if path}


def observe(
    common: Common,
    store: StoreArgument,
    text: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="What to remember, or - for standard input.")
    ] = None,
    image: ImageOption = None,
    audio: AudioOption = None,
    video: VideoOption = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Where it came from.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="The conversation it is part of.")] = None,
    speaker: Annotated[str | None, typer.Option(metavar="NAME", help="Who said it.")] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When, in ISO 8601; UTC if it has no zone. Now by default."),
    ] = None,
    metadata: Annotated[str | None, typer.Option(metavar="JSON", help="An object to keep with it.")] = None,
    confidence: Annotated[float, typer.Option(metavar="0..1", help="How sure it is.")] = 1.0,
    importance: options.ImportanceOption = None,
    tag: options.TagOption = None,
    subjects: options.SubjectOption = None,
    team: Annotated[str | None, typer.Option(metavar="NAME", help="Share it with this team.")] = None,
    visibility: Annotated[
        str | None, typer.Option(metavar="WHO", help="private, session, team or organisation.")
    ] = None,
    trace_id: Annotated[str | None, typer.Option(metavar="ID", help="The trace that it belongs to.")] = None,
    derived_from: Annotated[
        list[int] | None,
        typer.Option(metavar="ID", help="An episode to be unlearned along with. Repeatable."),
    ] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="Repeating the command with this key stores nothing.")
    ] = None,
) -> Result:
    """Store one episode. The store is made if there is none.

    \b
    Examples:
      mnemolog observe ./memory "Tom recommended Bawri" --speaker Ana --source chat
      mnemolog observe ./memory "Lunch was 18 euros" --at 2025-03-01T13:00Z --metadata '{"price": 18}'
      mnemolog observe ./memory "The boat after painting" --image boat.jpg
      mnemolog observe ./memory - --encoder lexical < notes.txt
    """
    if text == STANDARD_INPUT:
        with open_source(text, newline="") as given:
            text = given.whole()
    fields: dict[str, Any] = {
        "source": source,
        "session": session,
        "speaker": speaker,
        "at": at,
        "metadata": options.metadata(metadata),
        "confidence": confidence,
        "importance": importance,
        "tags": tag,
        "subjects": subjects,
        "team": team,
        "visibility": visibility,
        "trace_id": trace_id,
        "derived_from": derived_from,
        "idempotency_key": idempotency_key,
    }
    # Bad input is refused before a store is made for it.
    Observation.of({**fields, "text": "media" if text is None else text}, now=0)
    clips = _clips(text, "TEXT", image=image, audio=audio, video=video)
    with opened(store, common, create=not derived_from, workers=True) as memory:
        store_one: Callable[..., int] = memory.observe_multimodal if clips else memory.observe
        episode = store_one(text=text, **clips, **fields)
        try:
            failed = jobs.finish(memory)
        except BaseException as error:
            error.add_note(f"episode {episode} is stored")
            raise
    return jobs.result({"episode_id": episode}, f"Stored episode {episode}.", failed)


def recall(
    common: Common,
    store: StoreArgument,
    cue: Annotated[str | None, typer.Argument(metavar="CUE", help="A question, or a few words.")] = None,
    image: ImageOption = None,
    audio: AudioOption = None,
    video: VideoOption = None,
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
    clips = _clips(cue, "CUE", image=image, audio=audio, video=video)
    model: dict[str, Any] = {"reranker": common.config().reranker or rerankers.MINILM} if rerank else {}
    with looked_into(store, common, at, **model) as memory:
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


def spoken(speaker: str | None, text: str) -> str:
    return text if speaker is None else f"{speaker}: {text}"
