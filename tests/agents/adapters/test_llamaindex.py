"""The real LlamaIndex, with a scripted model."""

import asyncio
import json

import pytest

pytest.importorskip("llama_index.core", reason="needs the llamaindex extra")

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import ChatMessage, ImageBlock, TextBlock, ToolCallBlock
from llama_index.core.chat_engine import ContextChatEngine, SimpleChatEngine
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.workflow import Context

from mnemolog.adapters import handles
from mnemolog.adapters.llamaindex import MnemologMemory, MnemologRetriever, memory_tools
from mnemolog.adapters.transcript import NOT_KEPT


def scripted(*replies):
    """A model, and the messages of each call to it."""
    calls, left = [], list(replies)

    def respond(messages, **_):
        calls.append(list(messages))
        reply = left.pop(0)
        return ChatMessage(
            role="assistant", blocks=[TextBlock(text=reply) if isinstance(reply, str) else reply]
        )

    return MockFunctionCallingLLM(response_generator=respond, is_chat_model=True), calls


def run(agent, said, **options):
    async def awaited():
        return await agent.run(said, **options)

    return asyncio.run(awaited())


def turns(*texts):
    return [ChatMessage(role=["user", "assistant"][n % 2], content=text) for n, text in enumerate(texts)]


def test_an_agent_is_given_what_was_said_in_other_sessions(any_memory):
    llm, calls = scripted("Noted.", "By the sea.")
    agent = FunctionAgent(llm=llm, streaming=False)
    run(agent, "I live in Porto.", memory=MnemologMemory(any_memory, "monday", user="Ana"))
    run(agent, "Where do I live?", memory=MnemologMemory(any_memory, "friday", user="Ana"))
    recalled, question = calls[-1]
    assert (recalled.role, question.content) == ("system", "Where do I live?")
    assert "I live in Porto." in recalled.content
    assert "Where do I live?" not in recalled.content
    assert "Porto" in any_memory.profile("Ana").text


def test_an_agent_uses_the_tools_and_keeps_no_copy_of_what_it_found(any_memory):
    remember = ToolCallBlock(tool_call_id="c1", tool_name="remember", tool_kwargs={"text": "Ana likes tea."})
    search = ToolCallBlock(tool_call_id="c2", tool_name="search_memory", tool_kwargs={"query": "tea"})
    llm, calls = scripted(remember, search, "Done.")
    memory = MnemologMemory(any_memory)
    run(FunctionAgent(llm=llm, tools=memory_tools(any_memory), streaming=False), "Note it.", memory=memory)
    assert "Ana likes tea." in calls[-1][-1].content
    history = memory.get_all()
    assert [one.role for one in history] == ["user", "assistant", "tool", "assistant", "tool", "assistant"]
    assert (history[3].blocks, history[4].content) == ([search], NOT_KEPT)

    episodes = any_memory.episodes(session=memory.session_id)
    for erased in 1, 4:  # the first call, and the second's result
        handles.unlearn(any_memory, "episode", episodes[erased].id, "asked")
    assert [one.content for one in memory.get() if one.role != "system"] == ["Note it.", "Done."]


@pytest.mark.filterwarnings("ignore:Skipping serialization")
def test_a_workflows_context_can_be_used_again_and_saved(remote):
    llm, calls = scripted("A.", "B.", "C.")
    agent, memory = FunctionAgent(llm=llm), MnemologMemory(remote)

    async def talk():
        context = Context(agent)
        await agent.run("One.", ctx=context, memory=memory)
        await agent.run("Two.", ctx=context, memory=memory)
        await agent.run("Three.", ctx=Context.from_dict(agent, context.to_dict()), memory=memory)

    asyncio.run(talk())
    assert [one.content for one in calls[-1]] == ["One.", "A.", "Two.", "B.", "Three."]


def test_a_stated_fact_is_recalled_beside_the_episodes(any_memory):
    any_memory.learn("Ana", "works_at", "Equinor")
    any_memory.observe("Ana cycles to work.", triples=[])
    memory = MnemologMemory(any_memory)
    memory.put(ChatMessage(content="Where does Ana work?"))
    opening, _, *lines, closing = memory.get()[0].content.split("\n")
    assert (opening, closing) == ("<memories>", "</memories>")
    assert [list(json.loads(line).values())[-1] for line in lines] == [
        "Ana works at Equinor",
        "Ana cycles to work.",
    ]


def test_each_tool_has_a_schema_for_the_model(remote):
    described = [tool.metadata.to_openai_tool()["function"] for tool in memory_tools(remote, can_forget=True)]
    arguments = {one["name"]: one["parameters"]["required"] for one in described}
    assert arguments == {"search_memory": ["query"], "remember": ["text"], "forget": ["kind", "id"]}


def test_what_has_left_the_window_is_recalled(any_memory):
    llm, calls = scripted("Noted.", "Good.", "7421.")
    engine = SimpleChatEngine.from_defaults(llm=llm, memory=MnemologMemory(any_memory, max_messages=4))
    for said in "The gate code is 7421.", "It is sunny.", "What is the gate code?":
        engine.chat(said)
    recalled, *window = calls[-1]
    assert [one.content for one in window] == ["It is sunny.", "Good.", "What is the gate code?"]
    assert "The gate code is 7421." in recalled.content


def test_setting_the_history_stores_no_message_twice_and_forgets_none(any_memory):
    memory, chat = MnemologMemory(any_memory, "s"), turns("One.", "Two.", "Three.", "Four.")
    chat[2].blocks.append(ImageBlock(image=b"\x89PNG\r\n\x1a\n", image_mimetype="image/png"))
    for history in chat[:2], chat, chat[2:], [chat[2], *turns("Five.")]:
        memory.set(history)
        assert MnemologMemory(any_memory, "s").get_all() == history
    memory.reset()
    assert memory.get() == []
    assert [one.text for one in any_memory.episodes()] == ["One.", "Two.", "Three.", "Four.", "Five."]


def test_a_chat_engine_answers_from_the_retriever(any_memory):
    id = any_memory.observe("The boiler was serviced.", at="2025-03-01", tags=["house"])
    any_memory.observe("The boiler at work is loud.")
    retriever = MnemologRetriever(any_memory, tags=["house"])
    [found] = asyncio.run(retriever.aretrieve("boiler"))
    assert (found.node_id, found.metadata) == (str(id), {"date": "2025-03-01"})
    llm, calls = scripted("In March.")
    ContextChatEngine.from_defaults(retriever, llm=llm).chat("When was the boiler serviced?")
    assert "The boiler was serviced." in calls[0][0].content
