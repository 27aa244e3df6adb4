"""The command line beside a running simulation."""

import pytest
from answers import utc
from raw_logs import files_under

LOOKS = [("recall", "Where does Ana live?"), ("context", "Where does Ana live?"), ("profile", "Ana")]


def test_commands_run_on_the_stores_clock(on_store, observe, tmp_path):
    assert "no Mnemolog store" in on_store("time", "2023-02-13T06:00").err
    assert on_store("time", "2023-02-13T06:00", "--set", "clock=simulated").code == 0
    observe("Ana lives in Oslo")
    on_store("time", "2023-02-13T09:00")
    (tmp_path / "note.txt").write_text("A note without a date.")
    assert on_store("ingest", tmp_path / "note.txt").code == 0
    assert on_store("time").out == "2023-02-13T09:00:00+00:00\n"
    rows = on_store("sql", "select hour(tx_time) as h from episodes order by h", "--json").json["rows"]
    assert rows == [{"h": 6}, {"h": 9}]
    assert "does not go back" in on_store("time", "2023-02-13T08:00").err


@pytest.mark.parametrize("simulated", [False, True])
def test_a_look_leaves_no_trace(on_store, open_local, store, simulated):
    db = open_local(**{"clock": "simulated"} if simulated else {})
    db.observe_many([f"Ana lives in Oslo. Note {number}." for number in range(3)])
    db.consolidate()
    db.flush()
    if simulated:
        db.set_time(utc(2023, 2, 13))
        open_local(clock=None, background=False).observe_many([f"Tom has {n} cats." for n in range(300)])
    before = files_under(store)
    for look in LOOKS:
        assert "Oslo" in on_store(*look).out
    assert files_under(store) == before


def test_a_look_counts_as_a_use_if_asked_to(on_store, open_local):
    db = open_local()
    db.observe_many([f"Ana lives in Oslo. Note {number}." for number in range(3)])
    db.consolidate()
    on_store(*LOOKS[0], "--set", "track_access=true")
    assert len(db.sql("select id from events where kind = 'fact_used'")) == 1


def test_any_command_can_be_kept_from_writing(on_store, observe, store):
    observe("Ana lives in Oslo")
    before = files_under(store)
    assert "read_only=True" in on_store("observe", "more", "--set", "read_only=true").err
    assert on_store("stats", "--set", "read_only=true").code == 0
    assert files_under(store) == before


def test_a_trace(on_store, observe):
    first = observe("The miller hides saffron.", "--scope", "ana")
    second = observe("The miller has a secret.", "--scope", "bo", "--derived-from", first)
    observe("So Ana says.", "--scope", "cy", "--derived-from", first)
    assert "3 scopes had it" in on_store("trace", "Saffron").out
    path = on_store("trace", "--episode", first, "--scope", "bo", "--json").json["hearings"]
    assert [(one["episode_id"], one["from_scope"]) for one in path] == [(first, None), (second, "ana")]
    assert "either" in on_store("trace").error(2)
