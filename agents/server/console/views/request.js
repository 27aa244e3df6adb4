// A privacy request, from the search to the erasure.

import { call } from "../api.js";
import { columns, field, form, valuesOf } from "../parts/forms.js";
import { findingsOf, review } from "../parts/review.js";
import { card, empty, focusOn } from "../parts/states.js";
import { element } from "../shared.js";
import { lines } from "../words.js";

const TOPIC_FINDINGS = 200;

export function request({ scope }) {
  const outcome = element("div");
  const aliases = field("Other names, email addresses and numbers (optional)", "aliases", { rows: 2, hint: "One on each line." });
  const name = field("Full name", "name", { required: true, first: true });

  function onchange() {
    const { about } = valuesOf(search);
    aliases.hidden = about === "topic";
    name.querySelector("label").textContent = about === "topic" ? "Topic, such as “my health”" : "Full name";
  }

  async function submit({ about, name, aliases, reach }) {
    outcome.replaceChildren();
    const question = about === "topic" ? { topic: name, limit: TOPIC_FINDINGS } : { person: name, aliases: lines(aliases) };
    const found = await call("privacy_find", { ...question, scopes: reach ? [scope] : null });
    const none = empty(`Nothing was found on “${name}”.`, "Check the spelling, add other names, or look in all your scopes.");
    outcome.append(findingsOf(found).length ? review(found) : card(none));
    focusOn(outcome);
  }

  const reach = { "": "All your scopes", ...(scope && { one: `Only ${scope}` }) };
  const choices = columns(field("It is about", "about", { options: { person: "A person", topic: "A topic" }, onchange }), name, field("Look in", "reach", { options: reach }));
  const search = form([choices, aliases], "Find", submit);
  return [card(element("h2", "1. Find"), search), outcome];
}
