"""`AsyncMemory` is `Memory`, awaited."""

import asyncio
import inspect

import pytest
from answers import ids, objects
from toy_encoders import Fault, toy_encoder

from mnemolog import AsyncMemory, ClosedError, InvalidInputError, Memory, NotFoundError, UnlearnTarget
from mnemolog.api.population import Population
from mnemolog.api.privacy import Privacy
from mnemolog.api.timeline import History
from mnemolog.async_memory import AsyncHistory, AsyncPopulation, AsyncPrivacy


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def test_both_classes_have_the_same_methods():
    assert public(AsyncMemory) == public(Memory)
    families = {"admin", "extension", "privacy", "history", "population"}
    for name in public(Memory) - {"open", "create", "scope", "scope_name", *families}:
        assert inspect.iscoroutinefunction(getattr(AsyncMemory, name)), name
        assert inspect.signature(getattr(AsyncMemory, name)) == inspect.signature(getattr(Memory, name))


def test_population_has_the_same_methods():
    assert public(AsyncPopulation) == public(Population)


def test_privacy_has_the_same_methods():
    assert public(AsyncPrivacy) == public(Privacy)


def test_history_has_the_same_methods():
    assert public(AsyncHistory) == public(History)


def test_every_method_works_when_awaited(runtime, tmp_path, clock):
    async def story():
        options = {"runtime": runtime, "partition_actors": 1, "encoder": "lexical", "clock": clock}
        async with AsyncMemory.create(tmp_path, scope="ines", **options) as db:
            old = await db.observe("door code 1111", source="note")
            (new,) = await db.observe_many(["door code 2222"])
            await db.supersede(old, new)
            await db.learn("door", "code", 2222, source_episodes=[new])
            assert (await db.get_episode(old)).superseded_by == new
            assert len(await db.between(clock.now, clock.now)) == 2
            assert objects(await db.query_knowledge("door")) == [2222]
            assert ids(await db.recall("door", k=5)) == [new]
            report = await db.unlearn(UnlearnTarget.source("note"), reason="asked")
            assert await db.unlearn_history() == [await db.unlearn_report(report.audit_id)] == [report]
            assert (await db.restore_within_window(report.audit_id)).episodes_restored == 1
            await db.purge((await db.unlearn(UnlearnTarget.episode(old), "asked")).audit_id)
            assert await db.migrate_encoders(toy_encoder()) == await db.flush() == []
            assert (await db.replay()).state_digest == await db.state_digest()
            assert (await db.verify()).ok
            assert (await db.sql("select * from episodes")).num_rows == (await db.stats()).episodes == 1
            await db.scope("a").observe("one")
            await (await db.scope("b")).observe("two")
            assert (await db.scopes(), db.scope_name) == (["a", "b", "ines"], "ines")
        with pytest.raises(ClosedError):
            await db.stats()

    asyncio.run(story())


def test_open_is_an_ordinary_coroutine(tmp_path):
    async def story():
        with pytest.raises(NotFoundError):
            await AsyncMemory.open(tmp_path, create=False)
        db = await asyncio.create_task(AsyncMemory.open(tmp_path, encoder="lexical"))
        async with await AsyncMemory.open(tmp_path) as second:
            stored = await db.observe("shared")
            assert (await second.get_episode(stored)).text == "shared"
        await db.close()

    asyncio.run(story())


def test_gathered_calls_succeed_and_fail_one_by_one(db):
    async def story():
        memory = AsyncMemory(db)
        return await asyncio.gather(*map(memory.observe, ["", *map(str, range(30))]), return_exceptions=True)

    error, *stored = asyncio.run(story())
    assert isinstance(error, InvalidInputError)
    assert [db.get_episode(episode).text for episode in stored] == list(map(str, range(30)))


def test_the_event_loop_runs_while_a_call_waits(tmp_path):
    async def story(fault):
        async with AsyncMemory.open(tmp_path / "store", encoder=toy_encoder(fault=fault)) as db:
            with fault:
                await db.observe("slow")
                flushing = asyncio.create_task(db.flush())
                await asyncio.to_thread(fault.wait_until_met)
                assert (await db.stats()).pending == 1
                assert not flushing.done()
            assert await flushing == []

    asyncio.run(story(Fault(tmp_path, "slow", "stall")))
