"""JSON records and chat exports."""

import json

import pyarrow as pa
import pytest
from readers import NOON, as_parquet, read, reading_of, refusal, texts, turns

from mnemolog.eventlog import times
from mnemolog.ingest import observations


def node(parent, role, *parts):
    content = {"content_type": "multimodal_text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role, "name": None}, "content": content}}


IMAGE = {"type": "image_url", "image_url": {"url": "data:"}}
ASKED, ANSWERED = {"role": "user", "content": "Knot?"}, {"role": "assistant", "content": "Bowline."}
CHATS = {
    "a list": [ASKED, ANSWERED],
    "lists of lists": [[ASKED, ANSWERED]],
    "openai": {
        "model": "m",
        "tools": [{"type": "function"}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Knot?"}, IMAGE]},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            ANSWERED,
        ],
    },
    "anthropic": {
        "messages": [
            ASKED,
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, {"text": "Bowline."}]},
        ]
    },
    "claude.ai": [
        {
            "uuid": "c",
            "summary": "On knots",
            "chat_messages": [
                {"sender": "user", "text": "Knot?", "content": [{"type": "text", "text": "Knot?"}]},
                {"sender": "assistant", "text": "", "content": [{"type": "text", "text": "Bowline."}]},
            ],
        }
    ],
    "sharegpt": {
        "data": [
            {
                "conversations": [
                    {"from": "user", "value": "Knot?"},
                    {"from": "assistant", "value": "Bowline."},
                ]
            }
        ]
    },
    "gemini": {
        "contents": [{"role": one["role"], "parts": [{"text": one["content"]}]} for one in (ASKED, ANSWERED)]
    },
    "a log": [{"type": "event", "message": ASKED}, {"type": "event", "message": ANSWERED}],
    "chatgpt": [
        {
            "current_node": "d",
            "mapping": {
                "d": node("b", "assistant", "Bowline."),
                "root": {"parent": None, "message": None},
                "a": node("root", "system", ""),
                "b": node("a", "user", {"content_type": "image_asset_pointer"}, "Knot?"),
                "c": node("b", "assistant", "A regenerated answer."),
            },
        }
    ],
}


@pytest.mark.parametrize("maker", CHATS)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_chat_from_any_maker(maker, indent):
    found = read(json.dumps(CHATS[maker], indent=indent))
    assert [(event.speaker, event.text) for event in found] == [("user", "Knot?"), ("assistant", "Bowline.")]


def test_a_chat_in_parquet():
    assert texts(as_parquet(pa.Table.from_pylist([{"messages": [ASKED, ANSWERED]}]))) == ["Knot?", "Bowline."]


def test_messages_inherit_from_keys_that_come_after_them():
    chat = {
        "messages": [ASKED],
        "system": "Be brief.",
        "id": 9,
        "title": "Knots",
        "create_time": 1742904300.0,
    }
    found = read(json.dumps(chat, indent=1))
    assert [event.text for event in found] == ["Be brief.", "Knot?"]
    assert (found[1].session, found[1].metadata) == ("9", {"title": "Knots"})
    assert times.to_datetime(found[1].at) == NOON
    assert turns(chat, skip_speakers={"system"}) == [("user", "Knot?")]


def test_chats_without_ids_are_separate_sessions():
    found = read(json.dumps([{"messages": [ASKED, ANSWERED]}] * 2), "logs/boat.json")
    assert [event.session for event in found] == ["boat#1", "boat#1", "boat#2", "boat#2"]


def test_a_record_keeps_its_own_lists_and_flags_reach_into_it():
    [event] = read(json.dumps({"text": "a", "items": [{"n": 1}]}, indent=1))
    assert event.metadata == {"items": [{"n": 1}]}
    assert turns(
        {"post": {"words": "a", "by": "Ida"}}, columns={"text": "post.words", "speaker": "post.by"}
    ) == [("Ida", "a")]


def test_a_list_of_texts_is_several_records_unless_it_is_a_messages_parts():
    assert turns({"text": ["a", "b"]}) == turns({"notes": ["a", "b"]}) == [(None, "a"), (None, "b")]
    assert turns({"role": "user", "content": ["a", "b"]}) == [("user", "a\nb")]


@pytest.mark.parametrize("indent", [None, 1])
def test_lists_of_cells_go_under_their_column_names(indent):
    table = {"columns": ["speaker", "text"], "index": [0, 1], "data": [["Ida", "Rope"], ["Jo", "Tar"]]}
    found = read(json.dumps(table, indent=indent))
    assert [(event.speaker, event.text) for event in found] == [("Ida", "Rope"), ("Jo", "Tar")]
    assert texts(json.dumps({**table, "text": "Stores"}, indent=indent)) == ["Stores"]
    table["data"].append(["Oars"])
    assert "row 3: it is not a list of 2 cells" in refusal(json.dumps(table, indent=indent))


@pytest.mark.parametrize("indent", [None, 1])
def test_words_beside_the_records_are_reported_as_left_out(indent):
    value = {"messages": [ASKED], "body": "Rope", "todos": [{"text": "Tar"}], "model": "m", "summary": ""}
    value["system"] = [{"text": "Be brief."}]
    [batch] = observations.batches(reading := reading_of(json.dumps(value, indent=indent)), 0)
    assert [entry.observation.event.text for entry in batch] == ["Be brief.", "Knot?"]
    assert reading.left_out == {"'body' key": 1, "'todos' key": 1}


def test_an_object_with_no_name_in_it_is_kept_as_metadata():
    record = {"body": "a", "user": {"login": "ida", "id": 5}, "source": {"page": 3}}
    [event] = read(json.dumps({**record, "timestamp_ms": 1742904300000}))
    assert (event.speaker, event.source, event.metadata) == ("ida", None, {"source": {"page": 3}})
    assert times.to_datetime(event.at) == NOON


def test_two_lists_of_records_need_a_choice():
    both = json.dumps({"inbox": [{"text": "a"}], "sent": [{"text": "b"}]})
    assert "either 'inbox' or 'sent'" in refusal(both)
    assert texts(both, records_key="sent") == ["b"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (
            '[\n{"text": "a"},\n{"text": "b"\n "n": 1}]',
            "line 4: it is not valid JSON (Expecting ',' delimiter at column 2",
        ),
        ('[\n{"text": "a"},\n', "cut short"),
        ('[{"text": "a"}, {"n": 1}]', "line 1, item 2: text is missing"),
        (
            '{"messages": [\n{"text": "a"},\n{"text": "b", "at": "x"}]}',
            "line 3, message 2: 'x' is not a date",
        ),
        ('[{"current_node": "a", "mapping": {"a": {"parent": "a"}}}]', "not linked up"),
    ],
)
def test_broken_json_is_refused_with_its_place(data, words):
    assert words in refusal(data)
