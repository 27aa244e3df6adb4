"""MemoryLayer's client."""

import asyncio
import contextlib
import functools
import threading

import pytest

import mnemolog
from mnemolog import ClosedError, InvalidInputError, NotFoundError
from mnemolog.compat import _shared
from mnemolog.compat.memorylayer import MemoryLayerClient, MemorySubtype, MemoryType, RelationshipType


def run(test):
    @functools.wraps(test)
    def sync(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return sync


@pytest.fixture
def client(db):
    return MemoryLayerClient(db)


async def found(client, query="boiler", **filters):
    return [memory.content for memory in (await client.recall(query, **filters)).memories]


@run
async def test_every_type_and_subtype_is_stored_and_filtered_on(client):
    assert [one.value for one in MemoryType] == ["episodic", "semantic", "procedural", "working"]
    assert " ".join(MemorySubtype) == (
        "solution problem code_pattern fix error workflow preference decision profile entity event directive"
    )
    for number, subtype in enumerate(MemorySubtype):
        kind = list(MemoryType)[number % 4]
        made = await client.remember(
            content=f"boiler {subtype}",
            type=kind,
            subtype=subtype,
            importance=number / 11,
            tags=["b", str(kind)],
        )
        assert (made.type, made.subtype, made.importance, made.metadata) == (kind, subtype, number / 11, {})
        assert await client.get_memory(made.id) == made
    assert await found(client, subtypes=[MemorySubtype.FIX], limit=1) == ["boiler fix"]
    assert sorted(await found(client, types=["semantic"])) == [
        "boiler entity",
        "boiler problem",
        "boiler workflow",
    ]
    assert len(await found(client, types=[MemoryType.EPISODIC, "WORKING"])) == 6
    assert await found(client, types=["episodic"], subtypes=["fix", "error"]) == ["boiler error"]
    assert await found(client, tags=["b", "procedural"], min_importance=0.9) == ["boiler event"]
    assert (
        (await client.recall("boiler", limit=7)).total_count,
        await found(client, "figs", min_relevance=0.5),
    ) == (7, [])


@run
async def test_decay_updates_and_supersession(client):
    old = await client.remember(
        "boiler is set to 60", "semantic", importance=0.8, tags=["a"], metadata={"x": 1}
    )
    assert (await client.decay(old.id)).importance == pytest.approx(0.72)
    assert (await client.decay(old.id, decay_rate=0.5)).importance == pytest.approx(0.36)
    changed = await client.update_memory(old.id, importance=1, tags=["b"], metadata={"y": 2})
    assert (changed.importance, changed.tags, changed.metadata) == (1, ["b"], {"x": 1, "y": 2})
    await client.supersede(old.id, (await client.remember("boiler is set to 55", "semantic")).id)
    assert await found(client) == ["boiler is set to 55"]


@run
async def test_only_episodic_memories_fade(db, clock):
    client = MemoryLayerClient(db, episodic_half_life_days=10)
    for kind in ("episodic", "semantic", "procedural"):
        await client.remember(f"boiler {kind}", kind)
    before = {memory.type: memory.relevance_score for memory in await client.recall("boiler")}
    clock.advance(days=10)
    after = {
        memory.type: memory.relevance_score / before[memory.type] for memory in await client.recall("boiler")
    }
    assert (after, list(after)[-1]) == (
        {"episodic": pytest.approx(0.75), "semantic": 1, "procedural": 1},
        "episodic",
    )


@run
async def test_links_are_followed_and_forgetting_is_an_unlearn(client):
    problem, fix, _ = [await client.remember(f"boiler {word}") for word in ("knocks", "descaled", "painted")]
    link = await client.associate(fix.id, problem.id, RelationshipType.SOLVES, strength=0.9)
    assert (link.source_id, link.target_id, link.relationship, link.strength) == (
        fix.id,
        problem.id,
        "solves",
        0.9,
    )
    assert [await client.get_associations(problem.id, kind) for kind in (None, "causes")] == [[link], []]
    assert await found(client, relationship="SOLVES", target_id=problem.id) == [fix.content]
    assert await found(client, target_id=fix.id) == []
    assert [await client.forget(fix.id), await client.forget(fix.id)] == [True, False]
    assert await client.get_associations(problem.id) == []
    assert await client.forget(problem.id, hard=True)
    assert [report.status for report in client.memory.unlearn_history()] == ["hidden", "purged"]
    with pytest.raises(NotFoundError):
        await client.get_memory(fix.id)


@run
async def test_working_memory_expires_or_is_committed(client, clock):
    await client.set_context("s1", "task", {"step": "bleed the boiler"})
    await client.set_context("s1", "brief", 1, ttl_seconds=10)
    await client.remember("boiler scratch", "working", session_id="s1", ttl_seconds=10)
    await client.remember("boiler lead", "working", session_id="s1")
    await client.remember("boiler elsewhere", "working", session_id="s2")
    assert (await client.get_context("s1", "brief"), len(await found(client, session_id="s1"))) == (1, 2)
    clock.advance(seconds=10)
    assert await client.get_context("s1") == {"task": {"step": "bleed the boiler"}}
    committed = await client.commit_session("s1", MemoryType.SEMANTIC)
    assert [memory.content for memory in committed] == ["boiler lead", 'task: {"step": "bleed the boiler"}']
    assert (await client.commit_session("s1"), await client.get_context("s1", "task")) == ([], None)
    clock.advance(hours=2)
    assert [memory.type for memory in await client.recall("boiler")] == [MemoryType.SEMANTIC] * 2
    assert [report.episodes_removed for report in client.memory.unlearn_history()] == [1, 1]


@run
async def test_ending_a_session_unlearns_what_was_not_committed(client):
    await client.set_context("s", "kept", "boiler kept")
    (kept,) = await client.commit_session("s")
    await client.set_context("s", "lost", "boiler lost")
    await client.remember("boiler scratch", "working", session_id="s")
    await client.end_session("s")
    assert (await found(client), await client.get_context("s"), kept.type) == ([kept.content], {}, "episodic")
    await client.end_session("s")
    assert [report.episodes_removed for report in client.memory.unlearn_history()] == [1]
    assert (
        client.memory.sql("select count(*) as n from events where payload like '%lost%'")["n"][0].as_py() == 0
    )


@run
async def test_it_shares_a_store_with_native_use(tmp_path):
    async with MemoryLayerClient(tmp_path, "plant", encoder="lexical") as client:
        made = await client.remember("boiler relit", "procedural", "fix", tags=["gas"])
        client.memory.observe("boiler native")
        assert await found(client, types=["episodic"]) == ["boiler native"]
        assert await found(MemoryLayerClient(client.memory, "office")) == []
        digest = client.memory.state_digest()
    with pytest.raises(ClosedError):
        await found(client)
    with mnemolog.Memory.open(tmp_path, scope="plant") as db:
        assert db.replay().state_digest == digest
        assert [f"mem_{match.episode_id}" for match in db.recall("boiler", tags=["gas"]).matches] == [made.id]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda client: client.remember("x", "dream"), "type must be one of"),
        (lambda client: client.remember("x", subtype="rumour"), "subtype must be one of"),
        (lambda client: client.remember("x", importance=1.1), "importance"),
        (lambda client: client.remember("x", ttl_seconds=5), "only a working memory"),
        (lambda client: client.remember("x", metadata={"_memory_type": "a"}), "reserved"),
        (lambda client: client.recall("x", types="semantic"), "types must be a list"),
        (lambda client: client.decay("123"), "looks like mem_123"),
        (lambda client: client.decay("mem_1", 2), "decay_rate"),
        (lambda client: client.commit_session("s", "working"), "long-term"),
        (lambda client: MemoryLayerClient(api_key="k"), "there is no server"),
        (lambda client: MemoryLayerClient(client.memory, encoder="lexical"), "open already"),
    ],
)
@run
async def test_bad_input_is_refused(open_local, call, cause):
    with pytest.raises(InvalidInputError, match=cause):
        await call(MemoryLayerClient(open_local()))


@run
async def test_faded_memories_do_not_crowd_out_a_lasting_one(client, clock):
    client.memory.observe_many(["boiler pressure low"] * 8)
    await client.remember("boiler pressure low upstairs", "semantic")
    assert await found(client, "boiler pressure low", limit=1) == ["boiler pressure low"]
    clock.advance(days=300)
    assert await found(client, "boiler pressure low", limit=1) == ["boiler pressure low upstairs"]


@run
async def test_calls_at_one_time_unlearn_an_expired_memory_once(client, clock, monkeypatch):
    def meeting(*arguments):  # if two calls can be about to delete, they are
        with contextlib.suppress(threading.BrokenBarrierError):
            both.wait(0.3)
        delete(*arguments)

    both, delete = threading.Barrier(2), _shared.delete_events
    await client.remember("boiler scratch", "working", ttl_seconds=1)
    clock.advance(seconds=2)
    monkeypatch.setattr(_shared, "delete_events", meeting)
    assert await asyncio.gather(found(client), found(client)) == [[], []]
    assert len(client.memory.unlearn_history()) == 1


@run
async def test_a_session_is_committed_under_a_schema_and_a_hard_forget_takes_its_context(client):
    client.memory.register_schema(mnemolog.MetadataSchema({"site": mnemolog.FieldSchema("str", True)}))
    await client.set_context("s", "part", "boiler flue")
    (kept,) = await client.commit_session("s", "semantic")
    assert (kept.type, await client.forget(kept.id, hard=True)) == ("semantic", True)
    assert not client.memory.sql("select id from events where payload like '%flue%'").num_rows
