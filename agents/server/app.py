"""The ASGI application: a route for each operation, MCP, and the routes that an operator's tools call."""

import asyncio
import contextlib
import functools
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from fastapi import FastAPI
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response

from mnemolog import Memory
from mnemolog.server import openapi, results
from mnemolog.server.errors import STATUS, Error, ErrorType, Failure, described, forbidden
from mnemolog.server.gate import Gate
from mnemolog.server.keys import Key
from mnemolog.server.operations import OPERATIONS
from mnemolog.server.pages import add_console
from mnemolog.server.service import Service
from mnemolog.server.settings import Settings
from mnemolog.server.table import Operation
from mnemolog.server.tools import Tools
from mnemolog.server.uploads import Uploads

Answer = Callable[[Key, Request], Awaitable[Response]]
_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_ADVICE = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


def create_app(memory: Memory, settings: Settings | None = None) -> FastAPI:
    """Serve an open store, which the caller closes once the application has stopped."""
    service = Service(memory, settings := settings or Settings())
    gate, tools = Gate(service), Tools(service)
    uploads = Uploads(service, gate)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with tools.sessions.run():
            yield
        await asyncio.to_thread(service.close)

    app = FastAPI(
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: _no_route},
        # Its logs would have exceptions' messages, which may quote what a user stored.
        telemetry={
            "tracer_provider": settings.tracer_provider,
            "tracing": settings.tracer_provider is not None,
            "metrics": False,
            "logs": False,
            "auto_configure": False,
        },
    )

    def guarded(path: str, method: str, answer: Answer) -> None:
        name = path.rpartition("/")[2]

        async def endpoint(request: Request) -> Response:
            started, key = time.perf_counter(), None
            try:
                response = await answer(key := await gate.admit(request), request)
            except Exception as error:
                response = _failure(described(error, key is not None and key.is_unrestricted))
            service.record(name, key, response.status_code, started)
            response.raw_headers += _HEADERS
            return response

        app.add_route(path, endpoint, [method])

    async def call(operation: Operation, key: Key, request: Request) -> Response:
        service.permit(operation, key)  # before a body is taken in
        if operation.upload:
            return await uploads.answer(operation, key, request)
        return _json(await service.in_thread(service.execute, operation, key, await gate.body(request)))

    async def mcp(key: Key, request: Request) -> Response:
        return await tools.answer(key, request, await gate.body(request))

    async def metrics(key: Key, _: Request) -> Response:
        if not key.is_unrestricted:
            raise forbidden("metrics need a key for every scope, with the pattern *")
        text = await asyncio.to_thread(generate_latest, service.metrics)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    async def health(_: Request) -> Response:
        return _json(b'{"ok":true}')

    async def readiness(request: Request) -> Response:
        try:
            await asyncio.to_thread(memory.admin.policy)  # it reads the head of the control log
        except Exception as error:
            return _failure(Error(ErrorType.Unavailable, described(error, False).message))
        return await health(request)

    schema = functools.cache(lambda: json.dumps(openapi.document()).encode())
    for operation in sorted(OPERATIONS.values(), key=lambda one: not one.tool):  # routes are tried in order
        guarded(f"/v1/{operation.name}", "POST", functools.partial(call, operation))
    guarded("/mcp", "POST", mcp)
    guarded("/metrics", "GET", metrics)
    app.add_route("/healthz", health)
    app.add_route("/readyz", readiness)
    app.add_route("/openapi.json", lambda _: _json(schema()))
    add_console(app)
    if settings.origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=settings.origins, allow_methods=["POST"], allow_headers=["*"]
        )
    return app


def _json(body: bytes) -> Response:
    return Response(body, media_type=openapi.JSON)


def _failure(error: Error) -> Response:
    status = STATUS[error.type]
    return Response(results.to_json(Failure(error), Failure), status, _ADVICE.get(status), openapi.JSON)


async def _no_route(_: Request, error: HTTPException) -> Response:
    if error.status_code != STATUS[ErrorType.MethodNotAllowed]:
        return _failure(Error(ErrorType.NotFound, "there is no such route; /openapi.json lists them"))
    response = _failure(Error(ErrorType.MethodNotAllowed, "this route does not take this method"))
    response.headers.update(error.headers or {})
    return response
