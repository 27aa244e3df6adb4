"""Listing, reading and annotating episodes."""

from typing import Annotated, Any

import typer

from mnemolog import Modality, NotFoundError
from mnemolog.cli import options, output, views
from mnemolog.cli.opening import opened
from mnemolog.cli.options import AtOption, Common, LimitOption, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import spoken
from mnemolog.ingest.options import choice

EpisodeId = Annotated[int, typer.Argument(metavar="EPISODE", help="Its id.")]


def episodes(
    common: Common,
    store: StoreArgument,
    order: Annotated[str, typer.Option(metavar="BY", help="newest, oldest or importance.")] = "newest",
    limit: LimitOption = 20,
    offset: Annotated[int, typer.Option(metavar="N", min=0, help="Pass over so many first.")] = 0,
    session: options.SessionFilter = None,
    metadata: options.MetadataFilter = None,
    tag: options.TagFilter = None,
    min_importance: options.ImportanceFilter = None,
    at: AtOption = None,
) -> Result:
    """List a scope's episodes, newest first.

    \b
    Examples:
      mnemolog episodes ./memory --session s1 --order oldest
      mnemolog episodes ./memory --tag billing --limit 100 --json
    """
    filters = options.filters(session, metadata, tag, min_importance)
    by: Any = choice(order, "--order", ("newest", "oldest", "importance"))
    with opened(store, common, at=at) as memory:
        found = memory.episodes(order=by, limit=limit, offset=offset, **filters)
        total = memory.count_episodes(**filters)
    rows = [(e.id, e.t_valid_start, e.session_id, spoken(e.speaker, e.text)) for e in found]
    view = views.listing("episodes", ["Episode", "Time", "Session", "Text"], rows, total, common.scope_name)
    return Result({"episodes": found, "total": total}, view)


def show(common: Common, store: StoreArgument, episode: EpisodeId, at: AtOption = None) -> Result:
    """Show one episode whole, with what was read from it.

    \b
    Example:
      mnemolog show ./memory 20004
    """
    with opened(store, common, at=at) as memory:
        if (found := memory.get_episode(episode)) is None:
            raise NotFoundError(f"there is no episode {episode} in the scope {common.scope_name!r}")
        links = memory.links(episode)
    details = {
        "Episode": found.id,
        "Happened": found.t_valid_start,
        "Stored": found.t_tx_start,
        "Speaker": found.speaker,
        "Source": found.provenance.source,
        "Session": found.session_id,
        "Media": ", ".join(kind for kind in found.modalities if kind != Modality.Text),
        "Importance": found.importance,
        "Tags": ", ".join(found.tags),
        "About": "; ".join(found.subjects),
        "Metadata": found.provenance.metadata,
        "Derived from": found.derived_from,
        "Superseded by": found.superseded_by,
        "Concepts": ", ".join(found.concepts),
        "Facts": "; ".join(f"{one.subject} {one.predicate} {one.object}" for one in found.triples),
        "Links": "; ".join(f"{one.from_id} {one.relation} {one.to_id}" for one in links),
    }
    given = {name: value for name, value in details.items() if value not in (None, "", [], {})}
    return Result({**output.plain(found), "links": links}, [given, "", views.Quotation(found.text)])


def annotate(
    common: Common,
    store: StoreArgument,
    episode: EpisodeId,
    importance: options.ImportanceOption = None,
    tag: options.TagOption = None,
    remove_tag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Repeatable.")] = None,
    metadata: Annotated[str | None, typer.Option(metavar="JSON", help="Keys to set.")] = None,
) -> Result:
    """Change an episode's importance, tags or metadata.

    \b
    Example:
      mnemolog annotate ./memory 20004 --importance 0.9 --tag billing --remove-tag draft
    """
    with opened(store, common) as memory:
        memory.annotate(
            episode,
            importance=importance,
            tags=tag or (),
            remove_tags=remove_tag or (),
            metadata=options.metadata(metadata),
        )
    return Result({"episode_id": episode}, [f"Annotated episode {episode}."])
