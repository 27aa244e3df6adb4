"""The real Agents SDK, with its scripted model. conftest.py turns its tracing off."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("agents.testing", reason="needs the openai-agents extra")

from agents import Agent, Runner, SQLiteSession
from agents.memory import Session
from agents.testing import ScriptedModel, assistant_message, function_call
from agents.tracing import trace
from agents.tracing.traces import NoOpTrace

from mnemolog import InvalidInputError
from mnemolog.adapters import handles
from mnemolog.adapters.openai_agents import MnemologSession, memory_tools
from mnemolog.adapters.transcript import NOT_KEPT


def chat(session, said, *steps, tools=()):
    """What the model was given at each of its steps."""
    model = ScriptedModel(
        [[assistant_message(one, item_id=one) if isinstance(one, str) else one] for one in steps]
    )
    asyncio.run(Runner.run(Agent(name="assistant", model=model, tools=list(tools)), said, session=session))
    return [call.input for call in model.calls]


def test_no_trace_leaves_the_tests():
    assert isinstance(trace("test"), NoOpTrace)


def test_a_session_behaves_as_the_sdks_own(any_memory):
    items = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "input_image", "image_url": "data:image/png;base64,AAAA"}]},
        {"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "xyz"},
        {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": '{"city": "Porto"}'},
        {"type": "function_call_output", "call_id": "c1", "output": ""},
        {"role": "user", "content": " \n"},
        assistant_message("Sunny 😀\x00.").model_dump(),
    ]

    async def use(session):
        seen = [await session.pop_item(), await session.clear_session(), await session.add_items([])]
        await session.add_items(items[:3])
        await session.add_items(items[3:])
        seen += [await session.get_items(limit) for limit in (None, 0, 2, 100)]
        seen += [await session.pop_item(), await session.get_items()]
        await session.clear_session()
        return [*seen, await session.get_items()]

    other = any_memory.observe("Stored by someone else.", session="s1")
    ours = MnemologSession("s1", any_memory, session_settings={"limit": 5})
    assert isinstance(ours, Session)
    assert asyncio.run(use(ours)) == asyncio.run(use(SQLiteSession("s1", session_settings={"limit": 5})))
    assert [one.id for one in any_memory.episodes()] == [other]


def test_an_agent_has_its_history_and_recalls_other_sessions(any_memory):
    chat(MnemologSession("monday", any_memory, user="Ana"), "I live in Porto.", "Noted.")
    [given] = chat(MnemologSession("monday", any_memory, user="Ana"), "Thanks.", "Welcome.")
    assert [item["role"] for item in given] == ["user", "assistant", "user"]
    assert "Porto" in any_memory.profile("Ana").text

    friday, search = (
        MnemologSession("friday", any_memory),
        function_call("search_memory", {"query": "live"}, call_id="c"),
    )
    first, second = chat(friday, "Where is my home?", search, "By the sea.", tools=memory_tools(any_memory))
    assert len(first) == 1
    assert "I live in Porto." in second[-1]["output"]

    assert asyncio.run(friday.get_items())[2]["output"] == NOT_KEPT
    asyncio.run(MnemologSession("monday", any_memory).clear_session())
    assert "Porto" not in str(any_memory.episodes()) + any_memory.profile("Ana").text


def test_an_agent_remembers_and_forgets_in_its_own_scope_alone(any_memory):
    assert [tool.name for tool in memory_tools(any_memory)] == ["search_memory", "remember"]
    tools = memory_tools(any_memory, can_forget=True)
    chat(
        None,
        "Note it.",
        function_call("remember", {"text": "Ana likes tea."}, call_id="c"),
        "Done.",
        tools=tools,
    )
    [own] = any_memory.episodes()
    neighbour = any_memory.scope(f"{any_memory.scope_name}/other")
    theirs = neighbour.observe("Ben likes milk.")
    calls = [
        function_call("forget", {"kind": "episode", "id": id}, call_id=f"c{id}") for id in (theirs, own.id)
    ]
    _, refused, done = chat(None, "Forget it.", *calls, "Done.", tools=tools)
    assert [refused[-1]["output"], done[-1]["output"]] == [
        f"There is no episode {theirs}.",
        f"Forgot episode {own.id}.",
    ]
    assert (any_memory.episodes(), len(neighbour.episodes())) == ([], 1)


@pytest.mark.parametrize("erased", [1, 2])
def test_the_model_gets_no_half_of_an_erased_tool_call(remote, erased):
    session, call = MnemologSession("s", remote), function_call("remember", {"text": "Tea."}, call_id="c")
    chat(session, "Note it.", call, "Done.", tools=memory_tools(remote))
    handles.unlearn(remote, "episode", remote.episodes(session="s")[erased].id, "asked")
    [given] = chat(session, "Thanks.", "Welcome.")
    assert [item.get("role") for item in given] == ["user", "assistant", "user"]


def test_a_wrong_handle_or_session_is_refused(remote):
    with pytest.raises(InvalidInputError, match="Memory or a RemoteMemory"):
        memory_tools("./memory")
    with pytest.raises(InvalidInputError, match="session_id"):
        MnemologSession(None, remote)


def test_the_repositorys_own_agents_folder_is_named_as_the_trouble():
    command = [sys.executable, "-c", "import mnemolog.adapters.openai_agents"]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert "finds Mnemolog's source folder" in done.stderr
