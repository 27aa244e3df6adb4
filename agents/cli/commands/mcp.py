"""Serving one scope to an MCP client."""

import contextlib
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from mnemolog.cli import output
from mnemolog.cli.opening import open_store
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.operations import files

_HOST, _PORT = "127.0.0.1", 8765
_TOKEN_FILE_BYTES = 4096


def mcp(
    common: Common,
    store: StoreArgument,
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer only the tools that read.")] = False,
    media_dir: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="Let the client store media from this folder. Repeatable."),
    ] = None,
    over_http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP, and not stdio.")] = False,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help=f"{_HOST} if not given. Any but loopback needs a token."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help=f"{_PORT} if not given; 0 takes a free one."),
    ] = None,
    token_file: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Holds the token that clients must send. Or set MNEMOLOG_MCP_TOKEN."
        ),
    ] = None,
) -> NoReturn:
    """Serve one scope to an MCP client, over stdio or HTTP.

    The store is made if there is none. The client can reach no other scope, and cannot purge.

    \b
    Examples:
      mnemolog mcp ./memory --scope ana
      mnemolog mcp ./memory --read-only --http --port 8765
      mnemolog mcp ./memory --http --host 0.0.0.0 --token-file token.txt --media-dir ./clips
    """
    from mnemolog.adapters.mcp import http, server  # needs the extra, which --help does not

    if not over_http and (host, port, token_file) != (None, None, None):
        raise InvalidInputError("--host, --port and --token-file go with --http")
    folders = list(map(_media_folder, media_dir or ()))
    with contextlib.ExitStack() as stack:
        listener = token = None
        if over_http:
            token = os.environ.get(http.TOKEN_VARIABLE) if token_file is None else _token_in(token_file)
            endpoint = http.Endpoint(_HOST if host is None else host, _PORT if port is None else port, token)
            listener = stack.enter_context(endpoint.listen())
        memory = open_store(store, common, create=not read_only, passive=read_only)
        # A client allows its server a moment to end. Work that is left is taken up by the next handle.
        stack.callback(memory.close, wait=False)
        serving = server.Server(memory, folders, read_only)
        if listener is None:
            if sys.stdin.isatty():
                output.tell("Waiting for an MCP client on standard input. Ctrl-C ends it.")
            # The SDK's read of standard input can't be interrupted. What was acknowledged is on disk.
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_DFL))
            serving.run()
        else:
            output.tell(f"Serving the scope {common.scope_name!r} at {http.url_of(listener)}")
            http.serve(serving, listener, token)
    raise typer.Exit  # with no result, since standard output is the protocol's


def _media_folder(name: str) -> Path:
    folder = files.path_of(name, "--media-dir")
    if not folder.is_dir():
        raise InvalidInputError(f"--media-dir {name} is not a folder")
    return folder


def _token_in(name: str) -> str:
    with files.reading(files.path_of(name, "--token-file")) as file:
        return file.read(_TOKEN_FILE_BYTES).decode("utf-8-sig", "replace").strip()
