// The episodes: a histogram to zoom in on, and the list of those that pass the filters.

const COLUMN_PIXELS = 8;
const AXIS_PIXELS = 44;
const LISTED_SOURCES = 200;

function showTimeline(episodes) {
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

  function columnsIn(width) {
    const [from, to] = bounds();
    return Math.max(1, Math.min(Math.floor((width - AXIS_PIXELS) / COLUMN_PIXELS), to - from));
  }

  const redraw = drawn(view.chart, "Episodes over time", (width, height) => {
    const [from, to] = bounds();
    const counts = new Array(columnsIn(width)).fill(0);
    for (const row of rows) counts[Math.floor(((episodes.at[row] - from) * counts.length) / (to - from))]++;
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
  view.chart.onpointerdown = (down) => {
    if (down.button !== 0) return;
    const { left, width, height } = view.chart.getBoundingClientRect();
    const columns = columnsIn(width);
    const [columnAt, x] = [scale(AXIS_PIXELS, width, 0, columns), scale(0, columns, AXIS_PIXELS, width)];
    const column = (event) => Math.max(0, Math.min(columns - 1, Math.floor(columnAt(event.clientX - left))));
    const crossed = (event) => [Math.min(column(down), column(event)), Math.max(column(down), column(event)) + 1];
    const brush = view.chart.firstChild.appendChild(element("rect.brush", { height }));
    const release = () => (view.chart.onpointermove = view.chart.onpointerup = null);
    view.chart.setPointerCapture(down.pointerId);
    view.chart.onpointermove = (move) => {
      const [start, end] = crossed(move).map(x);
      brush.setAttribute("x", start);
      brush.setAttribute("width", end - start);
    };
    view.chart.onpointercancel = () => {
      release();
      brush.remove();
    };
    view.chart.onpointerup = (up) => {
      release();
      range = crossed(up).map(scale(0, columns, ...bounds())).map(Math.ceil);
      update();
    };
  };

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
