// Questions that must be answered first, and files to save.

import { element } from "../shared.js";
import { button, form, tick } from "./forms.js";
import { toast } from "./states.js";

const SAVING_MS = 60_000; // a browser may ask where to save before it reads the file

/** A form in a dialog. `act(values)` does the work, and what it returns, if a function, runs once the dialog has closed. */
export function ask(title, fields, label, act, kind = "primary") {
  async function submit(values) {
    beside.disabled = true; // it is too late to cancel
    try {
      const then = await act(values);
      dialog.close();
      then?.();
    } catch (failure) {
      if (!dialog.open) toast(`“${label}” failed. Try it again to see why.`);
      throw failure;
    } finally {
      beside.disabled = false;
    }
  }
  const beside = button("Cancel", () => dialog.close());
  const dialog = element("dialog", { "aria-label": title }, element("h2", title), form(fields, label, submit, { kind, beside }));
  dialog.oncancel = (event) => beside.disabled && event.preventDefault();
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

/** As `ask`, for what is for ever. Enter alone does not confirm it. */
export function askFinal(title, fields, label, act) {
  const warning = element("p.warning", "This cannot be undone.");
  ask(title, [warning, fields, tick("I understand", "understood", { required: true })], label, act, "danger");
}

function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

/** The server gives a document both as a page and as data. */
export const FORMATS = { html: "A page to read or print (HTML)", json: "Data for a program (JSON)" };

export function downloadDocument(name, format, { html, document }) {
  download(`${name}.${format}`, format === "html" ? html : JSON.stringify(document, null, 2));
}
