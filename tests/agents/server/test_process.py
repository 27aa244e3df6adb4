"""`mnemolog serve` as a process, with real clients on loopback."""

import asyncio
import contextlib
import itertools
import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from served import Caller, as_process, use_tools

from mnemolog import Memory
from mnemolog.cli import main

WRITERS = 8


@pytest.fixture
def add_key(tmp_path, capsys):
    def add(*flags):
        assert main(["keys", "add", str(tmp_path), "--encoder", "lexical", "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    return add


def test_it_does_not_leave_loopback_without_a_key(tmp_path, capsys):
    assert main(["serve", str(tmp_path), "--host", "192.0.2.1"]) == 2
    assert "needs a key" in capsys.readouterr().err


def test_a_kill_under_load_loses_no_acknowledged_write(tmp_path):
    acknowledged, cut_off, enough = {}, [], threading.Event()

    def note(text):
        return {"scope": f"user-{len(text) % 3}-{text[0]}", "text": text, "idempotency_key": text}

    def write(url, writer):
        with httpx2.Client(base_url=url, timeout=60) as http:
            for number in itertools.count():
                text = f"{writer} wrote {number}"
                try:
                    acknowledged[text] = Caller(http).observe(**note(text))["id"]
                except httpx2.TransportError:
                    cut_off.append(text)
                    return
                if len(acknowledged) >= 200:
                    enough.set()

    with as_process(tmp_path) as (process, url), ThreadPoolExecutor(WRITERS) as threads:
        writers = [threads.submit(write, url, writer) for writer in range(WRITERS)]
        enough.wait(120)
        process.kill()
    assert [one.result() for one in writers] == [None] * WRITERS
    assert len(acknowledged) >= 200

    with as_process(tmp_path) as (_, url), httpx2.Client(base_url=url, timeout=60) as http:
        caller = Caller(http)
        for text in cut_off:  # it may have been stored, or not
            acknowledged[text] = caller.observe(**note(text))["id"]
        pages = [caller.episodes(scope=scope, limit=1000) for scope in caller.scopes()["items"]]
        stored = [(one["text"], one["id"]) for page in pages for one in page["items"]]
        assert sorted(stored) == sorted(acknowledged.items())
        assert caller.verify()["problems"] == []


def test_it_warms_up_first_on_another_store_and_with_no_llm(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr("mnemolog.server.running.run", lambda *_: seen.append("serving"))
    monkeypatch.setattr("mnemolog.warming.exercise", lambda path, _, **options: seen.append((path, options)))
    options = [
        "--set",
        "extractor=llm",
        "--set",
        "llm.base_url=http://127.0.0.1:9/v1",
        "--set",
        "llm.model=none",
    ]
    assert main(["serve", str(tmp_path), "--port", "0", "--encoder", "lexical", *options]) == 0
    (scratch, used), then = seen
    assert (used["extractor"], scratch != tmp_path, then) == ("rules", True, "serving")


def test_the_sample_is_served_over_http_and_mcp_until_a_graceful_stop(tmp_path, add_key):
    with as_process(tmp_path, "--sample") as (process, url), httpx2.Client(base_url=url, timeout=60) as http:
        assert "lives in Braga" in Caller(http).profile(scope="sample/ines")["text"]

        writer, reader = (add_key("--scopes", "*", "--role", role)["key"] for role in ("write", "read"))
        names, stored, found, strayed = asyncio.run(use_tools(url, writer, "acme/jos%C3%A9"))
        assert {"observe", "recall", "unlearn"} < names
        assert found.structured_content["matches"][0]["episode_id"] == stored.structured_content["id"]
        assert strayed.is_error
        names, stored, found, _ = asyncio.run(use_tools(url, reader, "acme/bo"))
        assert names == {"recall", "get_context", "profile", "query_knowledge"}
        assert (stored.is_error, found.structured_content["matches"]) == (True, [])

        body = json.dumps({"scope": "acme/josé", "text": "the last word"}).encode()
        with socket.create_connection(("127.0.0.1", http.base_url.port), 60) as slow:
            head = f"Authorization: Bearer {writer}\r\nExpect: 100-continue\r\nContent-Length: {len(body)}"
            slow.sendall(f"POST /v1/observe HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n".encode())
            assert b" 100 " in slow.recv(1000)
            process.send_signal(signal.SIGTERM)
            with contextlib.suppress(httpx2.TransportError):
                while http.get("/healthz"):
                    pass
            slow.sendall(body)
            assert b" 200 " in slow.recv(1000)
        assert process.wait(60) == 0
    with Memory.open(tmp_path, scope="acme/josé", background=False) as memory:
        assert [one.text for one in memory.episodes()] == ["I keep bees", "the last word"]
