"""Keys, origins and limits."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from served import Caller, in_process

from mnemolog import Memory
from mnemolog.server import keys, service


def test_without_a_key_only_this_machine_is_served(open_local):
    with in_process(memory := open_local(), keyless=True) as server:
        assert Caller(server.http).whoami()["keyless"]
        for headers in {"Host": "example.com"}, {"X-Forwarded-For": "192.0.2.1"}, {"Origin": "null"}:
            assert server.http.post("/v1/scopes", headers=headers).status_code == 403
    with in_process(memory, peer="192.0.2.1", keyless=True) as server:
        Caller(server.http).refused(403, "scopes")


def test_from_the_first_key_on_every_call_needs_one(serve):
    anyone = Caller((server := serve(keyless=True)).http)
    made = anyone.keys_add(role="admin", scopes=["*"])
    anyone.refused(401, "scopes")
    Caller(server.http, made["key"]).keys_revoke(id=made["record"]["id"])
    anyone.refused(401, "scopes")
    Caller(serve(server.memory, keyless=True).http).refused(401, "scopes")


@pytest.mark.parametrize("path", ["/v1/scopes", "/mcp"])
def test_a_foreign_origin_is_refused_even_with_a_key(serve, path):
    caller = (server := serve(origins=["https://app.example"])).caller("read", "*")
    for origin in "https://other.example", "http://localhost:8700", "https://app.example":
        response = server.http.post(path, json={}, headers={**caller.headers, "Origin": origin})
        assert (response.status_code == 403) == ("other" in origin)
    assert response.headers["access-control-allow-origin"] == origin


def test_no_file_and_no_list_has_a_secret(server, tmp_path):
    admin = server.caller("admin", "*")
    secret = admin.secret.rpartition("_")[2]
    assert secret not in json.dumps(admin.keys_list())
    assert not any(secret.encode() in one.read_bytes() for one in tmp_path.rglob("*") if one.is_file())


def test_a_revocation_reaches_another_replica(server, serve, open_local, monkeypatch):
    elsewhere = Caller(serve(open_local()).http, server.caller("read", "ana").secret)
    server.caller("admin", "*").keys_revoke(id=elsewhere.whoami()["key"]["id"])
    monkeypatch.setattr(keys, "TRUSTED_SECONDS", 0)  # as if they had passed
    elsewhere.refused(401, "whoami")


def test_an_admin_makes_no_key_wider_than_its_own(server):
    admin = server.caller("admin", "acme/*")
    for wider in {"scopes": ["acme*"]}, {"scopes": ["*"]}, {"teams": ["board"]}, {"rate": 10**6}:
        admin.refused(403, "keys_add", **{"role": "read", "scopes": ["acme/ana"], **wider})
    assert admin.keys_add(role="read", scopes=["acme/a*"])["record"]["scopes"] == ["acme/a*"]


def test_each_key_has_its_own_rate(server, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(service, "monotonic", lambda: now[0])
    slow, other = server.caller("read", "*", rate=2), server.caller("read", "*", rate=2)
    responses = [slow.post("whoami") for _ in range(3)]
    assert [one.status_code for one in responses] == [200, 200, 429]
    assert responses[-1].headers["retry-after"] == "1"
    other.whoami()
    now[0] += 0.5
    assert [slow.post("whoami").status_code for _ in range(2)] == [200, 429]


def test_a_large_or_deep_body_is_refused(serve):
    caller = (server := serve(max_body_bytes=10_000, max_upload_bytes=20_000)).caller("write", "ana")
    assert "10,000 bytes" in caller.refused(413, "observe", text="a" * 10_000)
    unannounced = iter([b'{"text": "', b"a" * 10_000, b'"}'])
    assert server.http.post("/v1/observe", content=unannounced, headers=caller.headers).status_code == 413
    assert caller.upload("notes.txt", b"a" * 20_000).status_code == 413
    for depth in 40, 1000:
        body = '{"text": "tea", "metadata": ' + '{"a":' * depth + "1" + "}" * (depth + 1)
        response = server.http.post("/v1/observe", content=body, headers=caller.headers)
        assert (response.status_code, "nest" in response.text) == (400, True), response.text
    assert caller.stats()["events"] == 0


def test_a_full_line_is_refused_and_health_still_answers(serve, monkeypatch):
    caller = (server := serve(max_waiting=1)).caller("read", "*")
    entered, release = threading.Event(), threading.Event()

    def stalled(_):
        entered.set()
        release.wait(30)
        return []

    monkeypatch.setattr(Memory, "scopes", stalled)
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(caller.scopes)
        assert entered.wait(30)
        caller.refused(503, "whoami")
        assert server.http.get("/healthz").status_code == 200
        release.set()
        assert first.result()["total"] == 0


def test_a_closed_store_is_not_ready(server):
    assert server.http.get("/readyz").status_code == 200
    server.memory.close()
    assert [server.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]


def test_logs_metrics_and_traces_hold_no_content(serve, caplog, monkeypatch):
    sdk = pytest.importorskip("opentelemetry.sdk.trace", reason="needs the traces extra")
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    (provider := sdk.TracerProvider()).add_span_processor(
        SimpleSpanProcessor(spans := InMemorySpanExporter())
    )
    server = serve(tracer_provider=provider)
    caller = server.caller("write", "zanzibar")
    caplog.set_level(logging.DEBUG, "mnemolog")
    caller.observe(text="I live in zanzibar")
    caller.refused(400, "observe", text="tea", at="zanzibar")
    monkeypatch.setattr(Memory, "recall", lambda _, query: int("zanzibar"))
    assert "zanzibar" not in caller.refused(500, "recall", cue="zanzibar")

    assert server.http.get("/metrics", headers=caller.headers).status_code == 403
    metrics = server.http.get("/metrics", headers=server.caller("read", "*").headers).text
    traces = "".join(span.to_json() for span in spans.get_finished_spans())
    assert 'mnemolog_requests_total{operation="observe",status="400"} 1.0' in metrics
    assert "mnemolog_worker_lag{" in metrics
    assert "POST /v1/recall" in traces
    assert "ValueError" in caplog.text
    for text in metrics, traces, caplog.text:
        assert "zanzibar" not in text
        assert caller.secret not in text
