"""deploy/serve.yaml, on the tests' own Ray and on loopback."""

import asyncio
import json
import re
from pathlib import Path

import httpx2
import pytest
import yaml
from actor_groups import wait_until
from served import Caller, use_tools
from server_process import free_port

from mnemolog.actors.runtimes.ray_start import ensure_ray
from mnemolog.server.access import key_ring_of

pytest.importorskip("grpc_reflection", reason="needs ray[serve]")

CONFIG = Path(__file__).parents[3] / "deploy" / "serve.yaml"


@pytest.fixture
def http(tmp_path, open_local):
    from ray import serve
    from ray._common.utils import import_attr
    from ray.serve._private.api import call_user_app_builder_with_args_if_necessary as built
    from ray.serve.schema import ServeDeploySchema

    (config,) = ServeDeploySchema.model_validate(yaml.safe_load(CONFIG.read_text())).applications
    open_local(partitions=2).close()
    here = {"store": str(tmp_path / "store"), "options": {"encoder": "lexical", "partition_actors": 1}}
    ensure_ray()
    serve.start(http_options={"host": "127.0.0.1", "port": (port := free_port())})
    try:
        serve.run(built(import_attr(config.import_path), config.args | here), name=config.name)
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120) as client:
            yield client
    finally:
        serve.shutdown()


def on_both_replicas(admin, call, counted):
    """The responses to a call, which is repeated until each replica's metrics have counted it."""
    responses, replicas = [], set()

    def both_have():
        responses.append(call())
        text = admin.http.get("/metrics", headers=admin.headers).text
        replicas.update(re.findall(f"mnemolog_requests_total{{{counted}}}", text))
        return len(replicas) == 2

    wait_until(both_have)
    return responses


def counted(operation, status):
    return rf'operation="{operation}",replica="(\w+)",status="{status}"'


def test_replicas_serve_one_store(http, open_local):
    import ray

    Caller(http).refused(401, "scopes")
    admin = Caller(http, key_ring_of(open_local()).add("admin", ["*"])[1])
    made = admin.keys_add(role="write", scopes=["ana"])
    ana = Caller(http, made["key"])

    note = {"text": "I live in Porto", "speaker": "Ana", "idempotency_key": "a"}
    stored = on_both_replicas(admin, lambda: ana.observe(**note), counted("observe", 200))
    assert len({one["id"] for one in stored}) == 1
    profiles = on_both_replicas(admin, lambda: ana.profile(name="Ana"), counted("profile", 200))
    assert all("lives in Porto" in one["text"] for one in profiles)
    assert json.loads(ana.upload("notes.txt", b"The kettle broke").text.splitlines()[-1])["new"] == 1
    _, observed, found, _ = asyncio.run(use_tools(str(http.base_url), made["key"], "ana"))
    assert found.structured_content["matches"][0]["episode_id"] == observed.structured_content["id"]
    for origin, status in (str(http.base_url), 200), ("https://other.example", 403):
        assert http.post("/v1/whoami", headers={**ana.headers, "Origin": origin}).status_code == status

    admin.keys_revoke(id=made["record"]["id"])
    on_both_replicas(admin, lambda: ana.post("stats"), counted("stats", 401))
    assert {ana.post("scopes").status_code for _ in range(6)} == {401}

    actors = ray.util.list_named_actors(all_namespaces=True)
    ray.kill(ray.get_actor(**next(one for one in actors if one["name"].startswith("SERVE_REPLICA"))))
    wait_until(lambda: admin.post("observe", scope="ana", **note).is_success)
    assert admin.episodes(scope="ana")["total"] == 3
