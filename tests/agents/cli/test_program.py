"""What holds for every command, and what only a real process shows."""

import contextlib
import io
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from mnemolog import Memory, PurgeReport, __version__
from mnemolog.cli import app, views

READERS = [
    "recall x",
    "unlearn --source x --reason r",
    "restore 1",
    "purge 1",
    "stats",
    *("episodes", "show 1", "annotate 1", "context", "facts x", "concepts", "beliefs", "goals"),
    *("consolidate", "flush", "teams", "unlearns"),
    "sql select",
    "verify",
    "audit 1",
    "replay",
    "migrate",
    "compact",
    "position",
    "diff 2025-01-01",
    "fork x",
    "export x",
    "apply-erasures --from x",
]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def process(*arguments, env=None, **streams):
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "mnemolog", *map(str, arguments)],
        env={**os.environ, **(env or {})},
        text=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
    )


def finished(*arguments, **options):
    with process(*arguments, **options) as running:
        out, err = running.communicate(timeout=120)
    return running.returncode, out, err


@pytest.mark.parametrize("command", READERS)
def test_only_writers_make_a_store(on_store, store, command):
    assert "no Mnemolog store" in on_store(*command.split(), "--scope", "a", "--json").error(3)
    assert not store.exists()


@pytest.mark.parametrize("command", app.COMMANDS)
def test_help_has_an_example(cli, command):
    assert re.search(rf"Examples?:\n(    .*\n)*    .*mnemolog {command}\b", cli(command, "--help").out)


def test_every_command_is_in_the_help_and_the_manual(cli):
    listing, manual = cli().out, (Path(__file__).parents[3] / "docs" / "cli.md").read_text()
    commands = manual.partition("## Commands")[2].partition("\n- ")[0]
    assert [name for name in app.COMMANDS if f"\n  {name} " not in listing] == []
    assert [name for name in app.COMMANDS if not re.search(rf"`{name}[ `]", commands)] == []


@pytest.mark.parametrize("arguments", ["forget", "facts", "recall s x -k many", "stats s --jsno", "--json"])
def test_a_usage_error_is_one_line(cli, arguments):
    run = cli(*arguments.split())
    assert "--help" in run.error(2)
    assert run.out == ""


def test_version(cli):
    assert cli("--version").out == f"mnemolog {__version__}\n"


def test_common_options_may_come_first(cli, store):
    cli("--scope", "stats", "--encoder=lexical", "observe", store, "x")
    assert [scope["scope"] for scope in cli("--json", "stats", store).json["scopes"]] == ["stats"]


def test_a_narrow_terminal_drops_no_column(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    shown = views.render(
        [views.Rows(list("abcd"), [[10**9, 2 * 10**9, "word " * 20, 3 * 10**9]])], Terminal()
    )
    assert {"1000000000", "2000000000", "3000000000"} <= set(shown.split())
    assert shown.count("word") == 20


def test_progress_goes_to_a_terminal_on_standard_error(on_store, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal := Terminal())
        assert on_store("ingest", "-", "--json", stdin=b'{"text": "x"}').json["new"] == 1
    assert "Stored 1" in terminal.getvalue()


@pytest.mark.parametrize("encoder", ["lexical", "minilm"])
def test_the_demo_forgets_and_leaves_nothing_behind(cli, tmp_path, monkeypatch, encoder):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    story = cli("demo", "--encoder", encoder, "--json").json
    profiles = [story[f"profile_{stage}"]["text"] for stage in ("first", "changed", "after")]
    shown = [[word for word in ("Porto", "Braga", "wasp") if word in text] for text in profiles]
    assert shown == [["Porto", "wasp"], ["Braga", "wasp"], ["Braga"]]
    assert "marzipan" in story["recalled_before"][0]["text"]
    assert "marzipan" not in json.dumps(story["recalled_after"])
    assert story["files_with_secret_before"] > story["files_with_secret_after"] == 0
    assert story["live_digest"] == story["replay"]["state_digest"]
    assert list(tmp_path.glob("mnemolog-*")) == []


def test_the_demo_fails_if_the_bytes_stay(cli, monkeypatch):
    monkeypatch.setattr(Memory, "purge", lambda memory, audit_id: PurgeReport(audit_id, 0, 0))
    assert "still on disk" in cli("demo", "--encoder", "lexical").error(5)


def test_output_is_json_and_logs_hold_no_stored_text(store):
    code, out, err = finished("observe", store, "zanzibar", "--encoder", "lexical", "--json")
    assert (code, err) == (0, "")
    episode = json.loads(out)["episode_id"]

    code, out, err = finished(
        "unlearn", store, "--episode", episode, "--reason", "r", "--purge", "--yes", "--json", "-v"
    )
    assert (code, json.loads(out)["status"]) == (0, "purged")
    assert "event=purged" in err
    assert "zanzibar" not in err


def test_a_missing_model_names_the_way_out(observe, store, stored_texts, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf"), "HF_HUB_CACHE": str(tmp_path / "hf")}
    for command, advice in (
        (["observe", store, "x"], "--encoder lexical"),
        (["demo"], 'ARGS="--encoder lexical"'),
    ):
        code, out, err = finished(*command, env=offline)
        assert (code, out, err.count("\n")) == (4, "", 1)
        assert advice in err
    observe("y")
    assert stored_texts() == ["y"]


def test_a_closed_pipe_is_one_line(observe, store):
    observe("x")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        code, _, err = finished("stats", store, stdout=pipe)
    assert (code, err) == (141, "mnemolog: the output was closed before all of it was written\n")


def test_ctrl_c_is_one_line(store):
    with process("ingest", store, "-", "--encoder", "lexical", "-v", stdin=subprocess.PIPE) as running:
        running.stdin.write('{"text": "x"}\n' * 2_001)
        running.stdin.flush()
        assert any("event=ingested" in line for line in running.stderr)
        running.send_signal(signal.SIGINT)
        assert running.wait(timeout=120) == 130
        [line] = [line for line in running.stderr if not line.startswith("logger=")]
    assert line.startswith("mnemolog: interrupted; the input is stored up to line 2000")


def test_ctrl_c_is_recognised_when_a_library_disguises_it(observe, on_store, monkeypatch):
    def as_duckdb_does(*arguments, **options):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        raise RuntimeError("Query interrupted")

    observe("x")
    monkeypatch.setattr(Memory, "sql", as_duckdb_does)
    assert on_store("sql", "select 1").error(130) == "mnemolog: interrupted"
