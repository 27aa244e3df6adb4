"""A store behind the server: in this process, or as `mnemolog serve` on loopback."""

import contextlib
import json
import re
import subprocess
import sys
import threading
from typing import NamedTuple

import httpx2
import uvicorn
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from starlette.testclient import TestClient

from mnemolog.server.access import key_ring_of
from mnemolog.server.app import create_app
from mnemolog.server.listening import listen, url_of
from mnemolog.server.settings import Settings


class Caller:
    """`caller.recall(cue="tea")` is the result, which must be a success. `post` returns any response."""

    def __init__(self, http, secret=None):
        self.http, self.secret = http, secret
        self.headers = {} if secret is None else {"Authorization": f"Bearer {secret}"}

    def post(self, operation, /, **arguments):
        return self.http.post(f"/v1/{operation}", json=arguments, headers=self.headers)

    def upload(self, name, content, /, **arguments):
        parts = {"files": {"file": (name, content)}, "data": {"arguments": json.dumps(arguments)}}
        return self.http.post("/v1/ingest", headers=self.headers, **parts)

    def refused(self, status, operation, /, **arguments):
        """The message of an error with this status."""
        response = self.post(operation, **arguments)
        assert response.status_code == status, response.text
        return response.json()["error"]["message"]

    def __getattr__(self, operation):
        def call(**arguments):
            response = self.post(operation, **arguments)
            assert response.status_code == 200, response.text
            return response.json()

        return call


class Address(NamedTuple):
    url: str
    key: str


class Served:
    def __init__(self, memory, http):
        self.memory, self.http, self.ring = memory, http, key_ring_of(memory)

    def caller(self, role, *scopes, **options):
        return Caller(self.http, self.ring.add(role, scopes, **options)[1])


@contextlib.contextmanager
def in_process(memory, peer="127.0.0.1", **settings):
    app = create_app(memory, Settings(**settings))
    with TestClient(app, base_url="http://localhost:8700", client=(peer, 50000)) as http:
        yield Served(memory, http)


@contextlib.contextmanager
def as_process(store, *flags, env=None):
    """The process and its URL. It has the lexical encoder, and a free port."""
    command = [sys.executable, "-P", "-m", "mnemolog", "serve", store, "--port", 0, "--encoder", "lexical"]
    arguments = list(map(str, [*command, *flags]))
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            said = ""
            while not (url := re.search(r"Serving at (\S+)", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield process, url[1]
        finally:
            process.kill()


@contextlib.contextmanager
def on_a_thread(memory, **settings):
    """The URL of a server in this process, on loopback, and a key for all that it has."""
    config = uvicorn.Config(create_app(memory, Settings(**settings)), ws="none", log_config=None)
    server = uvicorn.Server(config)
    with listen("localhost", 0) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield Address(url_of(listener), key_ring_of(memory).add("admin", ["*"])[1])
        finally:
            server.should_exit = True
            thread.join()


async def use_tools(url, key, scope):
    """With a real MCP client: the tools' names, a write, a recall, and a recall in another scope."""
    headers = {"Authorization": f"Bearer {key}", "Mnemolog-Scope": scope}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        return (
            {tool.name for tool in (await client.list_tools()).tools},
            await client.call_tool("observe", {"text": "I keep bees"}),
            await client.call_tool("recall", {"cue": "bees"}),
            await client.call_tool("recall", {"cue": "sardines", "scope": "sample/ines"}),
        )
