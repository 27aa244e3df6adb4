"""Chats, profiles, corrections and reading again, from the shell."""

import json

CHAT = json.dumps({"model": "m", "messages": [{"role": "user", "content": "I live in Oslo."}]}).encode()


def test_a_chat_gives_a_profile_that_can_be_corrected(on_store):
    [episode] = on_store("observe-messages", "-", "--user", "Ana", "--json", stdin=CHAT).json["episode_ids"]
    [fact] = on_store("profile", "--set", "tokenizer=bytes", "--json").json["facts"]
    new = on_store("correct", fact["id"], "Bergen", "--json").json["fact_id"]
    shown = on_store("profile", "Ana", "--set", "tokenizer=bytes").out
    assert f"\n- lives in Bergen [fact {new}; episode {episode}]\n</profile>" in shown
    assert "1 fact did not fit" in on_store("profile", "--set", "tokenizer=bytes", "--budget", 5).err


def test_a_bad_chat_makes_no_store(on_store, store):
    run = on_store("observe-messages", "-", stdin=b'[{"content": "hi"}]')
    assert run.code
    assert "message 0: it has no role" in run.err
    assert not store.exists()


def test_reread_covers_one_scope_or_all(cli, store):
    for scope in ("ana", "bo"):
        cli("observe", store, "I live in Oslo.", "--scope", scope, "--set", "extractor=rules")
    reader = ("--set", "extractor=reader", "--json")
    assert cli("reread", store, "--scope", "bo", *reader).json["scopes"] == {"bo": 1}
    assert cli("reread", store, *reader).json == {
        "episodes": 2,
        "scopes": {"ana": 1, "bo": 1},
        "failed_jobs": [],
    }
    assert cli("sql", store, "select count(*) n from events where kind = 'read'", "--json").json["rows"] == [
        {"n": 3}
    ]
