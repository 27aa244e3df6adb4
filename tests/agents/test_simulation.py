"""The `simulate`, `status` and `repartition` commands."""

import json
from xml.etree import ElementTree

import pytest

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


def test_the_plot_has_the_spread_beside_a_branch_without_the_source(capsys, tmp_path):
    plot = tmp_path / "spread.svg"
    small = "--agents", 8, "--ticks", 10, "--set", "partitions=2"
    (_, plain), (code, result) = (
        simulate(capsys, *small),
        simulate(capsys, *small, "--plot", plot, "--branch-at", 8),
    )
    assert (code, result["recall_digest"]) == (0, plain["recall_digest"])
    main_line, rumour = result["spread"]["main"], result["rumour"]
    assert [one["heard"] for one in main_line[:2]] == [0, 1]
    assert main_line[8]["heard"] > 1
    assert rumour["believed_before"] > 0
    assert main_line[-1] == {
        "tick": 10,
        "heard": rumour["known_before"],
        "believing": rumour["believed_before"],
    }
    assert result["spread"]["branch"] == [{"tick": n, "heard": 0, "believing": 0} for n in (8, 9, 10)]
    words = list(ElementTree.parse(plot).getroot().itertext())
    assert {f"Main line: {rumour['known_before']} remember hearing it", "Branch: 0 believe it"} <= set(words)


@pytest.mark.parametrize(
    "flags",
    [
        ("--plot", "a.png"),
        ("--plot", "absent/a.svg"),
        ("--branch-at", "2"),
        ("--plot", "a.svg", "--branch-at", "99"),
    ],
)
def test_a_plot_that_cannot_be_made_is_refused_before_the_run(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    assert main(["simulate", "village", *flags]) == 2
    assert not list(tmp_path.iterdir())


def test_the_status_of_a_kept_and_repartitioned_simulation(capsys, tmp_path):
    simulate(capsys, tmp_path / "village", "--ticks", 2)
    ids = tmp_path / "ids.csv"
    run(capsys, "repartition", tmp_path / "village", tmp_path / "two", "--partitions", 2, "--ids", ids)
    _, status = run(capsys, "status", tmp_path / "two")
    assert (list(status["heads"]), status["owners"]) == (["control", "p0001", "p0002"], [])
    assert len(ids.read_text().splitlines()) == 1 + status["heads"]["p0001"] + status["heads"]["p0002"]
