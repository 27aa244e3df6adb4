"""The command line and the MCP server mark an outdated match."""

import pytest


@pytest.fixture
def moved(open_local):
    db = open_local(extractor="rules")
    db.observe("I live in Cork.", speaker="user", at="2015-01-01")
    db.observe("I moved to Derry.", speaker="user", at="2016-01-01")
    return db


def test_recall_marks_the_old_turn(moved, on_store):
    lines = on_store("recall", "Where do I live?").out.splitlines()
    assert ["Cork" in line for line in lines if "(outdated)" in line] == [True]


def test_the_mcp_reply_marks_the_old_turn(moved):
    replies = pytest.importorskip("mnemolog.adapters.mcp.replies")
    reply = replies.Recalled.of(moved.recall("Where do I live?"))
    assert [episode.outdated for episode in reply.episodes] == [False, True]
