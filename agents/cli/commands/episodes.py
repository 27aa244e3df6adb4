"""Storing one episode."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from mnemolog.actors.requests.episodes import Observation
from mnemolog.cli import jobs, options
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.ingest.source import STANDARD_INPUT, open_source


def observe(
    common: Common,
    store: StoreArgument,
    text: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="What to remember, or - for standard input.")
    ] = None,
    image: options.ImageOption = None,
    audio: options.AudioOption = None,
    video: options.VideoOption = None,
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
    clips = options.clips(text, "TEXT", image=image, audio=audio, video=video)
    with opened(store, common, create=not derived_from, workers=True) as memory:
        store_one: Callable[..., int] = memory.observe_multimodal if clips else memory.observe
        episode = store_one(text=text, **clips, **fields)
        try:
            failed = jobs.finish(memory)
        except BaseException as error:
            error.add_note(f"episode {episode} is stored")
            raise
    return jobs.result({"episode_id": episode}, f"Stored episode {episode}.", failed)
