"""A program written for release 0.1.0, with public names only. It is never edited to follow the code."""

import asyncio
import json
import pickle
import subprocess
import sys

import pytest

from mnemolog import AsyncMemory, Config, InvalidInputError, Memory, Query, UnlearnTarget


def test_an_assistant_remembers_forgets_and_is_read_from_a_shell(tmp_path):
    store = tmp_path / "memory"
    with Memory.open(store, Config(encoder="lexical", partitions=2), scope="ana") as db:
        old = db.observe("The ferry leaves at nine.", at="2025-03-01T08:00:00Z", source="timetable")
        new, _ = db.observe_many([{"text": "The ferry now leaves at ten.", "at": "2025-04-01"}, "A note."])
        db.supersede(old, new)
        db.observe("I live in Oslo.", speaker="Ana", metadata={"page": 1}, tags=["profile"])
        secret = db.observe("The safe opens with a brass key.", source="chat")
        assert db.flush() == []

        assert db.get_episode(old).superseded_by == new
        assert [episode.id for episode in db.between("2025-03-01", "2025-04-01")] == [old, new]
        assert db.recall(Query("brass key", k=1)).matches[0].episode_id == secret
        assert [fact.object for fact in db.query_knowledge("Ana")] == ["Oslo"]
        assert db.scope("tom").recall("brass key").matches == []
        assert pickle.loads(pickle.dumps(db.get_episode(new))).text == "The ferry now leaves at ten."
        with pytest.raises(InvalidInputError):
            db.observe("Too sure.", confidence=2)

        report = db.unlearn(UnlearnTarget.source("chat"), reason="request 17")
        db.purge(report.audit_id)
        assert db.get_episode(secret) is None
        assert db.sql("SELECT count(*) AS n FROM episodes").to_pylist() == [{"n": 4}]
        assert db.replay().state_digest == db.state_digest()
        assert db.verify().ok

    async def read():
        async with AsyncMemory.open(store, scope="ana") as db:
            return (await db.recall("Oslo")).matches[0].text

    assert asyncio.run(read()) == "I live in Oslo."
    command = [sys.executable, "-m", "mnemolog", "recall", store, "Oslo", "--scope", "ana", "--json"]
    assert json.loads(subprocess.check_output(command))["matches"][0]["text"] == "I live in Oslo."
