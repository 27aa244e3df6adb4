// Scales, axes and step lines.

import { day, element, iso, minute, number } from "./dom.js";

const DAY = 86400;
const SPARK = { width: 120, height: 30 };
export const AXIS_PIXELS = 44;

export const scale = (from, to, low, high) => (value) => low + ((value - from) / (to - from || 1)) * (high - low);

/** Calls `draw(width, height)` for a chart's SVG children whenever its size changes. Returns a redraw. */
export function drawn(chart, label, draw) {
  const redraw = () => {
    const { clientWidth: width, clientHeight: height } = chart;
    if (!width) return; // it is hidden, or not in the page
    chart.replaceChildren(element("svg", { width, height, role: "group", "aria-label": label }, draw(width, height)));
  };
  new ResizeObserver(redraw).observe(chart);
  return redraw;
}

export function timeAxis(from, to, left, right, y) {
  const span = to - from;
  const label = span > 5 * DAY ? day : span > 600 ? (at) => minute(at).slice(5) : (at) => iso(at).slice(11, 19);
  const gaps = Math.max(1, Math.min(4, Math.floor((right - left) / 130), span));
  return Array.from({ length: gaps + 1 }, (_, place) => {
    const anchor = place === 0 ? "start" : place === gaps ? "end" : "middle";
    const x = left + ((right - left) * place) / gaps;
    return element("text", { x, y, "text-anchor": anchor }, label(from + (span * place) / gaps));
  });
}

export function valueAxis(values, y, left, right) {
  return values.flatMap((value) => [
    element("line.rule", { x1: left, x2: right, y1: y(value), y2: y(value) }),
    element("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, number(value)),
  ]);
}

/** A value that holds until the next point, as a line over a tinted area. */
export function steps(points, end, floor) {
  const path = `M${points[0]}${points.map(([x, y]) => `H${x}V${y}`).join("")}H${end}`;
  return [element("path.area", { d: `${path}V${floor}H${points[0][0]}Z` }), element("path.line", { d: path })];
}

/** Points of [time, confidence] between two times, with a margin in which the latest change shows. */
export function sparkline(points, from, to, held) {
  const [x, y] = [scale(from, to, 0, SPARK.width - 10), scale(0, 1, SPARK.height - 1, 1)];
  return element(
    held ? "svg" : "svg.withdrawn",
    { ...SPARK, role: "img", "aria-label": "Confidence over time" },
    element("line.rule", { x1: 0, x2: SPARK.width, y1: y(0.5), y2: y(0.5) }),
    steps(points.map(([at, confidence]) => [x(at), y(confidence)]), SPARK.width, SPARK.height),
  );
}
