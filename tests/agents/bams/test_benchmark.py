"""Systems, reports, the command, and real brain data."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from made_brains import NETWORKS, changed, story

from mnemolog import HV, BamsBenchmark, BamsConfig, BamsError, Config, InvalidInputError
from mnemolog.bams.systems import Drift, Observing, Random, Remembering
from mnemolog.cli import main
from mnemolog.workers.bams.stimulus import Stimulus, StimulusStream

PIEMAN = Path(os.environ.get("MNEMOLOG_DATA") or Path(__file__).parents[4] / "shared/data") / "pieman"


@pytest.mark.skipif(not PIEMAN.exists(), reason=f"needs the data set in {PIEMAN}; set MNEMOLOG_DATA")
def test_pieman_agrees_with_an_independent_calculation():
    """That gave MiniLM 0.032 and word count 0.022, on rows 10 to 286."""
    report = BamsBenchmark(PIEMAN).run_full_suite(["mnemolog", "raw", "random", "drift", "wordcount"])
    scores = report.systems
    assert report.reproduction["movies"]["pieman"]["windows"] == 277
    for name in "raw", "mnemolog":
        assert scores[name].overall == pytest.approx(0.032, abs=0.008)
        assert scores[name].p_value < 0.05
    assert scores["wordcount"].overall == pytest.approx(0.022, abs=0.003)
    assert min(scores["random"].p_value, scores["drift"].p_value) > 0.05


@pytest.mark.skipif(not PIEMAN.exists(), reason=f"needs the data set in {PIEMAN}; set MNEMOLOG_DATA")
@pytest.mark.parametrize("kind", [Random, Drift])
def test_few_seeds_of_a_control_pass_on_pieman(kind):
    """Against plain circular shifts, every random walk does."""
    draws = [SimpleNamespace(name=str(seed), replay_stimulus=kind(seed).replay_stimulus) for seed in range(8)]
    scores = BamsBenchmark(PIEMAN, encoder="lexical").run_full_suite(draws).systems
    assert sum(score.p_value < 0.05 for score in scores.values()) <= 2


def test_the_state_has_only_what_passed_the_gate():
    texts = ["harbour ferry anchor", "oven flour yeast", "", "harbour ferry anchor tide"]
    stream = StimulusStream("m", Stimulus([0, 1, 2, 3], texts), 1, 1, 9)
    config = Config(encoder="lexical", surprise_threshold=0.9)
    latest, states = Observing(config).replay_stimulus(stream), Remembering(config).replay_stimulus(stream)
    assert latest[2] == latest[1]
    assert latest[3] != latest[0]
    assert states == [latest[0], latest[1], latest[1], latest[0]]


@pytest.mark.parametrize(
    ("signatures", "cause"),
    [
        ([HV.zero()] * 72, "equally far apart"),
        ([HV.zero()] * 3, "3 signatures for 72 windows"),
        ([[1, 2], [1]], "vectors of one length"),
        (np.full((72, 2), np.nan), "finite"),
        (None, "must return"),
    ],
)
def test_signatures_that_cannot_be_scored(movie, signatures, cause):
    with pytest.raises(BamsError, match=f"mine .*{cause}"):
        BamsBenchmark(movie).run_single_movie(
            "tale", SimpleNamespace(name="mine", replay_stimulus=lambda _: signatures)
        )


@pytest.mark.parametrize(
    ("systems", "cause"), [(["best"], "unknown system"), ([3], "needs `name`"), (["drift"] * 2, "twice")]
)
def test_bad_systems(movie, systems, cause):
    with pytest.raises(InvalidInputError, match=cause):
        BamsBenchmark(movie).run_full_suite(systems)


def test_baselines_repeat_for_a_seed(movie):
    first, again, other = (
        {
            name: s.overall
            for name, s in BamsBenchmark(BamsConfig(movie, seed=seed), encoder="lexical")
            .compute_baselines()
            .items()
        }
        for seed in (1, 1, 2)
    )
    assert first == again
    assert [name for name in first if first[name] != other[name]] == ["random", "drift"]


def test_the_page_plots_each_network_and_escapes_what_it_is_given(movie, tmp_path):
    changed(movie, ground_truth="<script>")
    mine = SimpleNamespace(name="<b>mine", replay_stimulus=lambda _: list(map(HV.from_name, story(0, 72))))
    BamsBenchmark(BamsConfig(movie, output_path=tmp_path / "page.html")).run_full_suite([mine, "random"])
    page = (tmp_path / "page.html").read_text()
    plots = len(NETWORKS) + 1
    assert [page.count(part) for part in ("<svg", 'class="ceiling"', 'class="null"')] == [
        plots,
        plots,
        2 * plots,
    ]
    assert "<script" not in page
    assert "<b>mine" not in page


def test_the_command(movie, tmp_path, capsys):
    arguments = ["bams", str(movie), "--encoder", "lexical", "--system", "mnemolog", "--system", "random"]
    assert main([*arguments, "--json", "--report", str(tmp_path / "report.json")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((tmp_path / "report.json").read_text())
    own = printed["systems"]["mnemolog"]
    assert (list(own["per_network"]), own["p_value"] < 0.05) == (NETWORKS, True)
    assert main(arguments) == 0
    assert f"{own['overall']:+.3f}" in capsys.readouterr().out
    assert main(["bams", str(tmp_path / "absent")]) != 0
    assert "no data set" in capsys.readouterr().err
