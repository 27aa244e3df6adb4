// Looking at a scope as it stood at a past time.

import { go } from "../place.js";
import { element } from "../shared.js";
import { ask } from "./dialogs.js";
import { button, field } from "./forms.js";
import { notice } from "./states.js";

export function pastButton(at) {
  const now = new Date().toISOString().slice(0, 19);
  const hint = "You see what had been stored by then. What has been erased stays hidden.";
  const moment = () => field("Date and time (UTC)", "at", { type: "datetime-local", step: 1, required: true, value: at ?? now, max: "9999-12-31T23:59", hint });
  return button(at ? "Change the time" : "Look at a past time", () => ask("Look at a past time", moment(), "Show", async (values) => () => go(values)));
}

export function pastBanner(at) {
  const text = element("span", "This is the memory as it stood at ", element("b", `${at.replace("T", " ")} UTC`), ".");
  return notice(text, button("Back to now", () => go({ at: null })));
}
