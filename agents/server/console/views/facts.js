import { call } from "../api.js";
import { factRow } from "../parts/facts.js";
import { field, filters, tick, valuesOf } from "../parts/forms.js";
import { listOf, tally } from "../parts/lists.js";
import { card, empty, load, nothingYet } from "../parts/states.js";
import { count } from "../shared.js";

export function facts(where) {
  const fields = [
    field("Find words", "words", { type: "search", maxlength: 200 }),
    field("True on this day", "day", { type: "date", max: "9999-12-31" }),
    tick("Include those that have ended", "history"),
  ];
  const bar = filters(fields, () => list.reload());
  const list = load(() => {
    const { words, day, history } = valuesOf(bar);
    const asked = { ...where, words, history, as_of: day && `${day}T23:59:59Z` };
    const none = words || day ? empty("No fact fits.", "Try fewer words, or another day.") : nothingYet("facts", where.at, "They are read from sentences such as “Ana lives in Oslo”.");
    const above = (total) => tally(`${count(total, "fact")}. Open one to see its evidence.`);
    return listOf((page) => call("facts", { ...asked, ...page }), (fact) => factRow(where, fact), none, above);
  });
  return card(bar, list);
}
