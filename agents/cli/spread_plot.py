"""The chart that `simulate --plot` writes: a rumour's reach on the main line, and in a branch without it."""

import math
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from mnemolog.simulation import Reach

_WIDTH, _HEIGHT = 760, 440
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 730, 110, 385
_MAIN, _BRANCH, _INK, _GRID = "#0072b2", "#d55e00", "#333333", "#e3e3e3"
_MEASURES = (("remember hearing it", "none"), ("believe it", "6 4"))  # words and dashes, by `Reach`'s field
_MOST_MARKS = 8


def draw(main: Sequence[Reach], branch: Sequence[Reach], parted_at: int, agents: int) -> bytes:
    """An SVG image. Each sequence has an entry for every tick from 0."""
    ticks, y_step = len(main) - 1, _step(highest := max(1, *(one.heard for one in (*main, *branch))))
    top = math.ceil(highest / y_step) * y_step

    def x(tick: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * tick / ticks, 1)

    def y(count: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * count / top, 1)

    chart = _Chart(f"A rumour among {agents:,} agents, with and without its source")
    for count in range(0, top + 1, y_step):
        chart.line([(_LEFT, y(count)), (_RIGHT, y(count))], _GRID, width=1)
        chart.text(_LEFT - 8, y(count) + 4, f"{count:,}", "end")
    for tick in range(0, ticks + 1, _step(ticks)):
        chart.text(x(tick), _BOTTOM + 20, f"{tick:,}", "middle")
    chart.text((_LEFT + _RIGHT) / 2, _BOTTOM + 42, "Tick", "middle")
    chart.text(_LEFT - 8, _TOP - 14, "Agents", "end")
    chart.line([(x(parted_at), _TOP - 8), (x(parted_at), _BOTTOM)], _INK, "2 3", width=1)
    anchor = "start" if parted_at < ticks / 4 else "end" if parted_at > ticks * 3 / 4 else "middle"
    chart.text(x(parted_at), _TOP - 14, "The branch unlearns the source", anchor)
    for measure, (words, dashes) in enumerate(_MEASURES):
        counts = [one[measure] for one in main]
        later = [(tick, one[measure]) for tick, one in enumerate(branch) if tick >= parted_at]
        lines = [
            (f"Main line: {counts[-1]:,} {words}", _MAIN, list(enumerate(counts))),
            (f"Branch: {later[-1][1]:,} {words}", _BRANCH, [(parted_at, counts[parted_at]), *later]),
        ]
        for column, (label, colour, points) in enumerate(lines):
            chart.line([(x(tick), y(count)) for tick, count in points], colour, dashes)
            left, level = _LEFT + 290 * column, 50 + 19 * measure
            chart.line([(left, level), (left + 26, level)], colour, dashes)
            chart.text(left + 34, level + 4, label)
    return chart.svg()


def _step(highest: int) -> int:
    """The least round distance between an axis's marks that does not crowd them."""
    steps: Iterator[int] = (
        first * 10**power for power in range(len(str(highest)) + 1) for first in (1, 2, 5)
    )
    return next(step for step in steps if highest <= step * _MOST_MARKS)


class _Chart:
    def __init__(self, title: str) -> None:
        size = {"width": str(_WIDTH), "height": str(_HEIGHT)}
        font = {"font-family": "sans-serif", "font-size": "13", "fill": _INK}
        frame = {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {_WIDTH} {_HEIGHT}", "role": "img"}
        self._root = ElementTree.Element("svg", frame | size | font)
        ElementTree.SubElement(self._root, "title").text = title
        ElementTree.SubElement(self._root, "rect", size, fill="white")
        self.text(_LEFT, 28, title).attrib.update({"font-size": "16", "font-weight": "bold"})

    def text(self, x: float, y: float, words: str, anchor: str = "start") -> ElementTree.Element:
        element = ElementTree.SubElement(self._root, "text", {"text-anchor": anchor}, x=str(x), y=str(y))
        element.text = words
        return element

    def line(
        self, points: Sequence[tuple[float, float]], colour: str, dashes: str = "none", width: float = 2.5
    ) -> None:
        style = {"fill": "none", "stroke": colour, "stroke-width": str(width), "stroke-dasharray": dashes}
        ElementTree.SubElement(self._root, "polyline", style, points=" ".join(f"{x},{y}" for x, y in points))

    def svg(self) -> bytes:
        ElementTree.indent(self._root)
        return ElementTree.tostring(self._root, "unicode").encode() + b"\n"
