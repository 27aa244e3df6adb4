// A fact as a row that opens on its evidence, and correcting one.

import { call, write } from "../api.js";
import { refresh } from "../place.js";
import { may } from "../session.js";
import { count, element, notes } from "../shared.js";
import { onDay, percent, seconds, spaced, statement } from "../words.js";
import { ask } from "./dialogs.js";
import { evidence } from "./episodes.js";
import { actions, button, field } from "./forms.js";
import { opening } from "./lists.js";
import { toast } from "./states.js";

export const hasEnded = (fact, at) => fact.t_valid_end !== null && seconds(fact.t_valid_end) <= (at ? seconds(`${at}Z`) : Date.now() / 1000);

/** `summary` has `subject`, `predicate`, `object`, `confidence`, `episodes`, `from`, `until` and `ended`. */
export function factSummary(where, summary, whole) {
  const { subject, predicate, object, confidence, episodes, from, until, ended } = summary;
  const text = element("div.grow.text", element("bdi", subject), " ", element("bdi.predicate", spaced(predicate)), " ", element("b", element("bdi", String(object))));
  const about = notes(until ? `${from} to ${until}` : `since ${from}`, `${percent(confidence)} sure`, episodes ? count(episodes, "episode") : "stated directly");
  return opening([text, about], async () => details(where, await whole(), ended), ended);
}

export function factRow(where, fact) {
  const period = { from: onDay(fact.t_valid_start), until: fact.t_valid_end && onDay(fact.t_valid_end) };
  return factSummary(where, { ...fact, ...period, episodes: fact.source_episodes.length, ended: hasEnded(fact, where.at) }, () => fact);
}

/** A recall also has the facts of teams, whose successors are not the scope's own. */
const unlessShared = (failure) => (failure.type === "not_found" ? null : Promise.reject(failure));

async function details(where, fact, ended) {
  const correctable = may("correct") && !where.at && !ended;
  const later = fact.superseded_by !== null && (await call("get_fact", { ...where, fact_id: fact.superseded_by }).catch(unlessShared));
  return [
    later && element("p.lead", "Replaced by: ", element("bdi", statement(later))),
    await evidence(where, "Evidence", fact.source_episodes, "Someone stated this directly, so no episode is behind it."),
    correctable && actions(button("Correct this fact", () => correct(where, fact))),
  ];
}

/** A number stays a number, and a truth value a truth value, if the new text reads as one. */
function like(old, text) {
  if (typeof old === "number" && String(Number(text)) === text) return Number(text);
  return typeof old === "boolean" && ["true", "false"].includes(text) ? text === "true" : text;
}

function correct({ scope }, fact) {
  const hint = "The old value stays in the history, and the episodes stay as they are.";
  const fields = field(`${fact.subject} ${spaced(fact.predicate)}`, "object", { value: String(fact.object), required: true, hint, onfocus: (event) => event.target.select() });
  ask("Correct this fact", fields, "Correct", async ({ object }) => {
    await write("correct", { scope, fact_id: fact.id, object: like(fact.object, object) });
    toast(`Corrected: ${statement({ ...fact, object })}`);
    return refresh;
  });
}
