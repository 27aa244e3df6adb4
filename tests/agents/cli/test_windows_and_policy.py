"""Commands on a store that a simulation wrote, or that has a policy."""

import json

from mnemolog import UnlearnTarget


def test_commands_leave_a_simulations_unlearn(open_local, on_store, observe):
    db = open_local()
    audit_id = db.unlearn(UnlearnTarget.episode(db.observe("A note.")), "asked").audit_id
    observe("Another.")
    assert on_store("purge", "--due", "--dry-run", "--json").json == {"would_purge": [], "held": {}}
    assert f"Unlearn {audit_id} was made on another clock" in on_store("purge", "--due", "--yes").out
    assert on_store("restore", audit_id, "--json").json["episodes_restored"] == 1


def test_only_a_command_that_writes_changes_the_policy(on_store, observe):
    def changes():
        query = "select payload from events where kind = 'policy_changed' order by id"
        return [
            json.loads(row["payload"])["options"] for row in on_store("sql", query, "--json").json["rows"]
        ]

    observe("One.", "--set", "auto_purge=false")
    assert on_store("stats", "--set", "auto_purge=true", "--json").json["format_version"] == 2
    assert changes() == [{"auto_purge": False}]
    observe("Two.", "--set", "auto_purge=true")
    assert changes() == [{"auto_purge": False}, {"auto_purge": True}]
