// Legal holds. Retention rules and blocked names are listed with them, since they are released in the same way.

import { call, write } from "../api.js";
import { ask, askFinal } from "../parts/dialogs.js";
import { button, field, filters, tick, valuesOf } from "../parts/forms.js";
import { listOf } from "../parts/lists.js";
import { card, empty, load, toast } from "../parts/states.js";
import { reachesAll } from "../session.js";
import { count, element, notes, number } from "../shared.js";
import { badge, lines, onDay, target } from "../words.js";

const DAY = 86400;
const TARGETS = { concept: "All that mentions a name", source: "All from one source", session: "One session", scope: "Whole scopes" };
const KINDS = {
  hold: { what: (rule) => `${target(rule)}, ${count(rule.events_held, "record")}`, effect: "Purges that it kept back can then go on, and may do so by themselves." },
  retention: { what: (rule) => `Erases after ${number(rule.max_age_seconds / DAY)} days${rule.source ? `, from ${rule.source}` : ""}`, effect: "Old episodes will no longer be erased by it." },
  block: { what: (rule) => `${rule.action === "flag" ? "Flags" : "Refuses"} writes that have certain names`, effect: "Its names can then be stored again." },
};

export function holds({ scope }) {
  function release(rule) {
    const fields = [element("p", element("b", element("bdi", rule.reason))), element("p", KINDS[rule.kind].effect), field("Reason (optional)", "reason")];
    askFinal(`Release this ${rule.kind}?`, fields, "Release", async ({ reason }) => {
      await call("privacy_release", { rule_id: rule.id, reason });
      toast("It is released.");
      return list.reload;
    });
  }

  function row(rule) {
    const ended = rule.released_at !== null;
    const about = notes(KINDS[rule.kind].what(rule), `in ${rule.scopes?.join(", ") ?? "every scope"}`, `since ${onDay(rule.at)}`, ended && `released ${onDay(rule.released_at)}`);
    const late = rule.purges_under_way?.length > 0 && element("p.warning", `It came too late for the purge of #${rule.purges_under_way.join(", #")}.`);
    const body = element("div.grow", element("bdi.text", rule.reason), " ", badge(ended ? "weak" : "paused", rule.kind), about, late);
    return element(ended ? "div.row.past" : "div.row", body, !ended && button("Release…", () => release(rule)));
  }

  const bar = filters([tick("Include those that were released", "released"), button("Place a hold…", () => place(scope, list.reload), "primary")], () => list.reload());
  const none = empty("No hold is in force.", "Place one when something must be kept, such as for a court case.");
  const list = load(() => listOf((page) => call("privacy_rules", { ...valuesOf(bar), ...page }), row, none));
  return card(bar, list);
}

function place(scope, then) {
  const value = field("The name, source or session", "value", { required: true });
  const hint = reachesAll() ? "One on each line. Leave it empty for every scope." : "One on each line.";
  const scopes = field("In these scopes", "scopes", { rows: 2, required: !reachesAll(), hint });
  if (!reachesAll()) scopes.querySelector("textarea").value = scope ?? "";
  const onchange = (event) => (value.hidden = value.querySelector("input").disabled = event.target.value === "scope");
  const reason = field("Reason", "reason", { required: true, placeholder: "Case 4", hint: "It stays in the audit trail for ever, so leave names out." });
  ask("Place a legal hold", [field("What to keep", "kind", { options: TARGETS, onchange }), value, scopes, reason], "Place the hold", async (given) => {
    const names = lines(given.scopes);
    const hold = await write("privacy_hold", { target: { [given.kind]: given.value ?? true }, scopes: names.length ? names : null, reason: given.reason });
    toast(`The hold covers ${count(hold.events_held, "record")} so far, and any that come later.`);
    return then;
  });
}
