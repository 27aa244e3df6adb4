"""Privacy requests: finding a person or a topic, and exporting or erasing what was reviewed."""

import contextlib
import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from mnemolog import Finding, Found, InvalidInputError
from mnemolog.cli import consent, progress, views
from mnemolog.cli.commands import erasure
from mnemolog.cli.opening import bare_store, opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.operations import files
from mnemolog.operations.privacy.review import DEFAULT_LIMIT, Progress, decided

_ASKED_ABOUT = 10
ReviewArgument = Annotated[str, typer.Argument(metavar="REVIEW", help="The file that 'find --out' wrote.")]
IncludeOption = Annotated[
    list[int] | None, typer.Option(metavar="ID", help="Take this possible finding too. Repeatable.")
]
ExcludeOption = Annotated[
    list[int] | None, typer.Option(metavar="ID", help="Leave this certain finding. Repeatable.")
]


def find(
    common: Common,
    store: StoreArgument,
    person: Annotated[str | None, typer.Argument(metavar="PERSON", help="The full name.")] = None,
    topic: Annotated[str | None, typer.Option(metavar="TEXT", help="In place of a person.")] = None,
    alias: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Another name, address or number. Repeatable.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="Of a topic's possible findings.")] = DEFAULT_LIMIT,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Save the review, for export and erase.")
    ] = None,
) -> Result:
    """List what is about a person or a topic. All scopes, unless --scope.

    \b
    Examples:
      mnemolog privacy find ./memory "Marta Kowalska" --alias marta@example.org --out review.json
      mnemolog privacy find ./memory --topic "my health" --scope ana
    """
    file = None if out is None else files.outside(bare_store(store, common), out, "the review")
    with opened(store, common) as memory, _searching() as shown:
        found = memory.privacy.find(
            person, topic=topic, aliases=alias or (), scopes=_scopes(common), limit=limit, progress=shown
        )
    view: list[views.Part] = []
    for title, part in (("Certain", found.certain), ("Possible", found.possible)):
        view += [views.Heading(title), _rows(part)] if part else []
    for name, part in found.branches.items():
        view += [views.Heading(f"Certain, in branch {name}"), _rows(part)]
    for name, part in found.possible_in_branches.items():
        view += [views.Heading(f"Possible, in branch {name}"), _rows(part)]
    in_branches = _in_branches(found.branches, found.possible_in_branches)
    view.append(f"{len(found.certain):,} certain and {len(found.possible):,} possible{in_branches}.")
    if found.possible_in_branches:
        view.append("To take a branch's possible finding, move it to 'branches' in the review's file.")
    if file is not None:
        with files.writing(file, files.PRIVATE) as review:
            review.write(json.dumps(found.to_dict(), ensure_ascii=False, indent=1).encode() + b"\n")
        view.append(
            f"The review is in {file}. It quotes the findings, so delete it when the request is done."
        )
    unread = (
        f"the workers have yet to read {count(found.pending, 'episode')}, so more may be found after: "
        f"mnemolog flush {shlex.quote(store)}"
    )
    return Result(found, view, unread if found.pending else None)


def export(
    common: Common,
    store: StoreArgument,
    review: ReviewArgument,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The JSON; the page goes beside it, as .html.")],
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    redact: Annotated[bool, typer.Option(help="Withhold the parts that are only about others.")] = True,
) -> Result:
    """Write what a review takes as JSON and as a page, for the person to read.

    \b
    Example:
      mnemolog privacy export ./memory review.json marta.json --include 30012
    """
    found = _read(review)
    if Path(review).resolve() == Path(file).resolve():
        raise InvalidInputError("the export would replace the review; name another file")
    with opened(store, common) as memory, _searching() as shown:
        document = memory.privacy.export(
            found,
            file,
            include=include or (),
            exclude=exclude or (),
            scopes=_scopes(common),
            redact=redact,
            progress=shown,
        )
    amounts = {name: len(document[name]) for name in ("memories", "derived")}
    amounts |= {name: document[name] for name in ("withheld", "arrived")}
    page = str(Path(file).with_suffix(".html"))
    line = (
        f"Wrote {amounts['memories']:,} stored and {amounts['derived']:,} derived items to {file} "
        f"and {page}, with {count(amounts['withheld'], 'part')} withheld."
    )
    return Result({"file": file, "page": page, **amounts}, [line], _late(amounts["arrived"], "exported"))


def erase(
    common: Common,
    store: StoreArgument,
    review: ReviewArgument,
    reason: Annotated[
        str,
        typer.Option(metavar="TEXT", help="Kept for ever in the audit record, so leave the data out of it."),
    ],
    requested_by: Annotated[str | None, typer.Option(metavar="NAME", help="Also kept for ever.")] = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    block: Annotated[
        Literal["refuse", "flag"] | None,
        typer.Option(help="What to do with later writes that have the name. It keeps a keyed hash of it."),
    ] = None,
    purge: Annotated[bool, typer.Option("--purge", help="Remove the bytes too. Cannot be undone.")] = False,
    receipt: erasure.ReceiptOption = None,
    yes: consent.YesOption = False,
) -> Result:
    """Unlearn what a review takes, under one audit id.

    \b
    Example:
      mnemolog privacy erase ./memory review.json --reason "request 17" --include 30012 --purge
    """
    consent.require_purgeable(common, purge)
    found, file = _read(review), erasure.receipt_file(store, common, receipt)
    with opened(store, common) as memory:
        if purge:
            consent.require(yes, lambda: _stakes(found, decided(found, include or (), exclude or ())[0]))
        with _searching() as shown:
            report = memory.privacy.erase(
                found,
                reason,
                requested_by,
                include=include or (),
                exclude=exclude or (),
                scopes=_scopes(common),
                block=block,
                progress=shown,
            )
        done = erasure.finished(memory, store, common, erasure.without_receipt(report, file), purge)
    late: list[views.Part] = (
        [views.Heading("Arrived since the review"), _rows(report.arrived)] if report.arrived else []
    )
    nothing = (
        None
        if report.events_removed or report.branch_events
        else "the review takes nothing that is still visible"
    )
    return Result(
        done.document,
        [*done.view, *late],
        _late(len(report.arrived), "erased") or nothing,
    )


def _scopes(common: Common) -> list[str] | None:
    return None if common.scope is None else [common.scope]


def _read(review: str) -> Found:
    with files.reading(files.path_of(review, "the review")) as file:
        try:
            document = json.load(file)
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"{review} is not JSON: {error}") from None
    return Found.from_dict(document)


@contextlib.contextmanager
def _searching() -> Iterator[Progress]:
    with progress.bar("Searching", 100) as show:
        yield lambda done, total: show("Searching", 100 * done // max(total, 1))


def _rows(findings: Sequence[Finding]) -> views.Rows:
    rows = [(one.id, one.scope, one.kind, one.text, one.why) for one in findings]
    return views.Rows(["Id", "Scope", "Kind", "Text", "Why"], rows)


def _stakes(found: Found, taken: set[int]) -> list[views.Part]:
    listed = [one for one in (*found.certain, *found.possible) if one.id in taken][:_ASKED_ABOUT]
    amount = count(len(taken), "finding") + _in_branches(found.branches)
    summary = f"This will unlearn and purge {amount}, and what derives from them."
    return [_rows(listed), summary]


def _in_branches(*lists: dict[str, list[Finding]]) -> str:
    more = sum(len(findings) for by_branch in lists for findings in by_branch.values())
    return f", with {more:,} more in branches" if more else ""


def _late(arrived: int, done: str) -> str | None:
    return (
        f"not {done}: {count(arrived, 'finding')} that came after the review; run find again"
        if arrived
        else None
    )
