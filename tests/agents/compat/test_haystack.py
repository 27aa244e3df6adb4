"""The Haystack components, alone and in real pipelines."""

import concurrent.futures
import os
import subprocess
import sys

import pytest
from toy_encoders import Fault, toy_encoder

from mnemolog import ClosedError, InvalidInputError, Memory, UnlearnTarget

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
haystack = pytest.importorskip("haystack", reason="the haystack extra is not installed")

from haystack.components.builders import ChatPromptBuilder  # noqa: E402
from haystack.dataclasses import ChatMessage  # noqa: E402

from mnemolog.compat import haystack as compat  # noqa: E402
from mnemolog.compat.haystack import CogneeMemoryStore, CogneeRetriever, CogneeWriter  # noqa: E402

RADIO, BIKE = "The radio needs a new valve", "The bike needs a new chain"


@pytest.fixture
def make(tmp_path):
    made = []

    def make_(**options):
        made.append(CogneeMemoryStore(**{"path": tmp_path / "store", "encoder": "lexical", **options}))
        return made[-1]

    yield make_
    for store in made:
        store.close()


def said(*texts):
    return [ChatMessage.from_user(text) for text in texts]


def texts(store, query="what needs a new valve?", **options):
    return [message.text for message in store.search_memories(query=query, **options)]


def test_the_defaults_and_both_sets_of_names():
    assert CogneeMemoryStore().to_dict()["init_parameters"] == {
        "search_type": "GRAPH_COMPLETION",
        "top_k": 5,
        "dataset_name": "haystack_memory",
        "session_id": None,
        "self_improvement": True,
        "timeout": 300,
        "path": "./memory",
    }
    ours = compat.MnemologMemoryStore, compat.MnemologRetriever, compat.MnemologWriter
    assert ours == (CogneeMemoryStore, CogneeRetriever, CogneeWriter)


def test_messages_are_stored_once_searched_and_recalled_natively(make, tmp_path):
    store = make(top_k=1)
    store.add_memories(messages=[*said(RADIO, " ", RADIO), ChatMessage.from_assistant(BIKE, name="Bot")])
    (hit,) = store.search_memories(query="valve")
    assert (hit.role.value, hit.text, texts(store, top_k=5)) == ("system", RADIO, [RADIO, BIKE])
    assert [store.search_memories(query=query) for query in (None, "", " ")] == [[], [], []]
    digest = store.memory().state_digest()
    store.close()
    with pytest.raises(ClosedError):
        texts(store)
    with Memory.open(tmp_path / "store", scope="haystack_memory") as db:
        assert (db.replay().state_digest, db.stats().episodes) == (digest, 3)
        match = db.recall("chain").matches[0]
        assert (match.text, match.speaker, match.provenance.metadata) == (BIKE, "Bot", {"role": "assistant"})
        assert db.get_episode(hit.meta["id"]).text == RADIO


def test_users_and_data_sets_are_apart(make):
    first, second = make(dataset_name="a"), make(dataset_name="a/b")
    first.add_memories(messages=said(RADIO), user_id="b")
    second.add_memories(messages=said(BIKE))
    assert (texts(first, user_id="b"), texts(second)) == ([RADIO], [BIKE])
    assert texts(first) == texts(first, user_id="c") == texts(second, user_id="b") == []
    first.delete_all_memories()
    assert texts(first, user_id="b") == [RADIO]
    first.delete_all_memories(user_id="b")
    assert (texts(first, user_id="b"), texts(second)) == ([], [BIKE])
    assert [report.episodes_removed for report in first.memory("b").unlearn_history()] == [1]


def test_a_session_is_promoted_once_and_survives_a_delete(make):
    session, permanent = make(session_id="s1", self_improvement=False), make()
    session.add_memories(messages=said(RADIO), user_id="u")
    session.add_memories(messages=said(BIKE), user_id="u", session_id="s2")
    assert (texts(session, user_id="u"), texts(session), texts(permanent, user_id="u")) == ([RADIO], [], [])
    for _ in range(2):
        session.improve(user_id="u")
    assert (texts(session, user_id="u"), permanent.memory("u").count_episodes()) == ([RADIO], 1)
    permanent.improve(session_id="s2", user_id="u")
    assert texts(permanent, user_id="u") == [RADIO, BIKE]
    session.delete_all_memories(user_id="u")
    assert (texts(session, user_id="u"), texts(permanent, user_id="u")) == ([RADIO], [])
    session.improve(user_id="u")
    assert texts(permanent, user_id="u") == [RADIO]
    session.session_memory("u").unlearn(UnlearnTarget.session("s1"), "asked")
    assert texts(permanent, user_id="u") == []


def test_self_improvement_promotes_and_consolidates(make):
    eager = make(session_id="s1")
    eager.add_memories(messages=said(RADIO))
    eager.improve()
    assert (texts(make()), eager.memory().count_episodes()) == ([RADIO], 1)
    for improving in (True, False):
        store = make(
            dataset_name=str(improving), self_improvement=improving, search_type="TRIPLET_COMPLETION"
        )
        store.add_memories(messages=said(*["Ines likes figs."] * 3))
        assert bool(store.memory().self_vector_history()) == improving
        store.improve()
        assert (texts(store, "What does Ines like?"), len(store.memory().self_vector_history()) > 0) == (
            ["Ines likes figs"],
            True,
        )


def test_each_search_type_has_its_hits_and_others_are_refused(make):
    make().add_memories(messages=said("Otto rows daily"))
    make().memory().learn("Otto", "owns", "a raft", valid_from="2020-01-01")
    make().memory().learn("Otto", "owns", "a skiff")
    found = {kind: sorted(texts(make(search_type=kind), "Otto")) for kind in compat.CogneeSearchType.__args__}
    assert found == {
        "GRAPH_COMPLETION": ["Otto owns a skiff", "Otto rows daily"],
        "TRIPLET_COMPLETION": ["Otto owns a skiff"],
        "RAG_COMPLETION": ["Otto rows daily"],
        "CHUNKS": ["Otto rows daily"],
    }
    with pytest.raises(InvalidInputError, match="'CYPHER' is not supported"):
        make(search_type="CYPHER")


def test_a_call_that_stalls_times_out(make, tmp_path):
    with Fault(tmp_path, "valve", "stall") as fault:
        store = make(encoder=toy_encoder(fault=fault), timeout=0.05)
        with pytest.raises(concurrent.futures.TimeoutError, match=r"0\.05 s"):
            store.add_memories(messages=said(RADIO))
        fault.wait_until_met()
    store.timeout = 300
    assert texts(store) == [RADIO]
    with pytest.raises(InvalidInputError, match="encoder is an object"):
        store.to_dict()


@pytest.mark.parametrize(
    "call",
    [
        lambda make: make(top_k=0),
        lambda make: make(timeout=0),
        lambda make: make(dataset_name=""),
        lambda make: make(colour="red"),
        lambda make: make().add_memories(messages=["text"]),
        lambda make: make().search_memories(query="a", user_id=7),
        lambda make: CogneeRetriever(memory_store="store"),
        lambda make: CogneeWriter(memory_store=make(), session_id=""),
    ],
)
def test_bad_input_is_refused(make, call):
    with pytest.raises(InvalidInputError):
        call(make)


def test_the_components_override_the_store(make):
    store, messages = make(top_k=3, self_improvement=False), said(RADIO, BIKE, "A new valve came")
    assert CogneeWriter(memory_store=store).run(messages, user_id="u")["messages_written"] is messages
    CogneeWriter(memory_store=store, session_id="s").run(said("cached"))
    assert (texts(store), texts(make(session_id="s"))) == ([], ["cached"])
    sizes = [
        len(CogneeRetriever(memory_store=store, top_k=own).run("new", top_k=asked, user_id="u")["messages"])
        for own, asked in ((None, None), (2, None), (2, 1))
    ]
    assert sizes == [3, 2, 1]


def test_a_pipeline_runs_before_and_after_its_yaml_round_trip(make):
    store = make(dataset_name="notes", top_k=4, timeout=60, search_type="CHUNKS", partitions=2)
    pipeline = haystack.Pipeline()
    pipeline.add_component("retriever", CogneeRetriever(memory_store=store, top_k=1))
    template = [ChatMessage.from_user("Known: {% for m in memories %}{{ m.text }}{% endfor %}")]
    pipeline.add_component("prompt", ChatPromptBuilder(template, required_variables=["memories"]))
    pipeline.add_component("writer", CogneeWriter(memory_store=store, session_id="log"))
    pipeline.connect("retriever.messages", "prompt.memories")
    pipeline.connect("prompt.prompt", "writer.messages")
    store.add_memories(messages=said(RADIO, BIKE))
    loaded = haystack.Pipeline.loads(pipeline.dumps())
    try:
        assert loaded.to_dict()["components"] == pipeline.to_dict()["components"]
        for one, query, known in ((pipeline, "valve", RADIO), (loaded, "chain", BIKE)):
            (written,) = one.run({"retriever": {"query": query}})["writer"]["messages_written"]
            assert written.text == f"Known: {known}"
        assert store.session_memory().count_episodes(session="log") == 2
    finally:
        for name in ("retriever", "writer"):
            loaded.get_component(name).memory_store.close()


def test_without_haystack_the_import_names_the_extra():
    code = "import sys; sys.modules['haystack'] = None; import mnemolog.compat.haystack"
    failed = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert "MissingExtraError" in failed.stderr
    assert "[haystack]" in failed.stderr


def test_repeats_do_not_crowd_out_the_other_hits(make):
    store = make(top_k=2, self_improvement=False)
    store.add_memories(messages=said(*[RADIO] * 20, BIKE))
    assert texts(store) == [RADIO, BIKE]


def test_self_improvement_consolidates_on_the_session_tier_too(make):
    make(session_id="s").add_memories(messages=said(*["Ines likes figs."] * 3))
    assert texts(make(search_type="TRIPLET_COMPLETION"), "What does Ines like?") == ["Ines likes figs"]
