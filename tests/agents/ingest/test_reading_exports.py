"""The exports of chat apps, coding agents and other memory tools."""

import gzip
import io
import json
import shutil
from zoneinfo import ZoneInfo

import pytest
from documents import zipped
from exports import EXPORTS
from readers import NOON, read, reading_of, texts, turns

from mnemolog import Memory
from mnemolog.eventlog import times
from mnemolog.ingest import json_stream, observations, walk
from mnemolog.ingest.records import Hints

ASKED, ANSWERED = ("user", "Tide?"), ("assistant", "At noon.")
PROMPT, OUTPUT = ("system", "I live in a box."), ("tool", "I live in Lisbon.")
EDITED, TOOLS, OWN = "edited or regenerated message", "tool or thinking message", "bookkeeping record"
TEXTLESS = {"notice": 1, "textless message": 1}
EXPECTED = {
    "chatgpt": ([ASKED, ("assistant", "At noon in Cork.")], {"system message": 1, TOOLS: 3}),
    "claude": ([("human", "I live in Cork."), ("human", "Tide?"), ANSWERED], {EDITED: 2, "non-text part": 1}),
    "claude code": ([ASKED, ANSWERED], {OWN: 3, EDITED: 2, TOOLS: 1, "subagent's message": 1}),
    "codex": ([ASKED, ANSWERED], {OWN: 6, EDITED: 1, TOOLS: 1}),
    "responses": ([PROMPT, ASKED, OUTPUT], {TOOLS: 2}),
    "anthropic": ([OUTPUT, ASKED], {}),
    "gemini": ([PROMPT, ("tool", '{"at": 12}'), ("model", "At noon.")], {"non-text part": 1}),
    "telegram": ([("Ida", "Tide?"), ("Jo", "At noon.")], TEXTLESS),
    "slack": ([("U1", "@U2 tide & wind (https://a.example)?")], TEXTLESS),
    "discord": ([("Ida", "Tide?")], {"notice": 1}),
    "discord package": ([(None, "@5?"), (None, "Tide?")], {}),
    "messenger": ([("Bjørn", "Marée?"), ("Jo", "At noon.")], TEXTLESS),
    "mem0": ([(None, "Likes tides"), (None, "ida lives in cork")], {}),
    "mcp": ([(None, "Ida is a person"), (None, "Ida: Likes tides"), (None, "Ida lives in Cork")], {}),
    "letta": ([(None, "Name: Ida"), ASKED, ANSWERED], {OWN: 1, TOOLS: 1}),
    "generative agents": (
        [(None, "Ida is baking bread"), (None, "talking about tides"), ("Ida", "Tide?"), ("Jo", "At noon.")],
        {},
    ),
}


def observed(reading):
    return [entry.observation for batch in observations.batches(reading, 0) for entry in batch]


def events_of(app, **hints):
    return read(json.dumps(EXPORTS[app]), **hints)


@pytest.mark.parametrize("app", EXPORTS)
@pytest.mark.parametrize("layout", ["one line", "indented", "lines"])
def test_only_what_was_said_is_stored_and_the_rest_is_counted(app, layout):
    value = EXPORTS[app]
    data = json.dumps(value, indent=1 if layout == "indented" else None)
    if layout == "lines" and isinstance(value, list):
        data = "\n".join(map(json.dumps, value))
    reading = reading_of(data)
    found = [(one.event.speaker, one.event.text) for one in observed(reading)]
    assert (found, reading.left_out) == EXPECTED[app]


@pytest.mark.parametrize(
    "app", ["claude", "claude code", "codex", "telegram", "slack", "discord", "messenger"]
)
def test_the_time_does_not_depend_on_a_zone(app):
    assert times.to_datetime(events_of(app, zone=ZoneInfo("Asia/Tokyo"))[0].at) == NOON


@pytest.mark.parametrize(
    ("app", "facts"),
    [
        ("anthropic", set()),
        ("responses", set()),
        ("claude", set()),
        ("mem0", {("ida", "lives_in", "cork")}),
        ("mcp", {("ida", "is_a", "person"), ("ida", "lives_in", "cork")}),
        ("generative agents", {("ida", "bake", "bread")}),
    ],
)
def test_relations_are_facts_and_nobody_elses_words_are(app, facts, tmp_path):
    with Memory.open(tmp_path, runtime="local", encoder="lexical") as db:
        db.extension.observe(observed(reading_of(json.dumps(EXPORTS[app]))))
        db.flush()
        found = {
            (one.subject.lower(), one.predicate, str(one.object).lower())
            for concept in db.concepts()
            for one in db.query_knowledge(concept.id)
        }
    assert found == facts


def test_poignancy_is_importance():
    found = events_of("generative agents")
    assert [event.importance for event in found[:2]] == [0.2, 0.7]
    assert list(found[0].tags) == ["bread"]


def test_an_agent_file_may_be_one_string_and_its_secrets_stay_out():
    found = read(json.dumps(json.dumps(EXPORTS["letta"])), "sam.af")
    assert [(event.speaker, event.text) for event in found] == EXPECTED["letta"][0]
    assert "s3" not in repr(found)


def test_the_version_of_a_claude_chat_that_was_last_shown_is_kept():
    assert turns({**EXPORTS["claude"][0], "current_leaf_message_uuid": "2"}) == [
        ("human", "Tied?"),
        ("assistant", "A bowline."),
    ]


def test_a_prompt_typed_twice_in_codex_is_two_episodes():
    session = EXPORTS["codex"]
    assert turns([session[0], *session[5:7] * 2]) == [ASKED, ASKED]


def test_flags_still_reach_an_exports_own_keys():
    assert events_of("discord", columns={"speaker": "author.name"})[0].speaker == "i9"
    assert texts(json.dumps(EXPORTS["discord"]), columns={"text": "content"}) == ["Started a call.", "Tide?"]


@pytest.mark.parametrize("count", [2, 1_500])
def test_records_under_their_ids(count):
    found = read(json.dumps({f"n{number}": {"text": str(number)} for number in range(count)}, indent=1))
    assert [(event.metadata["id"], event.text) for event in found] == [
        (f"n{n}", str(n)) for n in range(count)
    ]


def test_a_telegram_chat_may_be_longer_than_any_record(monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_RECORD_CHARS", 1_000)
    messages = [{"id": n, "date_unixtime": "1742904300", "from": "Ida", "text": str(n)} for n in range(450)]
    found = read(json.dumps({"chats": {"list": [{"messages": messages, "id": 7}]}}, indent=1))
    assert [(event.session, event.text) for event in found] == [("7", str(n)) for n in range(450)]


FOLDERS = {
    "chatgpt": (
        {"conversations-000.json": EXPORTS["chatgpt"], "user.json": {"id": "1"}, "chat.html": "<p>Tide?</p>"},
        [("user", "Tide?", "c"), ("assistant", "At noon in Cork.", "c")],
    ),
    "telegram": (
        {"result.json": EXPORTS["telegram"], "files/a.txt": "Attached"},
        [("Ida", "Tide?", "7"), ("Jo", "At noon.", "8")],
    ),
    "slack": (
        {
            "users.json": [{"id": "U1", "profile": {"real_name": "Ida Berg"}}, {"id": "U2", "name": "jo"}],
            "channels.json": [{"id": "C1", "name": "tides"}],
            "tides/2025-03-25.json": EXPORTS["slack"],
        },
        [("Ida Berg", "@jo tide & wind (https://a.example)?", "tides")],
    ),
    "discord": (
        {
            "Account/user.json": {
                "global_name": "Ida",
                "relationships": [{"user": {"id": "5", "username": "jo"}}],
            },
            "Messages/index.json": {"1": "Direct Message with jo"},
            "Messages/c1/channel.json": {"id": "1"},
            "Messages/c1/messages.json": EXPORTS["discord package"],
            "Messages/c2/channel.json": {"id": "2"},
            "Messages/c2/messages.csv": 'ID,Timestamp,Contents,Attachments\n3,2025-03-25,"a, b",\n',
        },
        [("Ida", "Tide?", "1"), ("Ida", "@jo?", "1"), ("Ida", "a, b", "2")],
    ),
    "messenger": (
        {
            "your_facebook_activity/messages/inbox/jo_1/message_1.json": EXPORTS["messenger"],
            "ads_information/ad_preferences.json": {"topics": []},
        },
        [("Bjørn", "Marée?", "jo_1"), ("Jo", "At noon.", "jo_1")],
    ),
    "generative agents": (
        {
            "personas/Ida/bootstrap_memory/associative_memory/nodes.json": {
                "node_1": EXPORTS["generative agents"]["node_1"]
            },
            "movement/0.json": {"persona": {}},
        },
        [(None, "Ida is baking bread", "Ida")],
    ),
}


@pytest.mark.parametrize("app", FOLDERS)
@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_whole_account(app, is_zipped, tmp_path):
    files, expected = FOLDERS[app]
    for name, value in files.items():
        (path := tmp_path / "export" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(value if isinstance(value, str) else json.dumps(value))
    top = str(tmp_path / "export")
    readings = walk.Walk(Hints()).readings(shutil.make_archive(top, "zip", top) if is_zipped else top)
    found = [one.event for reading in readings for one in observed(reading)]
    assert [(event.speaker, event.text, event.session) for event in found] == expected


CALL = {"role": "assistant", "tool_calls": [{"id": "1"}]}
THOUGHT = {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": "At noon."}]}


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ({"choices": [{"message": {"role": "assistant", "content": "At noon."}}]}, [ANSWERED]),
        ({"choices": [{"message": CALL}]}, []),
        ({"candidates": [{"content": THOUGHT}]}, [("model", "At noon.")]),
        ({"candidates": [{"finishReason": "SAFETY"}, {"content": {"role": "model"}}]}, []),
        ({"object": "response", "output": [], "text": {"verbosity": "low"}}, []),
        ({"model": "m", "input": "Tide?"}, [ASKED]),
        ({"model": "m", "input": "a.wav", "note": "Tide?"}, [(None, "Tide?")]),
        ({"input": [{"type": "compaction", "id": "c"}, {"role": "user", "content": "Tide?"}]}, [ASKED]),
    ],
)
def test_the_apis_replies_and_short_requests(value, said):
    assert turns(value) == said


def test_mem0s_early_graph_is_under_entities():
    edge = {"source": "ida", "relationship": "likes", "target": "tides"}
    assert texts(json.dumps({"memories": [{"memory": "Rows"}], "entities": [edge]})) == [
        "Rows",
        "ida likes tides",
    ]


def test_an_openmemory_backup_gives_each_memory_once_and_none_that_was_deleted():
    memories = [{"content": "Rows", "state": "active"}, {"content": "Smokes", "state": "deleted"}]
    backup = {
        "apps": [{"description": "An app"}],
        "memories": memories,
        "status_history": [],
        "export_meta": {},
    }
    data = zipped({"memories.json": json.dumps(backup, indent=2), "memories.jsonl.gz": gzip.compress(b"{}")})
    found = walk.Walk(Hints())
    assert [one.event.text for reading in found.readings(io.BytesIO(data)) for one in observed(reading)] == [
        "Rows"
    ]
    assert not found.failures


def test_each_memory_of_mem0s_markdown_has_its_own_fields():
    data = "---\nid: a\ncreated_at: 2025-03-25T12:05:00Z\nconfidence: 0.5\nfiles: \n---\n"
    data += "Rows\n\n---\nand sails\n\n"
    data += "---\nid: b\ncreated_at: 2025-03-26T12:05:00Z\nconfidence:\n---\nSwims\n"
    first, second = read(data, "mem0-export-boat-2025-04-01.md")
    assert (first.text, first.confidence, times.to_datetime(first.at)) == (
        "Rows\n\n---\nand sails",
        0.5,
        NOON,
    )
    assert (second.text, second.metadata, times.to_datetime(second.at).day) == ("Swims", {"id": "b"}, 26)


def test_nodes_may_be_none_or_count_steps():
    assert read("{}", "nodes.json") == []
    node = {"node_type": "observation", "content": "Rows", "importance": 85, "created": 3, "pointer_id": None}
    [event] = read(json.dumps([node]), "nodes.json")
    assert (event.text, event.importance, event.metadata["created_step"]) == ("Rows", 0.85, 3)
