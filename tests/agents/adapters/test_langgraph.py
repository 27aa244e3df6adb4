import asyncio
import importlib
import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemolog import InvalidInputError, MissingExtraError, UnlearnTarget

pytest.importorskip("langgraph", reason="needs the langgraph extra")

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from mnemolog.adapters.langgraph import MnemologStore

ANA = ("users", "ana")
ALL = 10_000


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


@pytest.fixture
def store(db):
    return MnemologStore(db)


def keys(found):
    return [item.key for item in found]


def contents(found):
    return [item and (item.namespace, item.key, item.value) for item in found]


class Chat(TypedDict):
    user: str
    message: str
    reply: str


def assistant(store):
    def answer(state: Chat, runtime: Runtime):
        namespace = ("users", state["user"])
        if state["message"].endswith("?"):
            found = runtime.store.search(namespace, query=state["message"], limit=1)
            return {"reply": found[0].value["note"] if found else "no idea"}
        runtime.store.put(namespace, state["message"][:12], {"note": state["message"]})
        return {"reply": "noted"}

    return StateGraph(Chat).add_node(answer).add_edge(START, "answer").compile(store=store)


def test_a_graph_remembers_across_runs_and_after_reopening(open_local):
    with open_local() as db:
        graph = assistant(MnemologStore(db))
        for message in ("The spare key is under the blue pot.", "My dentist is called Ruiz."):
            assert graph.invoke({"user": "ana", "message": message})["reply"] == "noted"
    graph = assistant(MnemologStore(open_local()))
    question = "Who is my dentist?"
    assert graph.invoke({"user": "ana", "message": question})["reply"] == "My dentist is called Ruiz."
    assert asyncio.run(graph.ainvoke({"user": "tom", "message": question}))["reply"] == "no idea"


def test_the_async_methods_work(store):
    async def run():
        await store.aput(ANA, "k", {"n": 1})
        seen = await store.aget(ANA, "k"), await store.asearch(ANA), await store.alist_namespaces()
        await store.adelete(ANA, "k")
        return *seen, await store.aget(ANA, "k")

    item, found, namespaces, gone = asyncio.run(run())
    assert (item.value, keys(found), namespaces, gone) == ({"n": 1}, ["k"], [ANA], None)


# The labels are prefixes of one another, and the keys look like parts of an address.
LABELS = st.sampled_from(["a", "a b", "ab", "é/"])
NAMESPACES = st.lists(LABELS, min_size=1, max_size=3).map(tuple)
ADDRESSES = st.tuples(NAMESPACES, st.sampled_from(["k", "", ".", "a..k", " "]))
NUMBERS = st.sampled_from([0, 1, 1.0, 2.5, True, "2"])
SCALARS = NUMBERS | st.sampled_from([None, "x", "", "\0"])
FIELDS = st.sampled_from(["p", "q"])
PARTS = st.recursive(
    SCALARS, lambda part: st.lists(part, max_size=2) | st.dictionaries(FIELDS, part), max_leaves=3
)
VALUES = st.builds(lambda n, rest: {"n": n, **rest}, NUMBERS, st.dictionaries(FIELDS, PARTS))
ORDERINGS = st.dictionaries(st.sampled_from(["$gt", "$gte", "$lt", "$lte"]), NUMBERS, min_size=1, max_size=2)
EQUALITIES = st.dictionaries(st.sampled_from(["$eq", "$ne"]), PARTS, min_size=1)
FILTERS = (
    st.none()
    | st.fixed_dictionaries({"n": ORDERINGS | NUMBERS})
    | st.dictionaries(FIELDS, PARTS | EQUALITIES, max_size=1)
)
PAGES = st.sampled_from([(ALL, 0), (2, 0), (2, 1), (1, 3), (0, 0)])
SEARCHES = st.builds(
    lambda p, f, page: SearchOp(tuple(p), f, *page), st.lists(LABELS, max_size=1), FILTERS, PAGES
)
PATHS = st.lists(LABELS | st.just("*"), min_size=1, max_size=2).map(tuple)
CONDITIONS = st.lists(st.builds(MatchCondition, st.sampled_from(["prefix", "suffix"]), PATHS), max_size=2)
LISTINGS = st.builds(
    lambda c, d, page: ListNamespacesOp(tuple(c), d, *page), CONDITIONS, st.sampled_from([None, 1, 2]), PAGES
)


def test_results_are_those_of_the_in_memory_store(open_local):
    root, numbers = open_local(), itertools.count()

    @settings(max_examples=int(os.environ.get("MNEMOLOG_LANGGRAPH_EXAMPLES", "12")))
    @given(st.data())
    def check(data):
        ours, theirs, created = MnemologStore(root.scope(str(next(numbers)))), InMemoryStore(), {}
        addresses = data.draw(st.lists(ADDRESSES, min_size=4, max_size=8, unique=True))
        gets = [GetOp(*address) for address in addresses]
        write = st.builds(
            lambda at, v: PutOp(*at, v), st.sampled_from(addresses), st.one_of(VALUES, VALUES, st.none())
        )
        for writes in data.draw(st.lists(st.lists(write, min_size=2, max_size=6), min_size=3, max_size=4)):
            assert contents(ours.batch(writes + gets)) == contents(theirs.batch(writes + gets))
            assert contents(ours.batch(gets)) == contents(theirs.batch(gets))
            created = dict.fromkeys(a for a in [*created, *(op[:2] for op in writes)] if theirs.get(*a))
            # Theirs lists and orders namespaces that are empty, or were only read. A copy has none of those.
            copy = InMemoryStore()
            copy.batch([PutOp(*address, theirs.get(*address).value) for address in created])
            for op in data.draw(st.lists(SEARCHES, min_size=4, max_size=4)):
                assert contents(*ours.batch([op])) == contents(*copy.batch([op]))
                whole = [op._replace(limit=ALL, offset=0)]
                by_namespace = [sorted(contents(*s.batch(whole)), key=lambda c: c[0]) for s in (ours, theirs)]
                assert by_namespace[0] == by_namespace[1]
            listings = data.draw(st.lists(LISTINGS, min_size=3, max_size=3))
            assert ours.batch(listings) == copy.batch(listings)

    check()


def test_a_put_replaces_the_item_for_recall_too(store, db, clock):
    store.put(ANA, "home", {"note": "Ana lives in Oslo."})
    created = store.get(ANA, "home").created_at
    clock.advance(days=1)
    store.put(ANA, "home", {"note": "Ana lives in Lima."})
    item = store.get(ANA, "home")
    assert (item.created_at, item.updated_at) == (created, clock.now)
    assert [match.text for match in db.recall("Oslo").matches] == ["Ana lives in Lima."]
    assert [fact.object for fact in db.query_knowledge("Ana")] == ["Lima"]
    assert contents(store.search(ANA, query="Oslo")) == [(ANA, "home", {"note": "Ana lives in Lima."})]


def test_a_delete_unlearns_every_version_and_a_purge_leaves_no_byte(open_local, tmp_path):
    db, twin = open_local(), open_local("twin")
    store = MnemologStore(db)
    for target in (store, MnemologStore(twin)):
        target.put(ANA, "kept", {"note": "Ana likes green tea."})
    for note in ("Ana lives in Zzfirst.", "Ana lives in Zzsecond."):
        store.put(("zzspace",), "zzkey", {"note": note})

    def on_disk():
        tables = [pq.read_table(f) for f in (tmp_path / "store").rglob("*.parquet")]
        text = str([table.to_pylist() for table in tables]).lower()
        return [word for word in ("zzfirst", "zzsecond", "zzspace", "zzkey") if word in text]

    store.delete(("zzspace",), "zzkey")
    store.delete(("zzspace",), "zzkey")
    [report] = db.unlearn_history()
    assert (report.episodes_removed, store.list_namespaces(), len(on_disk())) == (2, [ANA], 4)
    assert db.state_digest() == twin.state_digest() == db.replay().state_digest
    db.purge(report.audit_id)
    assert on_disk() == []
    store.put(("zzspace",), "zzkey", {"note": "new"})
    assert store.get(("zzspace",), "zzkey").value == {"note": "new"}


def test_unlearning_a_person_takes_their_namespace_and_mentions(store, db):
    store.put(ANA, "theme", {"colour": "green"})
    store.put(("users", "tom"), "friend", {"name": "Ana"}, index=False)
    store.put(("users", "tom"), "fruit", {"name": "banana"})
    report = db.unlearn(UnlearnTarget.concept("Ana"), "request")
    assert keys(store.search(())) == ["fruit"]
    db.restore_within_window(report.audit_id)
    assert keys(store.search(())) == ["theme", "friend", "fruit"]


def test_a_store_sees_only_items_and_only_its_own_scopes(store, db, other):
    db.observe("A note on tea.", metadata={"namespace": "users.ana"})
    MnemologStore(other).put(ANA, "theirs", {"note": "tea"})
    store.put(("users", "ana-b"), "neighbour", {"note": "tea"})
    store.put(ANA, "ours", {"note": "coffee"})
    store.delete(ANA, "theirs")
    assert keys(store.search(ANA, query="tea")) == ["ours"]
    assert keys(MnemologStore(other).search(())) == ["theirs"]


def test_a_query_finds_by_meaning(model_db):
    store = MnemologStore(model_db)
    for key, note in {
        "car": "The van needs new tyres.",
        "food": "She adores ramen.",
        "job": "Payroll is due.",
    }.items():
        store.put(ANA, key, {"note": note})
    model_db.flush()  # a search waits only briefly for an encoder that is still starting
    found = store.search(ANA, query="favourite meal")
    assert found[0].key == "food"
    assert [item.score for item in found] == sorted((item.score for item in found), reverse=True)


def test_a_filter_applies_before_the_page_is_cut_and_pages_do_not_overlap(store):
    store.batch([PutOp(ANA, f"k{n}", {"note": "tea" if n else "coffee", "n": n}) for n in range(150)])
    [item] = store.search(ANA, query="tea", filter={"n": {"$lt": 1}}, limit=1)
    assert item.key == "k0"
    assert item.score is not None
    pages = [
        key for at in range(0, 160, 40) for key in keys(store.search(ANA, query="tea", limit=40, offset=at))
    ]
    assert sorted(pages) == sorted(f"k{n}" for n in range(150))


def test_index_and_fields_choose_what_a_query_searches(db):
    store = MnemologStore(db, fields=["title"])
    store.put(ANA, "unindexed", {"title": "otter"}, index=False)
    store.put(ANA, "default", {"title": "heron", "body": "otter"})
    store.put(ANA, "chosen", {"title": "stoat", "parts": [{"body": "otter"}]}, index=["parts[*].body"])
    found = store.search(ANA, query="otter")
    assert (keys(found), found[-1].score) == (["chosen", "default", "unindexed"], None)
    assert store.search(ANA, query="heron")[0].key == "default"


def test_an_ordering_passes_over_items_without_a_number(store):
    store.batch(
        [PutOp(ANA, str(n), value) for n, value in enumerate([{}, {"n": "many"}, {"n": 15}, {"n": 25}])]
    )
    assert keys(store.search(ANA, filter={"n": {"$gte": 10, "$lte": 20}})) == ["2"]


def test_parallel_puts_of_one_item_leave_one_current_version(store, db):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: store.put(ANA, "k", {"count": n}), range(8)))
    [match] = db.recall("count").matches
    assert match.provenance.metadata["value"] == store.get(ANA, "k").value


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        (PutOp(ANA, "k", {"when": object()}), "not a JSON value"),
        (PutOp(ANA, "k", ["a list"]), "must be a dict"),
        (PutOp(ANA, "k", {}, ttl=5), "ttl"),
        (PutOp(ANA, "k", {}, index="note"), "index must be a list"),
        (PutOp((), "k", {}), "namespace is empty"),
        (PutOp(("a.b",), "k", {}), "dot"),
        (SearchOp(ANA, {"n": {"$near": 1}}), "unknown operator"),
        (SearchOp(ANA, {"p": [{"q": {"$gt": "many"}}]}), "needs a number"),
        (SearchOp(ANA, limit=-1), "limit"),
        ("get", "not one of"),
    ],
)
def test_a_batch_with_a_wrong_operation_stores_nothing(open_local, op, cause):
    store = MnemologStore(open_local())
    with pytest.raises(InvalidInputError, match=cause):
        store.batch([PutOp(ANA, "first", {"n": 1}), op])
    assert store.search(()) == []


def test_without_the_extra_the_import_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "langgraph.store.base", None)
    monkeypatch.delitem(sys.modules, "mnemolog.adapters.langgraph")
    with pytest.raises(MissingExtraError, match=r'pip install ".\[langgraph\]"'):
        importlib.import_module("mnemolog.adapters.langgraph")


@pytest.mark.parametrize("who", ["I live", "The user lives", "User lives"])
def test_each_namespace_is_one_person(store, db, who):
    for user, city in (("u1", "Oslo"), ("u2", "Lima")):
        store.put(("users", user), "home", {"note": f"{who} in {city}", "taste": "I like tea"})
    assert db.contradictions() == []
    assert {fact.object for fact in db.query_knowledge("user of users.u1")} == {"Oslo", "tea"}
