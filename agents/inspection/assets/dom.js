// Elements, numbers, times and lists. Stored text reaches the page only through `element`, as text nodes.

const SVG_TAGS = new Set(["svg", "g", "line", "path", "rect", "circle", "text", "title"]);
const PAGE_ROWS = 100;
// Controls, and what hides or reorders text. Tabs and line breaks are shown as they are.
const INVISIBLE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\u{e0000}-\u{e007f}]/gu;

export function visible(text) {
  return text.replace(INVISIBLE, (found) => `\\u${found.codePointAt(0).toString(16).padStart(4, "0")}`);
}

/** `element("p.quiet", {attributes}, ...children)`. What is null or false is left out, as is an empty child. */
export function element(name, ...children) {
  const [tag, ...classes] = name.split(/[. ]/).filter(Boolean);
  const made = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  made.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [attribute, value] of Object.entries(children.shift())) {
      if (typeof value === "function") made[attribute] = value;
      else if ((value ?? false) !== false) made.setAttribute(attribute, value);
    }
  }
  for (const child of children.flat(Infinity)) {
    if (child) made.append(typeof child === "string" ? visible(child) : child);
  }
  return made;
}

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const iso = (seconds) => new Date(seconds * 1000).toISOString();
export const day = (seconds) => iso(seconds).slice(0, 10);
export const minute = (seconds) => iso(seconds).slice(0, 16).replace("T", " ");
export const tag = (word) => element(`span.tag.${word}`, word);

/** A small grey line of the parts that are there. Each is isolated, so that one's direction can't move another. */
export function notes(...parts) {
  const present = parts.filter(Boolean).map((part, place) => [place ? " · " : "", element("bdi", part)]);
  return element("div.quiet", present.flat());
}

/** Says so when the page holds only some of a kind. */
export function shortfall(held, total, which) {
  return held < total ? ` The page holds ${which} ${number(held)} of ${number(total)}.` : "";
}

/** The parts of a section, or of the one with this id. */
export function panel(section) {
  const root = typeof section === "string" ? document.getElementById(section) : section;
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

/** Puts rows before a "Show more" button. The focus goes to the first, since the button moves on or goes. */
export function extend(more, rows, left) {
  more.before(...rows);
  if (document.activeElement === more && rows.length) {
    rows[0].tabIndex = -1;
    rows[0].focus();
  }
  more.textContent = `Show more (${number(left)} left)`;
  if (left <= 0) more.remove();
}

/** Puts a page of rows into a list, and a button that adds the next. */
export function fill(list, items, row, whenNone = "Nothing matches.") {
  let shown = 0;
  const more = element("button.more", { type: "button" });
  more.onclick = () => extend(more, items.slice(shown, (shown += PAGE_ROWS)).map(row), items.length - shown);
  list.replaceChildren(items.length ? more : element("p.nothing", whenNone));
  list.scrollTop = 0;
  more.onclick();
}
