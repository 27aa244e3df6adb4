"""schemathesis: requests that the schema allows, and ones that it does not, to a store with data in it."""

import os

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from served import in_process

from mnemolog import Memory, UnlearnTarget
from mnemolog.server import openapi, sample
from mnemolog.server.operations import OPERATIONS

schemathesis = pytest.importorskip("schemathesis")

EXAMPLES = int(os.environ.get("MNEMOLOG_SCHEMA_EXAMPLES", "3"))
SCOPE = "sample/ines"


@pytest.fixture(scope="module")
def schema():
    return schemathesis.openapi.from_dict(openapi.document())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Memory.open(tmp_path_factory.mktemp("schema"), encoder="lexical", partitions=2) as memory:
        sample.fill(memory)
        with in_process(memory) as served:
            yield served


@pytest.fixture(scope="module")
def ids(server):
    """For each argument that is an id, one that exists."""
    scope = server.memory.scope(SCOPE)
    old, new = (one.id for one in scope.episodes()[:2])
    return {
        **dict.fromkeys(["id", "old", "from_id"], old),
        **dict.fromkeys(["new", "to_id", "new_evidence"], new),
        "fact_id": scope.learn("Ines", "owns", "a bicycle"),
        "audit_id": scope.unlearn(UnlearnTarget.episode(scope.observe("a secret")), "asked").audit_id,
        "belief": scope.what_do_i_believe()[0].id,
        "goal": scope.goals()[0].id,
    }


@pytest.mark.parametrize("name", OPERATIONS)
def test_no_request_is_a_server_error_and_each_reply_fits_the_schema(schema, server, ids, name):
    route, caller = schema[f"/v1/{name}"]["POST"], server.caller("admin", "*")
    known = {"scope": SCOPE, "team": None, **ids} | {
        "id": ids[kind] for kind in ("belief", "goal") if kind in name
    }
    fields = OPERATIONS[name].body.model_fields
    modes = [route.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(st.one_of(modes), st.booleans())
    def check(case, as_drawn):
        if not as_drawn and isinstance(case.body, dict):  # a random scope is empty, and a random id not found
            case.body.update({field: known[field] for field in known.keys() & fields.keys()})
        sent = case.as_transport_kwargs(base_url=str(server.http.base_url))
        content = {part: sent[part] for part in ("json", "data", "files") if part in sent}
        response = server.http.post(route.path, headers=caller.headers, **content)
        assert response.status_code < 500, response.text
        if not OPERATIONS[name].upload:
            route.validate_response(response)

    check()
