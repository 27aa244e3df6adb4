"""Privacy requests: finding a person or a topic, and exporting or erasing what was reviewed."""

from typing import Annotated

import typer

from mnemolog.cli import views
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result


def find(
    common: Common,
    store: StoreArgument,
    person: Annotated[str, typer.Argument(metavar="PERSON", help="The full name.")],
) -> Result:
    """List what is about a person. All scopes, unless --scope.

    \b
    Example:
      mnemolog privacy find ./memory "Marta Kowalska"
    """
    with opened(store, common) as memory:
        found = memory.privacy.find(person, scopes=None if common.scope is None else [common.scope])
    view: list[views.Part] = []
    for title, part in (("Certain", found.certain), ("Possible", found.possible)):
        rows = [(one.id, one.scope, one.kind, one.why, one.text) for one in part]
        view += [views.Heading(title), views.Rows(["Id", "Scope", "Kind", "Why", "Text"], rows)]
    return Result(found, view)
