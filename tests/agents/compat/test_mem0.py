"""The same programs on the real mem0, with a scripted model, and on Mnemolog."""

import asyncio
import inspect
import json
import zlib
from types import SimpleNamespace

import pytest

from mnemolog import InvalidInputError, StorageError
from mnemolog.compat.mem0 import AsyncMemory, Memory

CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "I live in Porto", "name": "Ana"},
    {"role": "assistant", "content": "Porto is lovely"},
]
VARYING = ("id", "memory_id", "created_at", "updated_at", "score")


class Words:
    """An embedder for mem0."""

    def embed(self, text, memory_action=None):
        places = {zlib.crc32(word.encode()) % 64 for word in text.lower().split()}
        return [float(place in places) for place in range(64)]

    def embed_batch(self, texts, memory_action=None):
        return list(map(self.embed, texts))


@pytest.fixture
def real(tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path))
    mem0 = pytest.importorskip("mem0", reason="needs mem0ai, which `make test` installs")
    from mem0.memory import telemetry
    from mem0.utils import spacy_models

    assert not telemetry.MEM0_TELEMETRY
    for flag in "_load_failed_full", "_load_failed_lemma":  # or it would download a model for spaCy
        monkeypatch.setattr(spacy_models, flag, True)
    reply = json.dumps({"memory": [{"id": "0", "text": "I like green tea", "attributed_to": "user"}]})
    model = SimpleNamespace(generate_response=lambda *_, **__: reply)
    monkeypatch.setattr(mem0.memory.main.LlmFactory, "create", lambda *_: model)
    monkeypatch.setattr(mem0.memory.main.EmbedderFactory, "create", lambda *_: Words())
    vectors = {"provider": "qdrant", "config": {"path": str(tmp_path / "qdrant"), "embedding_model_dims": 64}}
    with mem0.Memory.from_config({"vector_store": vectors, "history_db_path": ":memory:"}) as memory:
        yield memory
        memory.vector_store.client.close()


@pytest.fixture
def memory(any_memory):
    return Memory(memory=any_memory, prefix=f"{any_memory.scope_name}/")


def comparable(value):
    """With types in place of ids, times and scores, and results in one order."""
    if isinstance(value, list):
        return list(map(comparable, value))
    if not isinstance(value, dict):
        return value
    if "results" in value:
        return {"results": comparable(sorted(value["results"], key=lambda one: one["memory"]))}
    return {key: type(one) if key in VARYING else one for key, one in value.items()}


def texts(reply):
    return [one["memory"] for one in reply["results"]]


def program(m):
    ana = {"user_id": "ana"}
    yield (added := m.add(CHAT, **ana, run_id="r1", metadata={"topic": "home", "stars": 4}, infer=False))
    for _ in range(2):
        yield m.add("I like green tea", **ana, agent_id="cook")
    yield m.add({"role": "user", "content": "I live in Oslo"}, user_id=7, agent_id="cook", infer=False)
    yield m.add("Salt the water", agent_id="cook", infer=False)
    yield m.add("The offer ends soon", **ana, expiration_date="2020-01-01", infer=False)
    for filters in ana, {"user_id": " 7 "}, {"agent_id": "cook"}, {"run_id": "r1"}, {"user_id": "nobody"}:
        yield m.get_all(filters=filters)
    yield m.get_all(filters=ana, show_expired=True)
    yield m.search("green tea", filters=ana, top_k=1)
    yield m.search("Oslo", filters={"agent_id": "cook"}, top_k=1)
    for more in (
        {"stars": {"gte": 4}, "role": "user"},
        {"OR": [{"actor_id": "Ana"}, {"agent_id": "cook"}]},
        {"NOT": [{"topic": "home"}]},
        {"topic": {"in": ["work"]}},
    ):
        yield m.search("Porto tea", filters={**ana, **more}, threshold=0)
    id = added["results"][0]["id"]
    yield m.update(id, "I live in Lisbon")
    yield m.update(id, metadata={"stars": 5}, expiration_date="2999-01-01")
    yield from (m.get(id), m.history(id), m.get_all(filters=ana), m.search("Lisbon", filters=ana, top_k=1))
    yield from (m.delete(id), m.get(id), m.history(id)[-1]["event"], m.history("unknown"))
    yield from (m.delete_all(agent_id="cook"), m.delete_all(user_id="nobody"), m.get_all(filters=ana))
    yield m.get_all(filters={"agent_id": "cook"})
    for mistake in (
        lambda: m.delete(id),
        lambda: m.update(id, "Gone"),
        lambda: m.update(id),
        lambda: m.get_all(filters={"topic": "home"}),
        lambda: m.search(" ", filters=ana),
        lambda: m.search("tea", filters=ana, top_k=-1),
        lambda: m.search("tea", filters=ana, threshold=2),
        lambda: m.search("tea", filters={**ana, "stars": {"near": 4}}),
        lambda: m.add("Tea", user_id="two words"),
        lambda: m.add("Tea", **ana, expiration_date="soon"),
        lambda: m.delete_all(),
    ):
        with pytest.raises(ValueError):  # noqa: PT011
            mistake()


def test_a_program_gets_the_results_that_mem0_gives(real, memory):
    for step, (theirs, ours) in enumerate(zip(program(real), program(memory), strict=True)):
        assert comparable(ours) == comparable(theirs), step


def test_the_methods_take_mem0s_arguments(real):
    left_out = set()
    for name in "add", "search", "get_all", "get", "update", "delete", "delete_all", "history":
        theirs, ours = (inspect.signature(getattr(kind, name)).parameters for kind in (type(real), Memory))
        left_out |= theirs.keys() - ours.keys() - {"kwargs"}
        shared = [key for key in theirs if key in ours and key not in ("self", "expiration_date")]
        assert [(key, one.kind, one.default) for key, one in ours.items() if key in shared] == [
            (key, theirs[key].kind, theirs[key].default) for key in shared
        ]
        assert inspect.iscoroutinefunction(getattr(AsyncMemory, name))
    assert left_out == {"timestamp", "memory_type", "prompt", "explain", "reference_date"}


def test_facts_follow_an_update_and_go_with_a_delete(memory, any_memory):
    scope = any_memory.scope(f"{any_memory.scope_name}/a/b.c%")
    [added] = memory.add("I live in Porto", user_id="a/b.c%")["results"]
    memory.update(added["id"], data="I live in Lisbon")
    assert [fact.object for fact in scope.profile().facts] == ["Lisbon"]
    assert texts(memory.search("Where do I live? Porto?", user_id="a/b.c%", limit=5)) == ["I live in Lisbon"]
    memory.delete(added["id"])
    assert (scope.episodes(include_superseded=True), scope.profile().facts) == ([], [])
    assert "Lisbon" not in str(memory.history(added["id"]))
    assert "b.c" not in scope.unlearn_history()[0].reason


def test_a_memory_that_is_brought_along_keeps_its_time(memory, any_memory):
    memory.add("I live in Lisbon", user_id="ana")
    memory.add("I live in Porto", user_id="ana", metadata={"created_at": "2020-01-01T10:00:00-08:00"})
    assert memory.get_all(user_id="ana")["results"][1]["created_at"].startswith("2020")
    assert [fact.object for fact in any_memory.scope(f"{any_memory.scope_name}/ana").profile().facts] == [
        "Lisbon"
    ]


def test_an_update_that_was_cut_short_shows_one_version(memory, any_memory, monkeypatch):
    def fail(*_):
        raise StorageError("the disk is full")

    [added] = memory.add("The code is 1111", user_id="ana")["results"]
    with monkeypatch.context() as patch:
        patch.setattr(type(any_memory), "supersede", fail)
        with pytest.raises(StorageError):
            memory.update(added["id"], "The code is 2222")
    assert texts(memory.get_all(user_id="ana")) == ["The code is 2222"]
    memory.update(added["id"], "The code is 3333")
    assert texts(memory.search("code 1111", user_id="ana")) == ["The code is 3333"]


def test_no_id_or_metadata_reaches_another_user(memory):
    memory.add("Tea", user_id="ana", agent_id="cook", metadata={"topic": "drink"})
    with pytest.warns(UserWarning, match="user_id cannot be set"):
        memory.add("Milk", user_id="ben", metadata={"user_id": "ana"})
    memory.delete_all(agent_id="*")
    assert texts(memory.get_all(filters={"user_id": "*"})) == []
    assert texts(memory.get_all(filters={"user_id": "ana", "topic": "*"})) == ["Tea"]
    assert texts(memory.get_all(filters={"user_id": "ben", "topic": "*"})) == []
    with pytest.raises(InvalidInputError, match="unknown argument 'userid'"):
        memory.search("tea", userid="ana")


def test_a_mem0_config_opens_a_folder_and_says_what_it_leaves_unused(tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path))
    monkeypatch.setenv("MNEMOLOG_ENCODER", "lexical")
    with (
        pytest.warns(UserWarning, match="llm, vector_store"),
        Memory.from_config({"llm": {}, "vector_store": {}}) as m,
    ):
        m.add("I like tea", user_id="ana")

    async def read():
        async with AsyncMemory.from_config({"mnemolog": {"path": tmp_path / "mnemolog"}}) as again:
            return await again.search("tea", filters={"user_id": "ana"})

    assert texts(asyncio.run(read())) == ["I like tea"]


def test_a_users_memories_are_what_the_user_told(memory):
    chat = [
        {"role": "user", "content": "just moved to Denver lol"},
        {"role": "assistant", "content": "I love the mountains"},
        {"role": "user", "content": "Ok, thank you!"},
    ]
    memory.add(chat, user_id="ana")
    assert texts(memory.get_all(user_id="ana")) == ["just moved to Denver lol"]
    assert memory.add("thanks", user_id="ana") == {"results": []}
    assert texts(memory.add(chat, agent_id="guide")) == ["just moved to Denver lol", "I love the mountains"]
    assert len(texts(memory.add(chat, user_id="ben", infer=False))) == 3
