"""The commands that read and tend a scope, and those about the installation."""

import json
import re

import numpy as np
import pytest

from mnemolog import Belief, Config, Goal, Memory

HOSTILE = "rope \x1b]0;title\x07\x1b[2J\x9b31m [bold red]x[/] :smile: \u202egnirts\u2066\r\nStored episode 1."


def test_episodes_are_listed_filtered_and_annotated(observe, on_store):
    first = observe("oars", "--at", "2025-01-01", "--tag", "boat", "--importance", "0.9")
    second = observe("tar", "--at", "2025-01-02")

    def listed(*flags):
        return [episode["id"] for episode in on_store("episodes", *flags, "--json").json["episodes"]]

    assert (listed(), listed("--order", "importance"), listed("--tag", "boat")) == (
        [second, first],
        [first, second],
        [first],
    )
    assert "These are 1 of 2" in on_store("episodes", "--limit", 1).out
    on_store("annotate", first, "--remove-tag", "boat")
    on_store("annotate", second, "--tag", "boat", "--metadata", '{"kg": 2}')
    assert listed("--tag", "boat") == listed("--metadata", '{"kg": 2}') == [second]
    assert [m["text"] for m in on_store("recall", "oars tar", "--tag", "boat", "--json").json["matches"]] == [
        "tar"
    ]


def test_show_has_the_whole_text(observe, on_store):
    episode = observe("Ida lives in Bergen.\n" + "long " * 100 + "end")
    shown = on_store("show", episode).out
    assert "Ida lives_in Bergen" in shown
    assert shown.endswith("> Ida lives in Bergen.\n> " + "long " * 100 + "end\n")
    assert "no episode" in on_store("show", episode, "--scope", "other").error(3)


def test_facts_are_learned_and_listed(on_store):
    for place, year in ("Bergen", 2021), ("Cusco", 2023):
        on_store("learn", "Ida", "lives_in", place, "--valid-from", f"{year}-01-01")
    on_store("learn", "Ida", "lives_in", "Tromsø", "--also")

    def places(*flags):
        return {fact["object"] for fact in on_store("facts", "Ida", *flags, "--json").json["facts"]}

    assert (places(), places("--as-of", "2022-01-01")) == ({"Cusco", "Tromsø"}, {"Bergen"})
    assert len(places("--history")) == 3
    assert on_store("concepts", "--limit", 1, "--json").json["concepts"][0]["canonical_name"] == "Ida"


def test_consolidation_forms_the_beliefs_that_are_listed(on_store):
    on_store("ingest", "-", stdin=b"Ida likes rowing.\n" * 5)
    assert on_store("consolidate", "--json").json["beliefs_promoted"] == 1
    assert re.search(r" 5 +0 +Ida likes rowing", on_store("beliefs", "Ida").out)


def test_goals_are_a_tree_with_the_finished_ones(on_store, store):
    with Memory.open(store, encoder="lexical") as db:
        db.complete_goal(db.set_goal(Goal("tar the hull", parent_id=db.set_goal("launch"))))
    assert re.search(r"active .* launch\n.*completed .* · tar the hull", on_store("goals").out)


def test_context_keeps_to_its_budget(observe, on_store):
    observe("The oars are in the shed")
    assert "The oars are in the shed" in on_store("context", "oars").out
    assert "nothing fits" in on_store("context", "oars", "--budget", 1).error(0)


def test_a_team_shares_until_it_is_left(observe, on_store):
    observe("mine")
    for scope in "ida", "jo":
        assert on_store("teams", "--scope", scope, "--join", "crew", "--json").json == {"teams": ["crew"]}
    observe("high tide at six", "--scope", "ida", "--team", "crew")
    assert "high tide" in on_store("recall", "tide", "--scope", "jo").out
    on_store("teams", "--scope", "jo", "--leave", "crew")
    assert "high tide" not in on_store("recall", "tide", "--scope", "jo").out


def test_flush_finishes_every_scopes_work(cli, store):
    with Memory.open(store, encoder="minilm", background=False) as db:
        db.scope("ida").observe("left for later")
    assert cli("stats", store, "--json").json["scopes"][0]["pending"] == 1
    assert cli("flush", store, "--json").json["failed_jobs"] == []
    assert cli("stats", store, "--json").json["scopes"][0]["pending"] == 0


def test_stored_text_stays_text_in_every_command(on_store, store):
    with Memory.open(store, encoder="lexical") as db:
        start = db.position()
        episode = db.observe(HOSTILE, speaker=HOSTILE, session=HOSTILE, tags=[HOSTILE], metadata={HOSTILE: 1})
        db.learn("rope", "is", HOSTILE)
        db.assert_belief(Belief(HOSTILE))
        db.set_goal(HOSTILE)
        db.scope(HOSTILE).observe("x")
    on_store("unlearn", "--source", "none", "--reason", HOSTILE)
    commands = [
        ["recall", "rope"],
        ["show", episode],
        ["facts", "rope"],
        ["diff", start],
        ["sql", "select text from episodes"],
        ["unlearn", "--episode", episode, "--dry-run"],
        ["ingest", "-", "--dry-run"],
        ["context", "rope"],
        *([name] for name in ("episodes", "beliefs", "goals", "stats", "unlearns")),
    ]
    for command in commands:
        for form in [], ["--json"]:
            run = on_store(*command, *form, stdin=json.dumps({"text": HOSTILE}).encode())
            assert "[bold red]x[/] :smile:" in run.out, command
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\u2066]", run.out + run.err), command
            assert "\nStored episode 1." not in run.out, command


def test_config_names_each_options_origin_and_no_secret(cli, tmp_path, monkeypatch):
    (file := tmp_path / "m.toml").write_text(
        'partitions = 2\nencode_wait = 120\n[storage_options]\nsecret_access_key = "hunter2"\n'
        '[llm]\nbase_url = "http://127.0.0.1:1"\nmodel = "m"\napi_key = "hunter2"\n'
    )
    monkeypatch.setenv("MNEMOLOG_PARTITIONS", "3")
    monkeypatch.setenv("MNEMOLOG_AUTO_PURGE", "true")
    run = cli("--config", file, "config", "--set", "auto-purge=no", "--json")
    assert run.json.keys() == Config.model_fields.keys()
    assert [
        tuple(run.json[name].values()) for name in ("encode_wait", "partitions", "auto_purge", "runtime")
    ] == [
        ("2min", str(file)),
        (3, "MNEMOLOG_PARTITIONS"),
        (False, "--set"),
        ("local", "default"),
    ]
    assert (
        "hunter2" not in run.out + cli("config", "--config", file).out + cli("doctor", "--config", file).out
    )


def test_options_reach_the_store(cli, store, monkeypatch):
    monkeypatch.setenv("MNEMOLOG_ENCODER", "lexical")
    cli("observe", store, "x", "--set", "partitions=3")
    found = cli("doctor", store, "--json").json["store"]
    assert (found["partitions"], found["encoder"]) == (3, "lexical")


def test_doctor_reports_what_is_there_and_what_is_not(cli, store, monkeypatch):
    needs = ["numpy>=2.0", 'pytest; extra == "here"', "no-such-thing>=1; extra == 'absent'"]
    monkeypatch.setattr("importlib.metadata.requires", lambda package: needs)
    found = cli("doctor", "--json").json
    assert found["packages"] == {"numpy": np.__version__}
    assert found["extras"] == {"here": {"pytest": pytest.__version__}, "absent": {"no-such-thing": None}}

    run = cli("doctor", store)
    assert "no Mnemolog store" in run.error(3)
    assert re.search(r'here +found.*\nabsent +pip install "\.\[absent\]"', run.out)
    assert "kernels on" in run.out
