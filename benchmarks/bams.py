"""BAMS on a data set: each system's score and time, how often chance passes for a signal, and a calibration.

python benchmarks/bams.py DATASET_DIR
"""

import argparse
import tempfile
import time
from types import SimpleNamespace

import numpy as np
from measuring import print_table

from mnemolog import BamsBenchmark, BamsConfig, Memory
from mnemolog.bams import page, systems


def scores(folder):
    started = time.perf_counter()
    benchmark, turns = BamsBenchmark(folder), []
    report = benchmark.run_full_suite(on_system=lambda _: turns.append(time.perf_counter()))
    seconds = np.diff([*turns, ended := time.perf_counter()])
    rows = [(*row, f"{took:.1f}") for row, took in zip(page.rows(report), seconds, strict=True)]
    print_table([*page.HEADERS, "Seconds"], rows)
    print(
        f"Noise ceiling {report.systems['raw'].noise_ceiling:.3f}; all systems in {ended - started:.1f} s\n"
    )


def chance(folder, draws):
    benchmark, rows = BamsBenchmark(folder), []
    for kind in systems.Random, systems.Drift:
        single = (SimpleNamespace(name=str(n), replay_stimulus=kind(n).replay_stimulus) for n in range(draws))
        found = list(benchmark.run_full_suite(single).systems.values())
        overall = [score.overall for score in found]
        passed = sum(score.p_value < 0.05 for score in found)
        rows.append((kind.name, f"{np.mean(overall):+.3f}", f"{np.std(overall):.3f}", f"{passed} of {draws}"))
    print_table(["Seeds of", "Mean score", "Standard deviation", "With p under 0.05"], rows)


def without_the_gap(folder):
    report = BamsBenchmark(BamsConfig(folder, min_gap_seconds=0)).run_full_suite(["raw", "drift"])
    print(
        "With near pairs counted:",
        ", ".join(f"{name} {s.overall:+.3f}" for name, s in report.systems.items()),
    )


def calibration(folder):
    with tempfile.TemporaryDirectory() as store, Memory.open(store) as db:
        fit = db.recalibrate(folder)
    print(
        f"Calibration: threshold {fit.theta_brain:.2f}, r {fit.fit_correlation:+.3f} where fitted and "
        f"{fit.pearson_correlation:+.3f} held out (p {fit.p_value:.2f}); {'weak' if fit.weak else 'not weak'}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("--draws", type=int, default=100)
    arguments = parser.parse_args()
    scores(arguments.dataset)
    chance(arguments.dataset, arguments.draws)
    without_the_gap(arguments.dataset)
    calibration(arguments.dataset)
