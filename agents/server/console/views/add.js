import { call, write } from "../api.js";
import { episodeRow } from "../parts/episodes.js";
import { columns, field, form } from "../parts/forms.js";
import { card, load, toast } from "../parts/states.js";
import { link } from "../place.js";
import { element } from "../shared.js";

export function add({ scope }) {
  const stored = element("div.rows");
  const recent = card(element("h2", "Just added"), stored, element("p", element("a", { href: link({ view: "facts", at: null }) }, "See the facts")));
  recent.hidden = true;
  const fields = [
    field("Note", "text", { rows: 5, required: true, first: true, placeholder: "Ana moved to Bergen in May." }),
    columns(
      field("Who said it (optional)", "speaker", { hint: "“I” in the note means this person." }),
      field("When, in UTC (optional)", "at", { type: "datetime-local", max: "9999-12-31T23:59", hint: "Left empty, it is now." }),
    ),
  ];
  async function submit(values, root) {
    const { id } = await write("observe", { scope, source: "console", ...values });
    root.elements.text.value = "";
    root.elements.text.focus();
    recent.hidden = false;
    stored.prepend(load(async () => episodeRow(await call("get_episode", { scope, id }))));
    toast("The note is stored.");
  }
  return [card(form(fields, "Add the note", submit)), recent];
}
