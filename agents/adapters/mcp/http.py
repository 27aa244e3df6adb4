"""Serving over streamable HTTP: where it may listen, and who is let in."""

import hmac
import socket
from dataclasses import dataclass, field

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mnemolog.adapters.mcp.server import Server
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.server import listening

TOKEN_VARIABLE = "MNEMOLOG_MCP_TOKEN"
_PATH = "/mcp"
_TOKEN_CHARS = 16
_SHUTDOWN_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Making one checks it, and opens nothing."""

    host: str
    port: int
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None:
            if not listening.is_loopback(self.host):
                raise InvalidInputError(
                    f"{self.host!r:.60} is not a loopback address, so it needs a token: set {TOKEN_VARIABLE} "
                    "or pass --token-file"
                )
        elif len(self.token) < _TOKEN_CHARS or not all("!" <= character <= "~" for character in self.token):
            raise InvalidInputError(
                f"the token must be {_TOKEN_CHARS} or more ASCII characters, with no spaces"
            )

    def listen(self) -> socket.socket:
        return listening.listen(self.host, self.port)


def url_of(listener: socket.socket) -> str:
    return listening.url_of(listener) + _PATH


def serve(server: Server, listener: socket.socket, token: str | None) -> None:
    """Until a signal ends it."""
    # Without a token, only the Host and Origin headers keep a web page in the user's browser out.
    hosts = [f"{host}{port}" for host in (listening.host_of(listener), "localhost") for port in ("", ":*")]
    security = TransportSecuritySettings(
        enable_dns_rebinding_protection=token is None,
        allowed_hosts=hosts,
        allowed_origins=[f"http://{host}" for host in hosts],
    )
    app: ASGIApp = server.streamable_http_app(
        streamable_http_path=_PATH, json_response=True, stateless_http=True, transport_security=security
    )
    config = uvicorn.Config(
        app if token is None else _behind(token, app),
        log_config=None,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def _behind(token: str, app: ASGIApp) -> ASGIApp:
    refusal = PlainTextResponse("This needs a bearer token.", 401, {"WWW-Authenticate": "Bearer"})

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        await (app if scope["type"] == "lifespan" or _presents(scope, token) else refusal)(
            scope, receive, send
        )

    return guarded


def _presents(request: Scope, token: str) -> bool:
    scheme, _, given = Headers(scope=request).get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token.encode())
