"""Scoring memory systems against brain data."""

from typing import Annotated

import typer

from mnemolog import BamsBenchmark, BamsConfig
from mnemolog.bams import page
from mnemolog.cli import progress, views
from mnemolog.cli.options import Common
from mnemolog.cli.output import Result

Names = list[str] | None


def bams(
    common: Common,
    dataset: Annotated[str, typer.Argument(metavar="DATASET_DIR", help="One movie, or a folder of them.")],
    system: Annotated[
        Names,
        typer.Option(
            metavar="NAME", help="mnemolog, mnemolog-state, raw, random, drift or wordcount. Repeatable."
        ),
    ] = None,
    movie: Annotated[Names, typer.Option(metavar="NAME", help="Only this movie. Repeatable.")] = None,
    network: Annotated[Names, typer.Option(metavar="NAME", help="Only this network. Repeatable.")] = None,
    report: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write it as .html, with plots, or .json.")
    ] = None,
    window: Annotated[float, typer.Option(metavar="SECONDS", help="The length of a window.")] = 6.0,
    lag: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Of the response; the data set's if not given.")
    ] = None,
    min_gap: Annotated[
        float, typer.Option(metavar="SECONDS", help="Leave out pairs that are closer.")
    ] = 30.0,
    media: Annotated[bool, typer.Option(help="Use the data set's video and audio.")] = True,
    seed: Annotated[int, typer.Option(metavar="N", help="For random and drift.")] = 1,
) -> Result:
    """Score how closely memory signatures follow recorded brain activity.

    It needs no store. With no --system it scores them all.

    \b
    Examples:
      mnemolog bams ./pieman --report bams.html
      mnemolog bams ./pieman --system mnemolog --encoder lexical --json
    """
    config = BamsConfig(dataset, movie, network, report, window, lag, min_gap, media, seed)
    with progress.bar("Reading the data set") as show:
        benchmark = BamsBenchmark(config, common.config())
        found = benchmark.run_full_suite(system, lambda name: show(f"Scoring {name}", 0))
    first = next(iter(found.systems.values()))
    summary = {
        "Ground truth": first.ground_truth,
        "Encoder": found.reproduction["encoder"],
        "Noise ceiling": "unknown" if first.noise_ceiling is None else f"{first.noise_ceiling:.3f}",
        **({"Absent networks": ", ".join(first.absent_networks)} if first.absent_networks else {}),
        **({"Report": report} if report else {}),
    }
    by_network = [
        (
            name,
            *(_marked(one.score, one.p_value) for one in (s.networks[name] for s in found.systems.values())),
        )
        for name in first.networks
    ]
    tables: list[views.Part] = [
        views.Rows(page.HEADERS, page.rows(found)),
        "",
        views.Rows(["Network", *found.systems], by_network),
    ]
    return Result(
        found, [summary, "", *tables, f"* p under {page.SIGNIFICANT}, not corrected for the number of tests"]
    )


def _marked(score: float, p_value: float) -> str:
    return f"{score:+.3f}{'*' if p_value < page.SIGNIFICANT else ''}"
