"""A BAMS report as one HTML page, with no script and nothing to fetch."""

import math
from collections.abc import Iterable, Mapping
from html import escape

from mnemolog.workers.bams.records import BamsReport, BamsScore, NetworkScore

SIGNIFICANT = 0.05
_WIDTH, _LEFT, _RIGHT, _ROW = 480, 112, 372, 22
_LABEL_CHARS = 16
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2024; background: #fff; max-width: 64rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { font-size: 1.1rem; margin: 1.8rem 0 .4rem; border-bottom: 1px solid #ccd0d5 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .15rem 1.5rem .15rem 0 } th { font-weight: normal; color: #555c64 }
th { white-space: nowrap } .scroll { overflow-x: auto }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr));
         gap: 1rem 2rem }
figure { margin: 0 } figcaption { font-weight: 600 }
svg { width: 100%; font-size: 12px; fill: #1c2024 } svg .faint { fill: #555c64 }
.null { fill: #cfd4da } .zoom { fill: #bfdbfe } .axis { stroke: #8b929a }
.ceiling { stroke: #b45309; stroke-width: 3 }
circle { fill: #fff; stroke: #1d4ed8; stroke-width: 2 } circle.significant { fill: #1d4ed8 }
"""


def render(report: BamsReport) -> str:
    first = next(iter(report.systems.values()))
    panels = {"Mean of the networks": {name: _overall(score) for name, score in report.systems.items()}}
    for network in first.networks:
        title = network.replace("_", " ").capitalize()
        panels[title] = {name: score.networks[network] for name, score in report.systems.items()}
    shown = [
        x for panel in panels.values() for one in panel.values() for x in (one.score, *one.null_interval)
    ]
    span = math.floor(min(*shown, 0) * 50) / 50, math.ceil(max(*shown, 0.001) * 50) / 50
    plots = "".join(_figure(title, panel, span) for title, panel in panels.items())
    absent = ", ".join(first.absent_networks)
    settings = {
        name.replace("_", " "): value for name, value in report.reproduction.items() if name != "movies"
    }
    movies = [
        (
            name,
            movie["windows"],
            f"{movie['pairs']:,}",
            movie["lag_seconds"],
            ", ".join(movie["modalities"]),
            _pairs(movie["parcels"]),
        )
        for name, movie in report.reproduction["movies"].items()
    ]
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>BAMS report</title><style>{_STYLE}</style>
<h1>Brain-aligned memory similarity</h1>
<p>Ground truth: <b>{escape(first.ground_truth)}</b>.
{f"Not in the data set, and left out of the mean: {escape(absent)}." if absent else ""}</p>
{_table(HEADERS, rows(report))}
<h2>Against the null and the ceiling</h2>
<p>A dot is a score, filled if p is under {SIGNIFICANT}. The grey band has the middle 95% of the scores that
the same signatures get when shifted in time, around what elapsed time alone explains.
The strip under each plot shows its range, in blue, beside the
noise ceiling: what a perfect model could reach. The p-values are one-sided, and not
corrected for the number of plots.</p>
<div class="plots">{plots}</div>
<h2>How it was run</h2>
<p>Mnemolog {escape(report.version)}, {report.timestamp:%Y-%m-%d %H:%M} UTC,
with {escape(_pairs(settings))}.</p>
{_table(["Movie", "Windows", "Pairs", "Lag (s)", "Stimulus", "Parcels"], movies)}
</html>
"""


HEADERS = ["System", "Score", "p", "Null, middle 95%", "Share of ceiling"]


def rows(report: BamsReport) -> list[tuple[str, ...]]:
    return [
        (
            name,
            f"{score.overall:+.3f}",
            _p(score.p_value),
            "{:+.3f} to {:+.3f}".format(*score.null_interval),
            f"{score.overall / score.noise_ceiling:.1%}" if score.noise_ceiling else "unknown",
        )
        for name, score in report.systems.items()
    ]


def _overall(score: BamsScore) -> NetworkScore:
    return NetworkScore(score.overall, score.p_value, score.null_interval, score.noise_ceiling)


def _p(value: float) -> str:
    return f"{value:.3f}" if value >= 0.001 else "<0.001"


def _pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())


def _table(headers: Iterable[str], body: Iterable[Iterable[object]]) -> str:
    head = "".join(f"<th>{escape(header)}</th>" for header in headers)
    cells = ("".join(f"<td>{escape(str(cell))}</td>" for cell in row) for row in body)
    return f'<div class="scroll"><table><tr>{head}</tr><tr>{"</tr><tr>".join(cells)}</tr></table></div>'


def _figure(title: str, panel: Mapping[str, NetworkScore], span: tuple[float, float]) -> str:
    bottom, zero = len(panel) * _ROW + 4, _x(0, span)
    marks = [f'<line class="axis" x1="{zero}" x2="{zero}" y1="0" y2="{bottom}"/>']
    for row, (name, one) in enumerate(panel.items()):
        y, label = (
            row * _ROW + _ROW // 2,
            name if len(name) <= _LABEL_CHARS else f"{name[: _LABEL_CHARS - 1]}…",
        )
        kind = "significant" if one.p_value < SIGNIFICANT else "chance"
        marks += [
            _text(_LEFT - 10, y + 4, label, "end"),
            _band("null", one.null_interval, span, y),
            f'<circle class="{kind}" cx="{_x(one.score, span)}" cy="{y}" r="4"/>',
            _text(_RIGHT + 10, y + 4, f"{one.score:+.3f}, p {_p(one.p_value)}", "start", "faint"),
        ]
    marks.append(f'<line class="axis" x1="{_LEFT}" x2="{_RIGHT}" y1="{bottom}" y2="{bottom}"/>')
    ticks = [0, *(end for end in span if abs(_x(end, span) - zero) > 28)]
    marks += [_text(_x(tick, span), bottom + 14, f"{tick:g}", "middle", "faint") for tick in ticks]
    marks += _ceiling(next(iter(panel.values())).noise_ceiling, span, bottom + 32)
    drawing = (
        f'<svg viewBox="0 0 {_WIDTH} {bottom + 44}" role="img" aria-label="{title}">{"".join(marks)}</svg>'
    )
    return f"<figure><figcaption>{title}</figcaption>{drawing}</figure>"


def _ceiling(ceiling: float | None, span: tuple[float, float], y: int) -> list[str]:
    if ceiling is None:
        return [_text(_LEFT, y + 4, "No noise ceiling: the data has no halves", "start", "faint")]
    whole = span[0], 1.0
    x = _x(ceiling, whole)
    return [
        _text(_LEFT - 10, y + 4, "whole scale, to 1", "end", "faint"),
        f'<line class="axis" x1="{_LEFT}" x2="{_RIGHT}" y1="{y}" y2="{y}"/>',
        _band("zoom", span, whole, y),
        f'<line class="ceiling" x1="{x}" x2="{x}" y1="{y - 7}" y2="{y + 7}"/>',
        _text(_RIGHT + 10, y + 4, f"ceiling {ceiling:.2f}", "start", "faint"),
    ]


def _x(value: float, span: tuple[float, float]) -> float:
    return round(_LEFT + (value - span[0]) / (span[1] - span[0]) * (_RIGHT - _LEFT), 1)


def _band(kind: str, ends: tuple[float, float], span: tuple[float, float], y: int) -> str:
    low, high = (_x(end, span) for end in ends)
    return f'<rect class="{kind}" x="{low}" y="{y - 6}" width="{high - low:.1f}" height="12" rx="2"/>'


def _text(x: float, y: int, text: str, anchor: str, kind: str = "plain") -> str:
    return f'<text class="{kind}" x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
