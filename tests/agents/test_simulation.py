"""The `simulate`, `status` and `repartition` commands."""

import json

from mnemolog.cli import main
from mnemolog.simulation import Village


def run(capsys, *arguments):
    code = main([*map(str, arguments), "--json"])
    return code, json.loads(capsys.readouterr().out)


def simulate(capsys, *arguments):
    return run(capsys, "simulate", "--agents", 30, "--ticks", 14, *arguments)


def test_one_seed_gives_the_same_recalls_on_ray_as_locally(capsys):
    (_, local), (_, other_seed) = simulate(capsys), simulate(capsys, "--seed", 1)
    code, on_ray = simulate(capsys, "--runtime", "ray", "--set", "memory_budget=200KB")
    assert on_ray["recall_digest"] == local["recall_digest"] != other_seed["recall_digest"]
    rumour = on_ray["rumour"]
    assert (code, rumour["known_after"]) == (0, 0)
    assert rumour["episodes_removed"] > rumour["known_before"] > 5
    assert rumour["believed_before"] > 0


def test_it_fails_if_the_rumour_survives(capsys, monkeypatch):
    observations = Village._observations
    monkeypatch.setattr(
        Village, "_observations", lambda self: [{**one, "derived_from": None} for one in observations(self)]
    )
    code, result = simulate(capsys)
    assert (code, result["rumour"]["known_after"] > 0) == (5, True)


def test_the_status_of_a_kept_and_repartitioned_simulation(capsys, tmp_path):
    simulate(capsys, tmp_path / "village", "--ticks", 2)
    ids = tmp_path / "ids.csv"
    run(capsys, "repartition", tmp_path / "village", tmp_path / "two", "--partitions", 2, "--ids", ids)
    _, status = run(capsys, "status", tmp_path / "two")
    assert (list(status["heads"]), status["owners"]) == (["control", "p0001", "p0002"], [])
    assert len(ids.read_text().splitlines()) == 1 + status["heads"]["p0001"] + status["heads"]["p0002"]
