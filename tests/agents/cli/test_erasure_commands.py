import shlex
import sys

import pytest

from mnemolog import IoError, Memory


@pytest.mark.parametrize("kind", ["episode", "source", "session"])
def test_unlearn_and_restore(observe, on_store, stored_texts, kind):
    episode = observe("secret", "--source", "x", "--session", "x")
    observe("kept")
    target = [f"--{kind}", episode if kind == "episode" else "x"]

    report = on_store("unlearn", *target, "--reason", "asked", "--requested-by", "legal", "--json").json
    assert (report["target_kind"], report["reason"], report["requested_by"]) == (kind, "asked", "legal")
    assert stored_texts() == ["kept"]
    assert on_store("restore", report["audit_id"], "--json").json["episodes_restored"] == 1
    assert stored_texts() == ["secret", "kept"]


def test_the_purge_that_unlearn_suggests_removes_the_bytes(cli, observe, on_store, store):
    def on_disk():
        return any(b"zanzibar" in path.read_bytes() for path in store.rglob("*") if path.is_file())

    observe("zanzibar", "--source", "x", "--scope", "a b")
    shown = on_store("unlearn", "--source", "x", "--reason", "asked", "--scope", "a b").out
    [suggestion] = [line.partition("mnemolog purge")[2] for line in shown.splitlines() if "purge " in line]
    assert on_disk()
    assert cli("purge", *shlex.split(suggestion), "--yes").code == 0
    assert not on_disk()
    assert "was purged" in cli("restore", *shlex.split(suggestion)).error(2)


def test_unlearn_can_purge_at_once(observe, on_store):
    report = on_store(
        "unlearn", "--episode", observe("x"), "--reason", "r", "--purge", "--yes", "--json"
    ).json
    assert (report["status"], report["target"]) == ("purged", None)
    assert report["purge"]["events_erased"] > 0


def test_a_failed_purge_says_how_to_finish(observe, on_store, monkeypatch):
    def full(memory, audit_id):
        raise IoError("the disk is full")

    monkeypatch.setattr(Memory, "purge", full)
    message = on_store("unlearn", "--episode", observe("x"), "--reason", "r", "--purge", "--yes").error(5)
    assert "the disk is full; it is unlearned; finish with: mnemolog purge" in message


@pytest.mark.parametrize("targets", ["", "--source x --session x", "--source x --source y"])
def test_unlearn_takes_exactly_one_target(observe, on_store, stored_texts, targets):
    observe("kept", "--source", "x")
    assert "exactly one of" in on_store("unlearn", *targets.split(), "--reason", "r").error(2)
    assert stored_texts() == ["kept"]


def test_a_target_that_matches_nothing_is_pointed_out(observe, on_store):
    observe("kept", "--source", "chat")
    assert "nothing visible" in on_store("unlearn", "--source", "Chat", "--reason", "r").error(0)


def test_a_script_purges_only_with_yes(observe, on_store, stored_texts):
    target = "--episode", observe("x"), "--reason", "r"
    assert "give --yes" in on_store("unlearn", *target, "--purge").error(2)
    assert stored_texts() == ["x"]

    audit_id = on_store("unlearn", *target, "--json", "--set", "tombstone_retention=0").json["audit_id"]
    for which in audit_id, "--due":
        assert "give --yes" in on_store("purge", which).error(2)
        [planned] = on_store("purge", which, "--dry-run", "--json").json["would_purge"]
        assert (planned["audit_id"], planned["status"]) == (audit_id, "hidden")
    assert len(on_store("purge", "--due", "--yes", "--json").json["purged"]) == 1
    assert [one["status"] for one in on_store("unlearns", "--json").json["unlearns"]] == ["purged"]


@pytest.mark.parametrize(("answer", "left"), [(b"Y\n", []), (b"\n", ["oars"]), (b"", ["oars"])])
def test_a_person_is_shown_what_would_go_and_asked(
    observe, on_store, stored_texts, monkeypatch, answer, left
):
    episode = observe("oars")
    with monkeypatch.context() as patch:
        patch.setattr(sys.stderr, "isatty", lambda: True)
        run = on_store("unlearn", "--episode", episode, "--reason", "r", "--purge", typed=answer)
    assert "oars" in run.err.partition("Go on? [y/N]")[0]
    assert (run.code, stored_texts()) == (2 if left else 0, left)
