"""The operations as MCP tools, for every scope from one process."""

import functools
import json
import time
import urllib.parse
from collections.abc import Sequence
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from mnemolog import Context, InvalidInputError, Profile, __version__
from mnemolog.adapters.mcp.server import INSTRUCTIONS
from mnemolog.server.errors import STATUS, described, forbidden
from mnemolog.server.keys import Key
from mnemolog.server.openapi import Untitled
from mnemolog.server.operations import OPERATIONS
from mnemolog.server.results import model_of
from mnemolog.server.service import Service
from mnemolog.server.table import InScope, Operation

SCOPE_HEADER = "mnemolog-scope"
_OTHER_SCOPES = ("scope", "scopes")


def chosen(names: Sequence[str] | None) -> dict[str, Operation]:
    possible = {name: one for name, one in OPERATIONS.items() if not one.upload}
    if names is None or list(names) == ["all"]:
        return {name: one for name, one in possible.items() if one.tool or names}
    if unknown := [name for name in names if name not in possible]:
        raise InvalidInputError(f"there is no tool {unknown[0]!r:.60}; there are {', '.join(possible)}")
    return {name: possible[name] for name in names}


class Tools:
    """A client that sends the scope's header is held to that scope, whatever its model asks for."""

    def __init__(self, service: Service) -> None:
        self._service, self._offered = service, chosen(service.settings.tools)
        server: Server[Any] = Server(
            "mnemolog",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        self.sessions = StreamableHTTPSessionManager(
            server,
            json_response=True,
            stateless=True,
            security_settings=TransportSecuritySettings(
                enable_dns_rebinding_protection=False
            ),  # the gate's job
            max_request_body_size=service.settings.max_body_bytes,
        )

    async def answer(self, key: Key, request: Request, body: bytes) -> Response:
        response, unread = Response(), [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        async def send(message: Message) -> None:
            if message["type"] == "http.response.start":
                response.status_code, response.raw_headers = message["status"], list(message["headers"])
            else:
                response.body += message.get("body", b"")

        await self.sessions.handle_request({**request.scope, "auth": key}, receive, send)
        return response

    def _for(self, request: Request) -> tuple[dict[str, Operation], str | None]:
        """The tools that this caller has, and the scope that it is held to."""
        scope = request.headers.get(SCOPE_HEADER)
        tools = {
            name: one
            for name, one in self._offered.items()
            if one.allows(request.auth) and (scope is None or issubclass(one.body, InScope))
        }
        return tools, None if scope is None else urllib.parse.unquote(scope)

    async def _list(self, context: Any, _: object) -> types.ListToolsResult:
        tools, scope = self._for(context.request)
        return types.ListToolsResult(tools=[_tool(one, scope is not None) for one in tools.values()])

    async def _call(self, context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        service, key, started = self._service, context.request.auth, time.perf_counter()
        (tools, scope), arguments = self._for(context.request), dict(call.arguments or {})
        name = call.name if call.name in OPERATIONS else "unknown"
        try:
            if name not in tools:
                raise forbidden(f"{call.name!r:.60} is not among this key's tools: {', '.join(tools)}")
            if scope is not None:
                if arguments.keys() & _OTHER_SCOPES:
                    raise forbidden("this connection is held to one scope, so leave the scope out")
                arguments["scope"], key = scope, key.held_to(scope)
            data = await service.in_thread(service.execute, tools[name], key, json.dumps(arguments).encode())
        except Exception as cause:
            error = described(cause, key.is_unrestricted)
            service.record(name, key, STATUS[error.type], started)
            return types.CallToolResult(content=[types.TextContent(text=error.message)], is_error=True)
        service.record(name, key, 200, started)
        result = json.loads(data)
        if tools[name].result in (Context, Profile):  # the rest repeats the block, and would break its budget
            text = result["text"] or "Nothing is stored about this."
        else:
            text = json.dumps(_without_blanks(result), ensure_ascii=False, separators=(",", ":"))
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=result)


@functools.cache
def _tool(operation: Operation, in_one_scope: bool) -> types.Tool:
    schema = operation.body.model_json_schema(schema_generator=Untitled)
    for name in _OTHER_SCOPES * in_one_scope:
        schema["properties"].pop(name, None)
    return types.Tool(
        name=operation.name,
        description=operation.description,
        input_schema=schema,
        output_schema=model_of(operation.result).model_json_schema(schema_generator=Untitled),
        annotations=types.ToolAnnotations(
            read_only_hint=not operation.changes, destructive_hint=operation.destroys, open_world_hint=False
        ),
    )


def _without_blanks(value: Any) -> Any:
    """For the text that a model reads, where each null and empty list costs tokens."""
    if isinstance(value, dict):
        kept = {name: one if name == "metadata" else _without_blanks(one) for name, one in value.items()}
        return {name: one for name, one in kept.items() if one not in (None, [], {})}
    return list(map(_without_blanks, value)) if isinstance(value, list) else value
