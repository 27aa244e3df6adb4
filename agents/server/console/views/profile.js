import { call } from "../api.js";
import { factRow } from "../parts/facts.js";
import { field, filters, valuesOf } from "../parts/forms.js";
import { card, empty, load, nothingYet, notice } from "../parts/states.js";
import { link } from "../place.js";
import { count, element, fill, number } from "../shared.js";

const TOKEN_BUDGET = 4000;
const DEFAULT_SPEAKER = "user";
let chosen = {}; // the scope and the name that were last looked at, so that a correction comes back to them

export function profile(where) {
  return load(async () => {
    const [stats, speakers] = await Promise.all([call("stats", where), call("speakers", where)]);
    if (!stats.episodes && !stats.facts) return card(nothingYet("memories", where.at, "This scope is empty."));
    const usual = speakers.items.includes(DEFAULT_SPEAKER) ? DEFAULT_SPEAKER : (speakers.items[0] ?? DEFAULT_SPEAKER);
    const names = element("datalist", { id: "speakers" }, speakers.items.map((value) => element("option", { value })));
    const value = chosen.scope === where.scope && chosen.name;
    const hint = speakers.total > 1 && `${number(speakers.total)} people speak here. Type any name.`;
    const bar = filters([field("Whose profile", "name", { list: "speakers", value, placeholder: usual, hint }), names], () => facts.reload());
    const facts = load(() => {
      chosen = { scope: where.scope, name: valuesOf(bar).name };
      return person(where, chosen.name || usual);
    });
    const unread = stats.pending > 0 && notice(`${count(stats.pending, "episode")} yet to be read. Come back soon for more facts.`);
    return [unread, element("div.figures", figure(stats.episodes, "episode", "timeline"), figure(stats.facts, "fact", "facts")), card(bar, facts)];
  });
}

const figure = (total, noun, view) => element("a.card", { href: link({ view }) }, element("b", number(total)), ` ${noun}${total === 1 ? "" : "s"}`);

async function person(where, name) {
  const found = await call("profile", { ...where, name, token_budget: TOKEN_BUDGET });
  const all = element("a", { href: link({ view: "facts" }) }, "look through all the facts");
  if (!found.facts.length) return empty(`Nothing is known about “${name}”.`, "Type another name, or ", all, ".");
  const list = element("div.rows");
  fill(list, found.facts, (fact) => factRow(where, fact));
  const rest = found.omitted > 0 && element("p.lead", `${number(found.omitted)} more did not fit. You can `, all, ".");
  return [element("div.heading", element("h2", element("bdi", found.name)), element("p.tally", "Open a fact to see its evidence, or to correct it.")), list, rest];
}
