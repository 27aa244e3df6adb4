// The episodes: a histogram to zoom in on, and the list of those that pass the filters.

import { count, element, fill, minute, notes, panel, shortfall } from "./dom.js";
import { columnsIn, histogram } from "./histogram.js";

const LISTED_SOURCES = 200;

export function showTimeline(episodes) {
  const view = panel("timeline");
  if (!episodes.total) return view.showEmpty("No episodes yet.");

  const label = (field, row) => episodes[field].names[episodes[field].codes[row]];
  const superseded = new Set(episodes.superseded);
  const newestFirst = episodes.id.map((_, place) => episodes.id.length - 1 - place);
  let searchable = null; // built at the first search
  let range = null;
  let rows = newestFirst;
  const bounds = () => range ?? [episodes.at[0], episodes.at.at(-1) + 1];

  function episodeRow(row) {
    const speaker = label("speaker", row);
    const session = label("session", row);
    return element(
      superseded.has(row) ? "div.row.past" : "div.row",
      element("time", minute(episodes.at[row])),
      element(
        "div.grow",
        speaker && [element("b", element("bdi", speaker)), " "],
        element("bdi.text", episodes.text[row]),
        notes(`#${episodes.id[row]}`, label("source", row), session && `session ${session}`, superseded.has(row) && "superseded"),
      ),
    );
  }

  function wordsOf(row) {
    const labels = ["speaker", "source", "session"].map((field) => label(field, row) ?? "");
    return `#${episodes.id[row]} ${labels.join(" ")} ${episodes.text[row]}`.toLowerCase();
  }

  function update() {
    const words = view.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) searchable ??= episodes.id.map((_, row) => wordsOf(row));
    const [from, to] = bounds();
    const source = view.select.value === "" ? null : Number(view.select.value);
    rows = newestFirst.filter(
      (row) =>
        episodes.at[row] >= from &&
        episodes.at[row] < to &&
        (source === null || episodes.source.codes[row] === source) &&
        words.every((word) => searchable[row].includes(word)),
    );
    const when = range ? ` from ${minute(from)} to ${minute(to)}.` : ". Drag across the chart to zoom in.";
    view.say(count(rows.length, "episode") + when + shortfall(episodes.id.length, episodes.total, "the newest"));
    view.reset.hidden = !range;
    fill(view.list, rows, episodeRow);
    redraw();
  }

  function counted(width) {
    const [from, to] = bounds();
    const counts = new Array(Math.min(columnsIn(width), to - from)).fill(0);
    for (const row of rows) counts[Math.floor(((episodes.at[row] - from) * counts.length) / (to - from))]++;
    return { from, to, counts };
  }

  const redraw = histogram(view.chart, counted, (...zoomed) => {
    range = zoomed;
    update();
  });

  const sources = episodes.source.names.slice(0, LISTED_SOURCES);
  view.select.append(
    element("option", { value: "" }, "All sources"),
    ...sources.map((name, value) => element("option", { value }, name ?? "(no source)")),
  );
  view.select.hidden = sources.length < 2 || episodes.source.names.length > LISTED_SOURCES;
  view.select.onchange = view.search.oninput = update;
  view.reset.onclick = () => {
    range = null;
    update();
  };
  update();
}
