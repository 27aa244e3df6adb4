import { call } from "../api.js";
import { ask } from "../parts/dialogs.js";
import { button, field, filters, valuesOf } from "../parts/forms.js";
import { listOf, tally } from "../parts/lists.js";
import { card, empty, load } from "../parts/states.js";
import { go, here, link } from "../place.js";
import { may, reachesAll, session } from "../session.js";
import { count, element } from "../shared.js";

export function scopes() {
  const view = here().view === "scopes" ? "profile" : here().view;
  const row = (scope) => element("a.row.choice", { href: link({ view, scope }) }, element("bdi.grow", scope));
  const search = field("Find a scope", "contains", { type: "search", first: true, placeholder: "Any part of its name" });
  const bar = filters([search, may("observe") && button("New scope", start)], () => list.reload());
  const list = load(() => {
    const { contains } = valuesOf(bar);
    const none = contains
      ? empty("No scope has that in its name.", "Try fewer letters.")
      : empty("There are no scopes yet.", may("observe") ? "Press New scope, and write its first note." : "One appears here once something is stored in it.");
    return listOf((page) => call("scopes", { ...page, contains }), row, none, (total) => tally(count(total, "scope")));
  });
  return card(bar, list);
}

function start() {
  const hint = reachesAll() ? "Such as ana, or acme/ana." : `Your key reaches ${session.caller.key.scopes.join(", ")}.`;
  ask("New scope", field("Name", "scope", { required: true, hint }), "Continue", async ({ scope }) => {
    await call("teams", { scope }); // it refuses a name that is beyond the key, before a note is typed
    return () => go({ view: "add", scope, at: null });
  });
}
