"""Serving a store to many users."""

import contextlib
import json
import logging
import re
import tempfile
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from mnemolog import Config, warming
from mnemolog.cli import output
from mnemolog.cli.opening import open_store
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.eventlog import diagnostics, extras
from mnemolog.eventlog.backends import storage_at
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.operations import files
from mnemolog.projections.search.gists import LEXICAL
from mnemolog.server import listening
from mnemolog.server.keys import KeyRing
from mnemolog.server.settings import MEBIBYTE, Settings
from mnemolog.workers.encoding.multilingual import MULTILINGUAL
from mnemolog.workers.encoding.onnx_encoder import MINILM

_DEFAULTS = Settings()
_PACKAGES = ("fastapi", "httptools", "mcp", "prometheus_client", "python_multipart", "uvicorn")


def serve(
    common: Common,
    store: StoreArgument,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8700,
    sample: Annotated[bool, typer.Option("--sample", help="Add two made-up people's scopes.")] = False,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site whose pages may call. Repeatable.")
    ] = None,
    tools: Annotated[
        str | None, typer.Option(metavar="NAMES", help="The tools of /mcp, with commas between, or 'all'.")
    ] = None,
    rate: Annotated[
        int, typer.Option(metavar="N", min=1, help="Requests a second, for each key.")
    ] = _DEFAULTS.rate,
    max_body_mb: Annotated[
        int, typer.Option(metavar="N", min=1, help="The largest request.")
    ] = _DEFAULTS.max_body_bytes // MEBIBYTE,
    max_upload_mb: Annotated[
        int, typer.Option(metavar="N", min=1, help="The largest file to import.")
    ] = _DEFAULTS.max_upload_bytes // MEBIBYTE,
    threads: Annotated[
        int, typer.Option(metavar="N", min=1, max=1024, help="Calls that run at once.")
    ] = _DEFAULTS.threads,
    traces: Annotated[bool, typer.Option("--traces", help="Send OpenTelemetry traces over OTLP.")] = False,
) -> NoReturn:
    """Serve every scope over HTTP and MCP.

    The store is made if there is none. Until it has a key, only this machine is served.

    \b
    Examples:
      mnemolog serve ./memory --sample
      mnemolog serve s3://bucket/memory --host 0.0.0.0 --set runtime=ray
    """
    for package in _PACKAGES:
        extras.require(package, "server")
    from mnemolog.server import app, running
    from mnemolog.server import sample as samples
    from mnemolog.server import tools as mcp_tools

    if common.scope is not None:
        raise InvalidInputError("serve covers every scope; give a key --scopes to hold a client to some")
    for origin in allow_origin or ():
        if not re.fullmatch(r"[a-z-]+://[^/*\sA-Z]+", origin):
            raise InvalidInputError(
                f"--allow-origin takes one such as https://example.com, not {origin!r:.60}"
            )
    names = None if tools is None else list(mcp_tools.chosen([name.strip() for name in tools.split(",")]))
    is_local = listening.is_loopback(host)
    if not is_local and KeyRing(storage_at(store, common.config().storage_options)).is_empty():
        raise InvalidInputError(f"{host!r:.60} is not loopback, so it needs a key; see 'mnemolog keys add'")
    with contextlib.ExitStack() as stack:
        settings = Settings(
            keyless=is_local,
            origins=allow_origin or (),
            tools=names,
            rate=rate,
            max_body_bytes=max_body_mb * MEBIBYTE,
            max_upload_bytes=max_upload_mb * MEBIBYTE,
            threads=threads,
            tracer_provider=stack.enter_context(running.tracer_provider()) if traces else None,
        )
        listener = stack.enter_context(listening.listen(host, port))
        if not common.verbose:  # its warnings tell of failed calls
            diagnostics.LOGGER.addHandler(handler := logging.StreamHandler())
            stack.callback(diagnostics.LOGGER.removeHandler, handler)
        memory = open_store(store, common, create=True)
        stack.callback(memory.close, wait=False)  # work that is left is taken up by the next handle
        if (config := common.config()).runtime == "local":  # on Ray, the actors have them
            _load_models(config, memory.stats().encoder)
        if sample:
            output.tell(f"The sample scopes are {' and '.join(samples.fill(memory))}")
        application = app.create_app(memory, settings)
        output.tell(f"Serving at {listening.url_of(listener)}")
        running.run(application, listener)
    raise typer.Exit


def _load_models(config: Config, stored: str | None) -> None:
    """By using a scratch store, so that no user's first call waits for them."""
    encoder = config.encoder or (stored if stored in (None, MINILM, MULTILINGUAL) else LEXICAL)
    extractor = "rules" if config.extractor == "llm" else config.extractor
    with tempfile.TemporaryDirectory(prefix="mnemolog-warm-") as folder:
        warming.exercise(Path(folder), 8, encoder=encoder, extractor=extractor, runtime="local")


def openapi(
    common: Common,
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Write it here.")] = None,
) -> Result:
    """Print the server's OpenAPI schema.

    \b
    Example:
      mnemolog openapi --out openapi.json
    """
    from mnemolog.server.openapi import document

    text = json.dumps(document(), indent=2) + "\n"
    if out is None:
        output.write(text)
        raise typer.Exit
    with files.writing(path := files.path_of(out, "--out"), files.PUBLIC) as file:
        file.write(text.encode())
    return Result({"file": str(path)}, [f"Wrote {path}"])
