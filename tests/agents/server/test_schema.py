"""schemathesis: requests that the schema allows, and ones that it does not, to a store with data in it."""

import os

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from mnemolog import Belief, UnlearnTarget
from mnemolog.server import openapi
from mnemolog.server.operations import OPERATIONS

schemathesis = pytest.importorskip("schemathesis")

EXAMPLES = int(os.environ.get("MNEMOLOG_SCHEMA_EXAMPLES", "3"))


@pytest.fixture(scope="module")
def schema():
    return schemathesis.openapi.from_dict(openapi.document())


def known_values(memory, name):
    """A new scope with some of everything, and for each argument that is an id, one that exists in it."""
    scope = memory.scope(name)
    old, new, secret = scope.observe_many(["Ana lives in Porto", "Ana likes tea", "a secret"])
    goal, belief = scope.set_goal("Visit Braga"), scope.assert_belief(Belief("Ana is calm"))
    return {
        "scope": name,
        "team": None,
        "id": goal if "goal" in name else belief if "belief" in name else old,
        **dict.fromkeys(["old", "from_id"], old),
        **dict.fromkeys(["new", "to_id", "new_evidence"], new),
        "fact_id": scope.learn("Ana", "owns", "a bicycle"),
        "audit_id": scope.unlearn(UnlearnTarget.episode(secret), "asked").audit_id,
    }


@pytest.mark.parametrize("name", [name for name, one in OPERATIONS.items() if not one.upload])
def test_no_request_is_a_server_error_and_each_reply_fits_the_schema(schema, server, name):
    route, caller = schema[f"/v1/{name}"]["POST"], server.caller("admin", "*")
    known, fields = known_values(server.memory, name), OPERATIONS[name].body.model_fields
    modes = [route.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(st.one_of(modes), st.booleans())
    def check(case, as_drawn):
        if not as_drawn and isinstance(case.body, dict):  # a random scope is empty, and a random id not found
            case.body.update({field: known[field] for field in known.keys() & fields.keys()})
        body = case.as_transport_kwargs(base_url=str(server.http.base_url))
        response = server.http.post(route.path, headers=caller.headers, json=body.get("json"))
        assert response.status_code < 500, response.text
        route.validate_response(response)

    check()


def test_no_upload_is_a_server_error(server):
    caller, table = server.caller("write", "ana"), b"time,text\n2025-03-01,I like tea\n"
    flags = sorted(OPERATIONS["ingest"].body.model_fields)
    values = st.one_of(
        st.text(max_size=4), st.sampled_from(["", "\0", "../", "hex", "%", "%d%d", "csv", ["text"], True])
    )

    @settings(max_examples=10 * EXAMPLES, phases=[Phase.generate])
    @given(
        st.sampled_from(["a.csv", "a.json", "a.zip", "a.md", "a"]),
        st.just(table) | st.binary(),
        st.dictionaries(st.sampled_from(flags), values, max_size=1),
    )
    def check(name, content, arguments):
        response = caller.upload(name, content, **arguments)
        assert (response.status_code < 500, '"internal"' in response.text) == (True, False), response.text

    check()
