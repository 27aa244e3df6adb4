// Episodes over time, as columns to zoom in on.

import { AXIS_PIXELS, drawn, scale, timeAxis, valueAxis } from "./charts.js";
import { count, element, minute } from "./dom.js";

const COLUMN_PIXELS = 8;

export const columnsIn = (width) => Math.max(1, Math.floor((width - AXIS_PIXELS) / COLUMN_PIXELS));

/** `counted(width)` gives `{from, to, counts}`, and `zoom(from, to)` hears of a drag. Returns a redraw. */
export function histogram(chart, counted, zoom) {
  let shown;
  const redraw = drawn(chart, "Episodes over time", (width, height) => {
    const { from, to, counts } = (shown = counted(width));
    const [most, floor] = [Math.max(1, ...counts), height - 18];
    const [x, y] = [scale(0, counts.length, AXIS_PIXELS, width), scale(0, most, floor, 8)];
    const columns = counts.map((found, place) => {
      const top = Math.min(y(found), floor - 2);
      const box = { x: x(place) + 1, y: top, width: Math.min(x(1) - x(0) - 2, 40), height: floor - top, rx: 1.5 };
      const start = minute(from + ((to - from) * place) / counts.length);
      return found && element("rect.column", box, element("title", `${count(found, "episode")} from ${start}`));
    });
    return [...valueAxis([0, most], y, AXIS_PIXELS, width), ...columns, ...timeAxis(from, to, AXIS_PIXELS, width, height - 3)];
  });

  // A drag zooms to the columns that it crosses, and so a click to one.
  chart.onpointerdown = (down) => {
    if (down.button !== 0) return;
    const { left, width, height } = chart.getBoundingClientRect();
    const columns = shown.counts.length;
    const [columnAt, x] = [scale(AXIS_PIXELS, width, 0, columns), scale(0, columns, AXIS_PIXELS, width)];
    const column = (event) => Math.max(0, Math.min(columns - 1, Math.floor(columnAt(event.clientX - left))));
    const crossed = (event) => [Math.min(column(down), column(event)), Math.max(column(down), column(event)) + 1];
    const brush = chart.firstChild.appendChild(element("rect.brush", { height }));
    const release = () => (chart.onpointermove = chart.onpointerup = null);
    chart.setPointerCapture(down.pointerId);
    chart.onpointermove = (move) => {
      const [start, end] = crossed(move).map(x);
      brush.setAttribute("x", start);
      brush.setAttribute("width", end - start);
    };
    chart.onpointercancel = () => {
      release();
      brush.remove();
    };
    chart.onpointerup = (up) => {
      release();
      zoom(...crossed(up).map(scale(0, columns, shown.from, shown.to)).map(Math.ceil));
    };
  };
  return redraw;
}
