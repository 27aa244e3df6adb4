"""Facts, concepts, beliefs and goals."""

from collections.abc import Iterator
from typing import Annotated

import typer

from mnemolog import Goal, GoalTree, Triple
from mnemolog.cli import progress, views
from mnemolog.cli.opening import opened
from mnemolog.cli.options import AtOption, Common, LimitOption, StoreArgument, SubjectOption
from mnemolog.cli.output import Result
from mnemolog.cli.views import count, fact_rows
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.triples import checked_triples


def learn(
    common: Common,
    store: StoreArgument,
    subject: Annotated[str, typer.Argument(metavar="SUBJECT")],
    predicate: Annotated[str, typer.Argument(metavar="PREDICATE")],
    object: Annotated[str, typer.Argument(metavar="OBJECT")],
    valid_from: Annotated[str | None, typer.Option(metavar="TIME", help="Now by default.")] = None,
    valid_until: Annotated[str | None, typer.Option(metavar="TIME", help="If it has an end.")] = None,
    also: Annotated[bool, typer.Option("--also", help="Keep the predicate's other values.")] = False,
    episode: Annotated[list[int] | None, typer.Option(metavar="ID", help="Its evidence. Repeatable.")] = None,
    confidence: Annotated[float, typer.Option(metavar="0..1", help="How sure it is.")] = 1.0,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Where it came from.")] = None,
    subjects: SubjectOption = None,
) -> Result:
    """State a fact. It ends the subject's earlier value.

    \b
    Examples:
      mnemolog learn ./memory Ana lives_in Lima --valid-from 2025-02-01
      mnemolog learn ./memory Ana likes chess --also
    """
    checked_triples([Triple(subject, predicate, object, confidence)], "the fact")  # before a store is made
    with opened(store, common, create=not episode) as memory:
        assertion = memory.learn(
            subject,
            predicate,
            object,
            valid_from=valid_from,
            valid_until=valid_until,
            source_episodes=episode,
            confidence=confidence,
            supersede=False if also else None,
            source=source,
            subjects=subjects,
        )
    return Result({"fact_id": assertion}, [f"Stored fact {assertion}."])


def facts(
    common: Common,
    store: StoreArgument,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A concept, as subject or as object.")],
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="What held at this time.")] = None,
    history: Annotated[bool, typer.Option("--history", help="Also those that no longer hold.")] = False,
    depth: Annotated[int, typer.Option(metavar="N", help="Go on from each object, N hops in all.")] = 1,
    at: AtOption = None,
) -> Result:
    """List what is known about someone or something.

    \b
    Example:
      mnemolog facts ./memory Ana --history
    """
    with opened(store, common, at=at) as memory:
        found = memory.query_knowledge(name, as_of, incoming=True, history=history, depth=depth)
    return Result(
        {"facts": found},
        [fact_rows(found) if found else f"Nothing is known about it in the scope {common.scope_name!r}."],
    )


def concepts(common: Common, store: StoreArgument, limit: LimitOption = 50, at: AtOption = None) -> Result:
    """List the people, places and things, most mentioned first.

    \b
    Example:
      mnemolog concepts ./memory --limit 10
    """
    with opened(store, common, at=at) as memory:
        found = memory.concepts()
    rows = [(c.canonical_name, c.concept_type, c.mentions, ", ".join(c.aliases)) for c in found[:limit]]
    view = views.listing(
        "concepts", ["Name", "Type", "Mentions", "Aliases"], rows, len(found), common.scope_name
    )
    return Result({"concepts": found[:limit], "total": len(found)}, view)


def beliefs(
    common: Common,
    store: StoreArgument,
    about: Annotated[str | None, typer.Argument(metavar="NAME", help="Only about this concept.")] = None,
    withdrawn: Annotated[bool, typer.Option("--withdrawn", help="Also those no longer held.")] = False,
    limit: LimitOption = 50,
    at: AtOption = None,
) -> Result:
    """List beliefs, surest first.

    \b
    Example:
      mnemolog beliefs ./memory Ana
    """
    with opened(store, common, at=at) as memory:
        found = memory.what_do_i_believe(about, include_withdrawn=withdrawn)
    rows = [
        (
            b.id,
            "withdrawn" if b.withdrawn_at else f"{b.confidence:.2f}",
            len(b.evidence),
            len(b.contradictions),
            b.claim,
        )
        for b in found[:limit]
    ]
    view = views.listing(
        "beliefs", ["Belief", "Confidence", "For", "Against", "Claim"], rows, len(found), common.scope_name
    )
    return Result({"beliefs": found[:limit], "total": len(found)}, view)


def goals(common: Common, store: StoreArgument, at: AtOption = None) -> Result:
    """Show the tree of goals, finished ones included.

    \b
    Example:
      mnemolog goals ./memory --scope ana
    """
    with opened(store, common, at=at) as memory:
        trees = memory.extension.read(_forest)
    rows = [
        (goal.id, goal.state, goal.deadline, "· " * depth + goal.description)
        for depth, goal in _flattened(trees, 0)
    ]
    view = views.listing(
        "goals", ["Goal", "State", "Deadline", "Description"], rows, len(rows), common.scope_name
    )
    return Result({"goals": trees}, view)


def _forest(scope: Scope, now: int) -> list[GoalTree]:
    return [scope.goals.tree(root, now) for root in sorted(scope.goals.state.children.get(None, ()))]


def _flattened(trees: list[GoalTree], depth: int) -> Iterator[tuple[int, Goal]]:
    for tree in trees:
        yield depth, tree.goal
        yield from _flattened(tree.children, depth + 1)


def reflect(
    common: Common,
    store: StoreArgument,
    limit: Annotated[int, typer.Option(metavar="N", help="The most episodes to show the model.")] = 40,
) -> Result:
    """Have the LLM draw a few insights from recent episodes.

    \b
    Example:
      mnemolog reflect ./memory --config mnemolog.toml
    """
    with opened(store, common, workers=True) as memory, progress.bar("Reflecting"):
        found = memory.reflect(limit)
    rows = views.Rows(["Episode", "Insight"], [(one.id, one.text) for one in found])
    return Result({"insights": found}, [rows if found else "No new insight."])


def consolidate(common: Common, store: StoreArgument) -> Result:
    """Turn a scope's repeated facts into atoms and beliefs now.

    \b
    Example:
      mnemolog consolidate ./memory --scope ana
    """
    with opened(store, common, workers=True) as memory, progress.bar("Consolidating"):
        report = memory.consolidate()
    found = [
        count(report.atoms_created, "new atom"),
        count(report.beliefs_promoted, "new belief"),
        count(report.contradictions, "contradiction"),
    ]
    return Result(report, [f"Went over {count(report.episodes_scanned, 'episode')}: {', '.join(found)}."])
