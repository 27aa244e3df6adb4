// Elements, numbers, times and axes. Stored text reaches the page only through `element`, as text nodes.

const SVG_TAGS = new Set(["svg", "g", "line", "path", "rect", "circle", "text", "title"]);
const PAGE_ROWS = 100;
const DAY = 86400;
// Controls, and what hides or reorders text. Tabs and line breaks are shown as they are.
const INVISIBLE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\u{e0000}-\u{e007f}]/gu;

function visible(text) {
  return text.replace(INVISIBLE, (found) => `\\u${found.codePointAt(0).toString(16).padStart(4, "0")}`);
}

/** `element("p.quiet", {attributes}, ...children)`. Children that are null, false or "" are left out. */
function element(name, ...children) {
  const [tag, ...classes] = name.split(/[. ]/).filter(Boolean);
  const made = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  made.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [attribute, value] of Object.entries(children.shift())) made.setAttribute(attribute, value);
  }
  for (const child of children.flat()) {
    if (child) made.append(typeof child === "string" ? visible(child) : child);
  }
  return made;
}

const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const iso = (seconds) => new Date(seconds * 1000).toISOString();
const day = (seconds) => iso(seconds).slice(0, 10);
const minute = (seconds) => iso(seconds).slice(0, 16).replace("T", " ");
const tag = (word) => element(`span.tag.${word}`, word);
const scale = (from, to, low, high) => (value) => low + ((value - from) / (to - from || 1)) * (high - low);

/** A small grey line of the parts that are there. Each is isolated, so that one's direction can't move another. */
function notes(...parts) {
  const present = parts.filter(Boolean).map((part, place) => [place ? " · " : "", element("bdi", part)]);
  return element("div.quiet", present.flat());
}

/** Says so when the page holds only some of a kind. */
function shortfall(held, total, which) {
  return held < total ? ` The page holds ${which} ${number(held)} of ${number(total)}.` : "";
}

function panel(id) {
  const root = document.getElementById(id);
  const find = (selector) => root.querySelector(selector);
  return {
    chart: find(".chart"),
    list: find(".list"),
    search: find("input"),
    select: find("select"),
    reset: find(".status button"),
    say: (...parts) => find("[role=status]").replaceChildren(element("span", ...parts)),
    showEmpty(message) {
      root.classList.add("empty");
      root.append(element("p.nothing", message));
      find(".list")?.remove();
    },
  };
}

/** Puts a page of rows into a list, and a button that adds the next. */
function fill(list, items, row, whenNone = "Nothing matches.") {
  let shown = 0;
  const more = element("button");
  more.onclick = () => {
    more.before(...items.slice(shown, (shown += PAGE_ROWS)).map(row));
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    if (shown >= items.length) more.remove();
  };
  list.replaceChildren(items.length ? more : element("p.nothing", whenNone));
  list.scrollTop = 0;
  more.onclick();
}

/** Calls `draw(width, height)` for a chart's SVG children whenever its size changes. Returns a redraw. */
function drawn(chart, label, draw) {
  const redraw = () => {
    const { clientWidth: width, clientHeight: height } = chart;
    chart.replaceChildren(element("svg", { width, height, role: "group", "aria-label": label }, draw(width, height)));
  };
  new ResizeObserver(redraw).observe(chart);
  return redraw;
}

function timeAxis(from, to, left, right, y) {
  const span = to - from;
  const label = span > 5 * DAY ? day : span > 600 ? (at) => minute(at).slice(5) : (at) => iso(at).slice(11, 19);
  const gaps = Math.max(1, Math.min(4, Math.floor((right - left) / 130), span));
  return Array.from({ length: gaps + 1 }, (_, place) => {
    const anchor = place === 0 ? "start" : place === gaps ? "end" : "middle";
    const x = left + ((right - left) * place) / gaps;
    return element("text", { x, y, "text-anchor": anchor }, label(from + (span * place) / gaps));
  });
}

function valueAxis(values, y, left, right) {
  return values.flatMap((value) => [
    element("line.rule", { x1: left, x2: right, y1: y(value), y2: y(value) }),
    element("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, number(value)),
  ]);
}

/** A value that holds until the next point, as a line over a tinted area. */
function steps(points, end, floor) {
  const path = `M${points[0]}${points.map(([x, y]) => `H${x}V${y}`).join("")}H${end}`;
  return [element("path.area", { d: `${path}V${floor}H${points[0][0]}Z` }), element("path.line", { d: path })];
}
