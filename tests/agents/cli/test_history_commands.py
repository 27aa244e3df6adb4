def test_the_past_can_be_queried_and_compared(observe, on_store):
    observe("Ana lives in Oslo")
    position = on_store("position").out.strip()
    later = observe("Ana lives in Bergen")
    assert len(on_store("recall", "Ana", "--at", position, "--json").json["matches"]) == 1
    assert on_store("sql", "select count(*) n from episodes", "--at", position, "--json").json["rows"] == [
        {"n": 1}
    ]
    diff = on_store("diff", position, "--json").json
    assert (diff["start"], [episode["id"] for episode in diff["episodes"]["added"]]) == (position, [later])
    assert "Ana lives in Bergen" in on_store("diff", position).out
    assert on_store("diff", position, position).out == "Nothing differs.\n"
    assert "ISO 8601" in on_store("diff", "yesterday").error(2)


def test_a_store_is_compacted_exported_and_imported(observe, on_store, cli, tmp_path):
    observe("Ana lives in Oslo")
    export, new = tmp_path / "export.jsonl", tmp_path / "new"
    assert "cannot read" in cli("import", new, export).error(2)
    assert not new.exists()
    assert on_store("compact", "--json").json["files_after"] == 2
    events = on_store("export", export, "--json").json["events"]
    assert cli("import", new, export).out == f"Imported {events} events.\n"
    assert cli("replay", new, "--json").json["digests"] == on_store("replay", "--json").json["digests"]
    assert "already has data" in cli("import", new, export).error(2)


def test_erasures_are_applied_to_a_fork(observe, on_store, cli, store, tmp_path):
    episode, fork = observe("secret"), tmp_path / "fork"
    assert "Copied" in on_store("fork", fork).out
    on_store("unlearn", "--episode", episode, "--reason", "r")
    command = "apply-erasures", fork, "--from", store
    assert "--yes" in cli(*command).error(2)
    assert len(cli(*command, "--dry-run", "--json").json["would_apply"]) == 1
    assert cli(*command, "--yes").out.startswith("Applied 1 unlearn,")
    assert cli(*command, "--dry-run", "--json").json["would_apply"] == []
    assert cli("sql", fork, "select * from episodes", "--json").json["rows"] == []


def test_a_what_if_from_checkpoint_to_drop(on_store, observe):
    observe("the mill is haunted", "--source", "rumour")
    assert on_store("checkpoint", "dawn", "--json").json["name"] == "dawn"
    observe("the well is full")
    assert on_store("branch", "what-if", "--at", "dawn", "--json").json["parent"] == "main"
    observe("the well is dry", "--branch", "what-if")
    what_if = ("unlearn", "--source", "rumour", "--reason", "what if", "--branch", "what-if")
    assert "nothing was changed" in on_store(*what_if, "--purge", "--yes").error(2)
    assert "It is a what-if" in on_store(*what_if).out
    episodes = on_store("compare", "what-if", "--json").json["episodes"]
    assert [[one["text"] for one in episodes[side]] for side in ("removed", "added")] == [
        ["the mill is haunted", "the well is full"],
        ["the well is dry"],
    ]
    assert on_store("compare", "what-if", "--all-scopes", "--json").json == {"scopes": ["default"]}
    assert "dawn" in on_store("checkpoints", "--branch", "what-if").out
    assert "--yes" in on_store("branch", "what-if", "--drop").error(2)
    assert "what-if" in on_store("branches").out
    assert on_store("branch", "what-if", "--drop", "--yes", "--json").json == {"dropped": "what-if"}
    assert "no branch 'what-if'" in on_store("recall", "well", "--branch", "what-if").err


def test_commands_do_not_pass_over_what_only_a_branch_has(cli, on_store, observe, tmp_path):
    observe("the mill is haunted")
    on_store("branch", "what-if")
    observe("the well is dry", "--branch", "what-if", "--scope", "bo", "--source", "rumour")
    assert "in the scope 'default'" in on_store("compare", "what-if").out
    assert "only the line 'main'" in on_store("fork", tmp_path / "fork").err
    assert on_store("unlearn", "--source", "rumour", "--all-scopes", "--reason", "real").err == ""
    on_store("unlearn", "--pattern", "mill", "--reason", "what if", "--branch", "what-if")
    rows = on_store("unlearns", "--branch", "what-if").out.splitlines()[1:]
    assert ["never" in row for row in rows] == [False, True]
    on_store("backup", backup := tmp_path / "backup")
    on_store("branch", "what-if", "--drop", "--yes")
    on_store("erasures", "--out", ledger := tmp_path / "ledger.json")
    command = ("apply-erasures", backup, "--from", ledger)
    assert "Branch what-if goes" in cli(*command, "--dry-run").out
    assert "Dropped branch what-if" in cli(*command, "--yes").out
