"""The keys that the server asks for."""

from typing import Annotated

import typer

from mnemolog.cli import output, views
from mnemolog.cli.opening import bare_store, opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.server.keys import TRUSTED_SECONDS, KeyRing, Role, checked_patterns


def add(
    common: Common,
    store: StoreArgument,
    scopes: Annotated[
        list[str], typer.Option(metavar="PATTERN", help="A name, or the start of names and *. Repeatable.")
    ],
    role: Annotated[Role, typer.Option(help="What it may do.")] = Role.Read,
    teams: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Teams that it may join and write to. Repeatable."),
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="What it is for.")] = None,
    rate: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Requests a second, if not the server's limit.")
    ] = None,
) -> Result:
    """Make a key, and show it this once. The store is made if there is none.

    \b
    Example:
      mnemolog keys add ./memory --scopes 'acme/*' --role write --json
    """
    if common.scope is not None:
        raise InvalidInputError("a key's scopes are given with --scopes")
    checked_patterns([*scopes, *(teams or ())], "the key")  # before a store is made
    with opened(store, common, create=True, runtime="local"):
        key, secret = _ring(store, common).add(role, scopes, teams or (), name, rate)
    view = [secret, f"This is key {key.id}. Keep the line above: only its hash is stored."]
    return Result({"key": secret, **output.plain(key)}, view)


def list_(common: Common, store: StoreArgument) -> Result:
    """List the keys, without their secrets.

    \b
    Example:
      mnemolog keys list ./memory
    """
    keys = _ring(store, common).all()
    rows = [
        (
            one.id,
            one.name,
            one.role,
            " ".join(one.scopes),
            " ".join(one.teams),
            one.created_at,
            one.revoked_at,
        )
        for one in keys
    ]
    table = views.Rows(["Id", "Name", "Role", "Scopes", "Teams", "Made", "Revoked"], rows)
    return Result(
        {"keys": keys}, [table if keys else "The store has no key, so only this machine is served."]
    )


def revoke(
    common: Common,
    store: StoreArgument,
    key_id: Annotated[str, typer.Argument(metavar="ID", help="As 'mnemolog keys list' shows it.")],
) -> Result:
    """Revoke a key, in every running server too.

    \b
    Example:
      mnemolog keys revoke ./memory 3f9c2a71b0de
    """
    key = _ring(store, common).revoke(key_id)
    return Result(key, [f"Key {key.id} is revoked. Servers refuse it within {TRUSTED_SECONDS:g} s."])


def _ring(store: str, common: Common) -> KeyRing:
    return KeyRing(bare_store(store, common).storage)
