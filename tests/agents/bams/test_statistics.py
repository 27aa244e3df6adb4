"""The scores against the plain formulas, and the p-values against data with nothing in it."""

import csv
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_brains import LAG_ROWS, NETWORKS, changed, planted, smooth_noise, story, write_movie

from mnemolog import HV, BamsBenchmark, BamsConfig
from mnemolog.workers.bams import statistics


def system(signatures):
    return SimpleNamespace(name="mine", replay_stimulus=lambda stream: signatures)


@given(st.integers(12, 40), st.integers(1, 3), st.integers(0, 99))
def test_every_shift_is_the_plain_correlation(size, gap, seed):
    rng = np.random.default_rng(seed)
    ours, theirs = (statistics.pattern_distances(rng.normal(size=(size, 5))) for _ in range(2))
    apart, sampled = (
        np.abs(np.arange(size) - np.arange(size)[:, None]) >= gap,
        np.arange(size) % 7 != seed % 9,
    )
    found = statistics.shifted_correlations(ours, theirs, apart, sampled)
    for shift in range(size):
        moved, moved_apart = (np.roll(matrix, shift, axis=(0, 1)) for matrix in (ours, apart))
        pairs = np.triu(apart & moved_apart & np.outer(sampled, sampled))
        assert found[shift] == pytest.approx(np.corrcoef(moved[pairs], theirs[pairs])[0, 1], abs=1e-9)


def test_a_score_and_its_ceiling_are_what_the_manual_says(movie):
    signatures = [HV.from_name(text) for text in story(0, 72)]
    score = BamsBenchmark(movie).run_single_movie("tale", system(signatures))

    with open(movie / "parcels.csv") as file:
        labels = np.array([row["network"] for row in csv.DictReader(file)])
    pairs = np.triu_indices(72, 20)  # 30 s

    def brain(name, network):
        with np.load(movie / "responses.npz") as arrays:
            rows = arrays[name][:, labels == network]
        rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
        windows = [rows[max(step - 3, 0) + LAG_ROWS : step + 1 + LAG_ROWS].mean(axis=0) for step in range(72)]
        return (1 - np.corrcoef(windows))[pairs]

    hamming = [signatures[i].hamming(signatures[j]) for i, j in zip(*pairs, strict=True)]
    expected = {network: np.corrcoef(hamming, brain("mean", network))[0, 1] for network in NETWORKS}
    assert score.per_network == pytest.approx(expected, abs=1e-5)
    assert score.overall == pytest.approx(np.mean(list(expected.values())), abs=1e-5)
    halves = np.corrcoef(brain("half_a", "visual"), brain("half_b", "visual"))[0, 1]
    assert score.networks["visual"].noise_ceiling == pytest.approx(
        (2 * halves / (1 + halves)) ** 0.5, abs=1e-5
    )


def test_a_planted_signal_is_found_where_it_was_planted(tmp_path):
    driven = ["auditory", "language"]
    benchmark = BamsBenchmark(planted(tmp_path / "tale", driven=driven), encoder="lexical")
    report = benchmark.run_full_suite()
    for name in "mnemolog", "mnemolog-state", "raw":
        networks = report.systems[name].networks
        assert all(networks[one].score > 0.3 and networks[one].p_value < 0.05 for one in driven), name
        assert all(abs(networks[one].score) < 0.15 for one in networks.keys() - driven), name
    assert min(report.systems[name].p_value for name in ("random", "drift")) > 0.05


def test_the_lag_is_the_data_sets_unless_given(tmp_path):
    def score(folder, **options):
        return (
            BamsBenchmark(BamsConfig(folder, **options), encoder="lexical")
            .run_single_movie(folder.name, "raw")
            .overall
        )

    removed = planted(tmp_path / "removed", lag_rows=0, lag_removed=True, suggested_lag_s=4.5)
    slow = planted(tmp_path / "slow", lag_rows=6, suggested_lag_s=9.0)
    assert min(score(removed), score(slow)) > 0.6
    assert max(score(removed, lag_seconds=4.5), score(slow, lag_seconds=4.5)) < 0.3


@pytest.mark.parametrize("movies", [1, 2])
def test_unrelated_data_gives_uniform_p_values(tmp_path, movies):
    rng, runs = np.random.default_rng(0), 200
    for number in range(movies):
        write_movie(tmp_path / f"m{number}", story(number, 60), smooth_noise(rng, 63, 8), ["visual"] * 8)
    benchmark = BamsBenchmark(tmp_path)
    unrelated = SimpleNamespace(
        name="noise", replay_stimulus=lambda stream: smooth_noise(rng, len(stream), 6)
    )
    found = np.sort([benchmark.run_full_suite([unrelated]).systems["noise"].p_value for _ in range(runs)])
    assert np.abs(found - (np.arange(runs) + 0.5) / runs).max() < 1.63 / runs**0.5  # Kolmogorov's, at 1%
    assert 0.01 <= np.mean(found <= 0.05) <= 0.1


def test_shuffled_responses_give_uniform_p_values(movie):
    rng, runs, found = np.random.default_rng(0), 100, []
    with np.load(movie / "responses.npz") as arrays:
        mean = arrays["mean"]
    for _ in range(runs):
        changed(movie, mean=rng.permutation(mean), half_a=None, half_b=None)
        benchmark = BamsBenchmark(BamsConfig(movie, networks=["visual"]), encoder="lexical")
        found.append(benchmark.run_single_movie("tale", "raw").p_value)
    assert np.abs(np.sort(found) - (np.arange(runs) + 0.5) / runs).max() < 1.63 / runs**0.5


def test_slow_noise_scores_only_while_near_pairs_count(tmp_path):
    folder = write_movie(
        tmp_path / "m", story(0, 150), smooth_noise(np.random.default_rng(0), 153, 40), ["visual"] * 40
    )
    slow = smooth_noise(np.random.default_rng(1), 150, 40)
    every_pair, far = (
        BamsBenchmark(BamsConfig(folder, min_gap_seconds=gap)).run_single_movie("m", system(slow)).overall
        for gap in (0, 30)
    )
    assert every_pair > 0.08 > abs(far)


def test_a_clock_is_not_significant_against_a_brain_with_a_trend(tmp_path):
    rng = np.random.default_rng(0)
    trend = np.linspace(-1, 1, 153)[:, None] * rng.normal(size=40)
    folder = write_movie(tmp_path / "m", story(0, 150), trend + rng.normal(size=(153, 40)), ["visual"] * 40)
    score = BamsBenchmark(folder).run_single_movie("m", system(np.arange(150)))
    assert score.overall > 0.3
    assert score.p_value > 0.2
    assert score.null_interval[0] < score.overall < score.null_interval[1]
