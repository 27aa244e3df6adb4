import json

import pytest

from mnemolog import EncoderError, Memory
from mnemolog.cli.commands.store import SQL_ROWS_SHOWN
from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder


@pytest.fixture
def two_scopes(observe):
    observe("one", "--scope", "ana")
    observe("two", "--scope", "ana")
    observe("three", "--scope", "tom")


@pytest.fixture
def failing_model(monkeypatch):
    def encode(encoder, texts):
        raise EncoderError(f"cannot encode {texts}")

    monkeypatch.setattr(OnnxEncoder, "load", lambda encoder: None)
    monkeypatch.setattr(OnnxEncoder, "encode", encode)


@pytest.mark.usefixtures("two_scopes")
def test_stats(on_store, store):
    stats = on_store("stats", "--json").json
    sizes = [path.stat().st_size for path in store.rglob("*") if path.is_file()]
    assert (stats["encoder"], stats["files"], stats["bytes"]) == ("lexical", len(sizes), sum(sizes))
    assert [(scope["scope"], scope["episodes"]) for scope in stats["scopes"]] == [("ana", 2), ("tom", 1)]
    assert on_store("stats", "--scope", "tom").out.splitlines()[-1].split()[:2] == ["tom", "1"]
    assert len(on_store("stats", "--scope", "tom", "--json").json["scopes"]) == 1


@pytest.mark.usefixtures("two_scopes")
def test_sql_sees_all_scopes_unless_one_is_named(on_store):
    query = "select count(*) as n from episodes"
    assert on_store("sql", query, "--json").json["rows"] == [{"n": 3}]
    assert on_store("sql", query, "--scope", "tom", "--json").json["rows"] == [{"n": 1}]
    assert "read-only" in on_store("sql", "drop view episodes").error(2)


def test_sql_values_become_strict_json(observe, on_store):
    observe("x")
    values = "1, 2.5, 'nan'::double, 'A'::blob, date '2025-03-01', [1], 0.12345678901234567890123"
    query = f"select *, 8 as a from (values ({values})) t(a, b, c, d, e, f, g)"
    [row] = on_store("sql", query, "--json").json["rows"]
    assert list(row.values()) == [1, 2.5, "nan", "41", "2025-03-01", [1], "0.12345678901234567890123", 8]
    assert "cast it" in on_store("sql", "select 'infinity'::timestamp").error(2)


def test_sql_says_when_it_leaves_rows_out(observe, on_store):
    observe("x")
    query = f"select * from range({SQL_ROWS_SHOWN + 1})"
    assert "--json gives all" in on_store("sql", query).out
    assert len(on_store("sql", query, "--json").json["rows"]) == SQL_ROWS_SHOWN + 1


@pytest.mark.usefixtures("two_scopes")
def test_replay_gives_the_live_digests(on_store, store):
    with Memory.open(store) as memory:
        live = {name: memory.scope(name).state_digest() for name in memory.scopes()}
    assert on_store("replay", "--json").json["digests"] == live
    assert on_store("replay", "--scope", "tom").out.splitlines()[-1].split() == ["tom", live["tom"]]


@pytest.mark.parametrize("pattern", ["log/store.json", "log/control/*.parquet", "log/p*/*.parquet"])
def test_verify_finds_damage_anywhere(observe, on_store, store, pattern):
    observe("x")
    assert on_store("verify", "--json").json["ok"]
    path = min(store.glob(pattern))
    path.write_bytes(path.read_bytes()[:-20])

    run = on_store("verify", "--json")
    assert "damaged" in run.error(1)
    report = json.loads(run.out)
    assert not report["ok"]
    assert path.name in report["problems"][0]


def test_migrate_changes_the_encoder(cli, observe, store):
    observe("My dog is called Rex")
    observe("The invoice is overdue")
    assert "mnemolog migrate" in cli("recall", store, "pet", "--encoder", "minilm").error(4)
    assert "--encoder" in cli("migrate", store).error(2)

    assert cli("migrate", store, "--encoder", "minilm", "--json").json["encoder"] == "minilm"
    assert "Rex" in cli("recall", store, "puppy", "-k", "1").out


@pytest.mark.usefixtures("failing_model")
def test_failed_jobs_are_reported(cli, store):
    run = cli("observe", store, "zanzibar", "--json")
    assert "2 background jobs failed" in run.error(0)  # the reader needs the model too
    report = json.loads(run.out)
    assert [job["episode_id"] for job in report["failed_jobs"]] == [report["episode_id"]] * 2
    assert "zanzibar" not in cli("observe", store, "zanzibar", "--verbose").err
    assert "jobs failed" in cli("migrate", store, "--encoder", "minilm").error(4)


@pytest.mark.usefixtures("failing_model")
def test_upkeep_loads_no_model_even_with_episodes_pending(cli, store, monkeypatch):
    cli("observe", store, "one")
    cli("observe", store, "two", "--source", "x")
    loads = []
    monkeypatch.setattr(OnnxEncoder, "load", lambda encoder: loads.append(encoder))

    assert cli("stats", store, "--json").json["scopes"][0]["pending"] == 2
    unlearn = ["unlearn", store, "--source", "x", "--reason", "r", "--json"]
    assert cli("restore", store, cli(*unlearn).json["audit_id"]).code == 0
    assert cli("purge", store, cli(*unlearn).json["audit_id"], "--yes").code == 0
    for command, *rest in ["replay"], ["verify"], ["sql", "select 1"]:
        assert cli(command, store, *rest).code == 0
    assert loads == []
