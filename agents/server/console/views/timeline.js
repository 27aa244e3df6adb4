import { call } from "../api.js";
import { episodeRow } from "../parts/episodes.js";
import { button, field, filters, valuesOf } from "../parts/forms.js";
import { PAGE, paged, tally } from "../parts/lists.js";
import { card, empty, load, nothingYet } from "../parts/states.js";
import { columnsIn, count, day, element, histogram, iso, minute } from "../shared.js";
import { seconds } from "../words.js";

export function timeline(where) {
  let zoomed = null; // finer than the days in the fields
  const date = (label, name) => field(label, name, { type: "date", max: "9999-12-31", oninput: () => (zoomed = null) });
  const fields = [field("Find words", "words", { type: "search", maxlength: 200 }), date("From", "start"), date("To", "end")];
  const bar = filters(fields, () => list.reload());

  function zoom(...range) {
    zoomed = range.length ? [range[0], range[1] - 0.001] : null;
    bar.querySelectorAll("[type=date]").forEach((input, place) => (input.value = zoomed ? day(zoomed[place]) : ""));
    list.reload();
  }

  const list = load(async () => {
    const given = { ...valuesOf(bar), ...(zoomed && { start: iso(zoomed[0]), end: iso(zoomed[1]) }) };
    const columns = Math.min(120, columnsIn(document.querySelector("main").clientWidth));
    const ask = (offset) => call("timeline", { ...where, ...given, columns, offset, limit: PAGE });
    const { episodes, start, end, counts } = await ask(0);
    const reset = (given.start || given.end) && button("Show all time", () => zoom());
    if (!episodes.total) {
      return reset || given.words ? empty("No episode fits.", "Try fewer words, or a longer time. ", reset) : nothingYet("episodes", where.at, "This scope is empty.");
    }
    const [chart, from, to] = [element("div.chart.histogram"), seconds(start), seconds(end)];
    histogram(chart, () => ({ from, to, counts }), zoom);
    const period = `${count(episodes.total, "episode")} from ${minute(from)} to ${minute(to - 1)}.`;
    return [
      chart,
      element("div.status", tally(period, !reset && " Drag across the chart to zoom in."), reset),
      paged(episodes, async (offset) => (await ask(offset)).episodes, episodeRow),
    ];
  });
  return card(bar, list);
}
