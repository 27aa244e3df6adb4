"""A small line chart as SVG, with no plotting library."""

import math

_WIDTH, _HEIGHT = 640, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 500, 28, 268
_COLOURS = ("#0b6bcb", "#c2410c", "#15803d", "#7e22ce", "#525252")
_LABEL_GAP = 14


def log_log_plot(xs, lines, x_title, y_title):
    """`lines` maps each name to its values at `xs`."""
    values = [value for line in lines.values() for value in line]
    steps = [step * 10.0**power for power in range(-3, 7) for step in (1, 2, 5)]
    low, high = max(s for s in steps if s <= min(values)), min(s for s in steps if s > max(values))

    def x_of(x):
        return round(_LEFT + (_RIGHT - _LEFT) * math.log(x / xs[0]) / (math.log(xs[-1] / xs[0]) or 1), 1)

    def y_of(y):
        return round(_BOTTOM - (_BOTTOM - _TOP) * math.log(y / low) / math.log(high / low), 1)

    parts = [
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>',
        _text(_LEFT - 8, 14, y_title, "end"),
    ]
    for tick in (step for step in steps if low <= step <= high):
        parts.append(f'<path d="M{_LEFT} {y_of(tick)}H{_RIGHT}" stroke="#e5e5e5"/>')
        parts.append(_text(_LEFT - 8, y_of(tick) + 4, f"{tick:g}", "end"))
    parts += [_text(x_of(x), _BOTTOM + 18, f"{x:,}", "middle") for x in xs]
    parts.append(_text((_LEFT + _RIGHT) / 2, _BOTTOM + 40, x_title, "middle"))
    label_y = -math.inf
    for (name, line), colour in zip(
        sorted(lines.items(), key=lambda item: -item[1][-1]), _COLOURS, strict=False
    ):
        points = [(x_of(x), y_of(y)) for x, y in zip(xs, line, strict=True)]
        path = " ".join(f"{x},{y}" for x, y in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in points]
        label_y = max(points[-1][1] + 4, label_y + _LABEL_GAP)
        parts.append(_text(_RIGHT + 10, label_y, name, "start", colour))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}"'
    return "\n".join([f'{head} font-family="sans-serif" font-size="12">', *parts, "</svg>\n"])


def _text(x, y, words, anchor, colour="#404040"):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'
