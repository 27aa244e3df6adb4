"""Made from the table: every route, with each role, on the key's own scope and on another's.

A request is built from the names of its body's fields, so a new operation is covered once `ARGUMENTS` has
a value for each field that it requires.
"""

import itertools
import json
from functools import cached_property

import pytest
from served import Caller, in_process

from mnemolog import Belief, Memory, UnlearnTarget
from mnemolog.server.keys import Role
from mnemolog.server.operations import OPERATIONS
from mnemolog.server.table import Repeatable

SECRET = "zanzibar"
NUMBERS = itertools.count()

# Who may call what, spelled out apart from the table. All else is any role's, within its scopes.
WRITE = """observe observe_many observe_messages observe_batch annotate supersede link learn correct
    assert_belief revise_belief withdraw_belief set_goal revise_goal complete_goal flush join_team leave_team
    consolidate ingest"""
WRITE_OR_PRIVACY = "plan_unlearn unlearn unlearn_report unlearn_history"
PRIVACY = """restore_within_window purge unlearns audit verify privacy_find privacy_export privacy_erase
    privacy_hold privacy_retain privacy_block privacy_release privacy_rules privacy_flagged privacy_trail
    privacy_apply_retention"""
ADMIN = "keys_add keys_list keys_revoke status"
WHOLE_STORE = "audit verify status position privacy_trail privacy_apply_retention"
BY_ID_ALONE = ("keys_revoke", "privacy_release")  # they name no scope that could be refused
ROLES = {
    **dict.fromkeys(WRITE.split(), ("write", "admin")),
    **dict.fromkeys(WRITE_OR_PRIVACY.split(), ("write", "privacy", "admin")),
    **dict.fromkeys(PRIVACY.split(), ("privacy", "admin")),
    **dict.fromkeys(ADMIN.split(), ("admin",)),
}


class Tenant:
    """A new scope, which gets each kind of memory when that is first asked for."""

    def __init__(self, server, prefix, word):
        self.server, self.word, self.name = server, word, f"{prefix}/{next(NUMBERS)}"
        self.memory = server.memory.scope(self.name)
        self.episodes = self.memory.observe_many([f"Ana likes {word}", f"Ana lives in {word}"])

    @cached_property
    def fact(self):
        return self.memory.learn("Ana", "owns", self.word)

    @cached_property
    def belief(self):
        return self.memory.assert_belief(Belief(f"Ana is fond of {self.word}"))

    @cached_property
    def goal(self):
        return self.memory.set_goal(f"visit {self.word}")

    @cached_property
    def audit(self):
        return self.memory.unlearn(UnlearnTarget.episode(self.memory.observe(self.word)), self.word).audit_id

    @cached_property
    def rule(self):
        rule = self.memory.privacy.block(["Bo Lund"], self.word, action="flag", scopes=[self.name])
        self.memory.observe(f"Bo Lund is in {self.word}")
        return rule.id

    @cached_property
    def team(self):
        self.memory.join_team(self.name)
        return self.name

    @cached_property
    def key(self):
        return self.server.ring.add("read", [self.name], name=self.word)[0].id


def _id(name, ids):
    kind = next((kind for kind in ("belief", "goal", "key") if kind in name), None)
    return ids.episodes[0] if kind is None else getattr(ids, kind)


# By a field's name. `scope` is the tenant that is named, and `ids` the one whose ids are given.
ARGUMENTS = {
    **dict.fromkeys(["text", "cue", "claim", "description", "reason", "object"], lambda *_: "Ana likes tea"),
    **dict.fromkeys(["subject", "entity", "person"], lambda *_: "Ana"),
    **dict.fromkeys(["predicate", "relation"], lambda *_: "knows"),
    **dict.fromkeys(["start", "a"], lambda *_: "2000-01-01"),
    **dict.fromkeys(["old", "from_id"], lambda name, scope, ids: ids.episodes[0]),
    **dict.fromkeys(["new", "to_id", "new_evidence"], lambda name, scope, ids: ids.episodes[1]),
    "end": lambda *_: "2999-01-01",
    "max_age": lambda *_: "90d",
    "names": lambda *_: ["Bo Lund"],
    "rule_id": lambda name, scope, ids: ids.rule,
    "found": lambda name, scope, ids: (
        ids.memory.privacy.find("Ana", scopes=[ids.name]).to_dict() | {"scopes": [scope.name]}
    ),
    "role": lambda *_: "read",
    "messages": lambda *_: [{"role": "user", "content": "I like tea"}],
    "id": lambda name, scope, ids: _id(name, ids),
    "ids": lambda name, scope, ids: ids.episodes,
    "fact_id": lambda name, scope, ids: ids.fact,
    "audit_id": lambda name, scope, ids: ids.audit,
    "target": lambda name, scope, ids: {"episode": ids.episodes[0]},
    "team": lambda name, scope, ids: ids.team,
    "scopes": lambda name, scope, ids: [scope.name],
    "queries": lambda name, scope, ids: [{"scope": scope.name, "cue": "Ana"}],
    "observations": lambda name, scope, ids: [
        {"text": "tea", "derived_from": ids.episodes} | ({"scope": scope.name} if "batch" in name else {})
    ],
}
OPTIONAL = {
    "privacy_find": lambda ids: {"person": "Ana"},
    "annotate": lambda ids: {"importance": 1},
    "revise_goal": lambda ids: {"state": "paused"},
    "observe": lambda ids: {"derived_from": ids.episodes},
    "learn": lambda ids: {"source_episodes": ids.episodes},
    "assert_belief": lambda ids: {"evidence": ids.episodes},
    "set_goal": lambda ids: {"parent_id": ids.goal},
}


def request_for(name, scope, ids):
    fields = OPERATIONS[name].body.model_fields
    required = {one: ARGUMENTS[one](name, scope, ids) for one in fields if fields[one].is_required()}
    named = (
        {"scope": scope.name} if "scope" in fields else {"scopes": [scope.name]} if "scopes" in fields else {}
    )
    return required | named | OPTIONAL.get(name, lambda ids: {})(ids)


def send(caller, name, arguments):
    if OPERATIONS[name].upload:
        return caller.upload("notes.txt", b"Ana likes tea", **arguments)
    return caller.post(name, **arguments)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    options = {"encoder": "lexical", "partitions": 2, "background": False}
    with Memory.open(tmp_path_factory.mktemp("routes"), **options) as memory, in_process(memory) as served:
        yield served


@pytest.fixture(scope="module")
def callers(server):
    return {role: server.caller(role, "acme/*", teams=["acme/*"]) for role in Role}


@pytest.fixture(scope="module")
def stranger(server):
    tenant = Tenant(server, f"{SECRET}-inc", SECRET)
    assert all([tenant.fact, tenant.belief, tenant.goal, tenant.audit, tenant.team, tenant.key, tenant.rule])
    return tenant


def test_the_roles_above_name_real_operations():
    assert {*ROLES, *WHOLE_STORE.split()} <= OPERATIONS.keys()
    assert [name for name, one in OPERATIONS.items() if one.changes and name not in ROLES] == []


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_route_serves_its_roles_and_reaches_nothing_of_anothers(server, callers, stranger, name):
    own = Tenant(server, "acme", "tea")
    before = stranger.memory.state_digest(), stranger.memory.unlearn_history(), stranger.memory.teams()
    for secret in None, "mnk_" + "0" * 12 + "_" + "0" * 64, callers["admin"].secret[:-1] + "x":
        assert send(Caller(server.http, secret), name, {}).status_code == 401

    for role, caller in callers.items():
        allowed = role in ROLES.get(name, Role) and name not in WHOLE_STORE.split()
        mine = request_for(name, own, own)
        theirs, with_their_ids = request_for(name, stranger, stranger), request_for(name, own, stranger)
        if theirs != mine:
            response = send(caller, name, theirs)
            assert response.status_code == (404 if allowed and name in BY_ID_ALONE else 403), response.text
        if with_their_ids != mine:
            response = send(caller, name, with_their_ids)
            assert response.status_code in (403, 404), response.text
            assert SECRET not in response.text or "team" in with_their_ids
        response = send(caller, name, mine)
        assert response.status_code == (200 if allowed else 403), (role, response.text)
        assert SECRET not in response.text
        if allowed and OPERATIONS[name].changes:
            own = Tenant(server, "acme", "tea")
        if "audit_id" in mine:
            response = send(caller, name, {"audit_id": stranger.audit})
            assert response.status_code == (404 if allowed else 403), response.text

    assert before == (
        stranger.memory.state_digest(),
        stranger.memory.unlearn_history(),
        stranger.memory.teams(),
    )
    assert server.ring.get(stranger.key).revoked_at is None
    assert stranger.rule in [one.id for one in server.memory.privacy.rules()]


@pytest.mark.parametrize("name", WHOLE_STORE.split())
def test_a_key_for_every_scope_calls_what_covers_the_store(server, name):
    own = Tenant(server, "acme", "tea")
    for role in Role:
        response = send(server.caller(role, "*"), name, request_for(name, own, own))
        assert response.status_code == (200 if role in ROLES.get(name, Role) else 403), response.text


@pytest.mark.parametrize(
    "name", [name for name, one in OPERATIONS.items() if issubclass(one.body, Repeatable)]
)
def test_a_repeated_write_takes_effect_once(server, callers, name):
    own = Tenant(server, "acme", "tea")
    arguments = request_for(name, own, own) | {"idempotency_key": "once"}
    first = getattr(callers["admin"], name)(**arguments)
    written = server.memory.position().seqs
    again = getattr(callers["admin"], name)(**arguments)
    once = {"elapsed_ms": 0, "receipt": None}
    assert again.get("unlearn", again) | once == first.get("unlearn", first) | once
    assert server.memory.position().seqs == written


@pytest.mark.parametrize("name", [name for name, one in OPERATIONS.items() if not one.changes])
def test_what_is_declared_to_change_nothing_writes_nothing(server, name):
    own, caller = Tenant(server, "acme", "tea"), server.caller("admin", "*")
    arguments = request_for(name, own, own)
    digest, unlearns = own.memory.state_digest(), server.memory.admin.unlearns()
    assert json.dumps(getattr(caller, name)(**arguments)).startswith("{")
    assert (own.memory.state_digest(), server.memory.admin.unlearns()) == (digest, unlearns)
