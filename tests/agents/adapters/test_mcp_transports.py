"""`mnemolog mcp` as a process, over stdio and over HTTP on loopback."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from mnemolog import InvalidInputError, Memory
from mnemolog.cli import main

pytest.importorskip("mcp", reason="needs the mcp extra")

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from mnemolog.adapters.mcp.http import Endpoint

EVER = {"start": "2000-01-01", "end": "2100-01-01"}
TOKEN = "a-token-for-these-tests"
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("MNEMOLOG_MCP_TOKEN", raising=False)


@contextlib.contextmanager
def running(store, *flags, python=(), **streams):
    command = [sys.executable, *python, "-m", "mnemolog", "mcp", str(store), *map(str, flags)]
    with subprocess.Popen(command, text=True, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_cold_server_shakes_hands_before_loading_a_model_and_prints_only_json_rpc(tmp_path):
    with Memory.open(tmp_path / "store", background=False) as db:
        db.observe("An episode that waits for the model.")
    log, lines = tmp_path / "log", []
    options = {"python": ["-X", "importtime"], "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        log.open("w") as errors,
        running(tmp_path / "store", "-v", "--json", stderr=errors, **options) as server,
    ):

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method, params):
            send(id=len(lines), method=method, params=params)
            lines.append(json.loads(server.stdout.readline()))
            return lines[-1]["result"]

        def call(name, /, fails=False, **arguments):
            untried.discard(name)
            result = ask("tools/call", {"name": name, "arguments": arguments})
            assert result["isError"] == fails, result
            return result.get("structuredContent")

        assert ask("initialize", HELLO)["serverInfo"]["name"] == "mnemolog"
        send(method="notifications/initialized")
        untried = {tool["name"] for tool in ask("tools/list", {})["tools"]}
        assert "onnxruntime" not in log.read_text()

        episode = call("observe", text="Tom adores ramen.")
        call("correct", **call("learn", subject="Tom", predicate="lives_in", object="Oslo"), object="Bergen")
        call("observe_messages", messages=[])
        call("facts", about="Tom")
        call("profile", name="Tom")
        call("revise_goal", **call("set_goal", description="Find a venue"), state="completed")
        call("revise_belief", **call("assert_belief", claim="Tom likes noodles"), **episode)
        for name in ("consolidate", "active_goals", "what_do_i_believe", "what_did_i_learn", "get_context"):
            call(name)
        assert call("recall", query="favourite meal")["episodes"][0]["text"] == "Tom adores ramen."
        assert len(call("between", **EVER)["episodes"]) == 2
        call("unlearn", kind="episode", target=episode["episode_id"], reason="a test")
        call("get_episode", fails=True, **episode)
        call("observe_multimodal", fails=True, image="photo.png")
        call("bams_self_score", fails=True)
        call("recall", fails=True)
        call("no_such_tool", fails=True)
        assert "onnxruntime" in log.read_text()
        server.stdin.close()
        assert (server.stdout.read(), server.wait(), untried) == ("", 0, set())
    assert [(line["jsonrpc"], line["id"]) for line in lines] == [("2.0", n) for n in range(len(lines))]


def test_ctrl_c_ends_a_server_that_waits_for_input(tmp_path):
    with running(tmp_path / "store", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        print(json.dumps(INITIALIZE), file=server.stdin, flush=True)
        assert "result" in json.loads(server.stdout.readline())
        server.send_signal(signal.SIGINT)
        assert server.wait(120) == -signal.SIGINT


def test_two_servers_and_the_cli_write_to_one_folder(tmp_path, capfd):
    store = str(tmp_path / "store")
    arguments = ["-m", "mnemolog", "mcp", store, "--encoder", "lexical"]
    launch = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    expected = sorted(f"{writer} wrote {n}" for writer in ("one", "two", "cli") for n in range(100))

    async def write(client, name):
        for n in range(100):
            assert not (await client.call_tool("observe", {"text": f"{name} wrote {n}"})).is_error

    def write_with_the_cli():
        return {main(["observe", store, f"cli wrote {n}", "--encoder", "lexical"]) for n in range(100)}

    async def texts(client):
        pages = [
            await client.call_tool("between", {**EVER, "limit": 100, "offset": n}) for n in (0, 100, 200, 300)
        ]
        return sorted(episode["text"] for page in pages for episode in page.structured_content["episodes"])

    async def run():
        async with Client(launch) as one, Client(launch) as two:
            done = await asyncio.gather(
                write(one, "one"), write(two, "two"), asyncio.to_thread(write_with_the_cli)
            )
            return done[-1], await texts(one), await texts(two)

    assert asyncio.run(run()) == ({0}, expected, expected)
    capfd.readouterr()
    assert main(["sql", store, "select text from episodes order by text", "--json"]) == 0
    assert [row["text"] for row in json.loads(capfd.readouterr().out)["rows"]] == expected
    with Memory.open(store) as db:
        assert sorted(episode.text for episode in db.between(**EVER)) == expected


@contextlib.contextmanager
def serving_http(store, *flags):
    with running(
        store, "--encoder", "lexical", "--http", "--port", 0, *flags, stderr=subprocess.PIPE
    ) as server:
        url = server.stderr.readline().split()[-1]
        assert url.startswith("http://127.0.0.1:")
        yield url
        server.send_signal(signal.SIGINT)
        assert server.wait() == 130
        assert "Traceback" not in server.stderr.read()


def observe_over_http(url, **headers):
    async def run():
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return (await client.call_tool("observe", {"text": "Sent over HTTP."})).structured_content

    return asyncio.run(run())["episode_id"]


def status(url, **headers):
    headers["Accept"] = "application/json, text/event-stream"
    return httpx2.post(url, json=INITIALIZE, headers=headers, trust_env=False, timeout=120).status_code


def test_http_is_on_loopback_by_default_and_keeps_web_pages_out(tmp_path):
    with serving_http(tmp_path / "store", "--scope", "ana") as url:
        episode = observe_over_http(url)
        statuses = status(url), status(url, Origin="http://page.invalid"), status(url, Host="page.invalid")
    assert statuses == (200, 403, 421)
    with Memory.open(tmp_path / "store", scope="ana") as db:
        assert db.get_episode(episode).text == "Sent over HTTP."


def test_with_a_token_only_those_who_send_it_are_let_in(tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    with serving_http(tmp_path / "store", "--token-file", tmp_path / "token") as url:
        wrong = ("Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é".encode())
        assert {status(url), *(status(url, Authorization=given) for given in wrong)} == {401}
        assert status(url, Authorization=f"bearer {TOKEN}", Host="proxy.invalid") == 200
        assert observe_over_http(url, Authorization=f"Bearer {TOKEN}") > 0


# An `Endpoint` is only a checked description, so none of these is listened on or looked up.
@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "127.0.0.1.invalid", "localhost.invalid"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(InvalidInputError, match="needs a token"):
        Endpoint(host, 0)
    assert TOKEN not in repr(Endpoint(host, 0, TOKEN))


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_needs_none(host):
    assert Endpoint(host, 0).token is None


@pytest.mark.parametrize(
    ("flags", "token", "cause"),
    [
        (["--http", "--host", "0.0.0.0"], None, "needs a token"),
        (["--http"], "", "16 or more"),
        (["--http"], "short", "16 or more"),
        (["--http", "--token-file", "absent"], None, "cannot read"),
        (["--port", "8000"], None, "go with --http"),
        (["--media-dir", "absent"], None, "not a folder"),
    ],
)
def test_wrong_flags_are_refused_before_a_socket_or_a_store_is_made(
    tmp_path, monkeypatch, capsys, flags, token, cause
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Endpoint, "listen", lambda _: pytest.fail("it would have listened"))
    if token is not None:
        monkeypatch.setenv("MNEMOLOG_MCP_TOKEN", token)
    assert main(["mcp", "store", *flags]) == 2
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_port_that_is_taken_is_named(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["mcp", str(tmp_path / "store"), "--http", "--port", str(port)]) == 5
    assert f"cannot listen on 127.0.0.1 port {port}" in capsys.readouterr().err


def test_without_the_extra_the_command_names_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    monkeypatch.delitem(sys.modules, "mnemolog.adapters.mcp")
    assert main(["mcp", str(tmp_path / "store")]) != 0
    assert 'pip install ".[mcp]"' in capsys.readouterr().err
