import { call } from "../api.js";
import { factSummary } from "../parts/facts.js";
import { field } from "../parts/forms.js";
import { card, load, nothingYet } from "../parts/states.js";
import { day, element, panel, showConcepts } from "../shared.js";
import { badge } from "../words.js";

export function graph(where) {
  function row(fact, subject) {
    const period = { from: day(fact.from), until: fact.until !== null && day(fact.until), ended: !fact.holds };
    const summary = { ...fact, ...period, subject, object: fact.value, episodes: fact.evidence };
    return factSummary(where, summary, () => call("get_fact", { ...where, fact_id: fact.id }));
  }

  return load(async () => {
    const { concepts, facts } = (await call("inspect", { ...where, max_episodes: 1 })).contents;
    if (!concepts.total) return card(nothingYet("people, places or things", where.at, "They come from the names in episodes."));
    const legend = [...new Set(concepts.shown.map((one) => one.type))].map((type) => [badge(type, type), " "]);
    const root = card(
      element("div.filters", field("Find a name", "name", { type: "search" }), element("p", legend)),
      element("div.chart.graph"),
      element("div.status", element("span", { role: "status" }), element("button", { type: "button", hidden: true }, "Show all")),
      element("div.list.rows"),
    );
    showConcepts(panel(root), concepts, facts, row);
    return root;
  });
}
