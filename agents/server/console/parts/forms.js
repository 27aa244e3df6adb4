// Fields, buttons and forms.

import { element } from "../shared.js";
import { failed } from "./states.js";

const TYPING_MS = 250;
let made = 0;

/** `kind` is "primary" or "danger". */
export const button = (text, onclick, kind = "") => element(`button.${kind}`, { type: "button", onclick }, text);
export const actions = (...content) => element("div.actions", content);
export const columns = (...content) => element("div.columns", content);

/** A labelled input. `options` (value to text) makes it a choice, `rows` a box for several lines, and `first` gives it the focus. */
export function field(label, name, { hint, options, first, ...attributes } = {}) {
  const id = `field-${++made}`;
  const common = { id, name, autocomplete: "off", "data-first": first, "aria-describedby": hint && `${id}-hint`, ...attributes };
  const control = options
    ? element("select", common, Object.entries(options).map(([value, text]) => element("option", { value }, text)))
    : element(attributes.rows ? "textarea" : "input", { dir: "auto", ...common });
  return element("div.field", element("label", { for: id }, label), control, hint && element("p.quiet", { id: `${id}-hint` }, hint));
}

export function tick(label, name, attributes = {}) {
  return element("label.tick", element("input", { type: "checkbox", name, ...attributes }), element("span", label));
}

/** By name: text without its outer spaces, whether a box is ticked, or a file. */
export function valuesOf(root) {
  const valueOf = (one) => (one.type === "checkbox" ? one.checked : one.type === "file" ? one.files[0] : one.value.trim());
  return Object.fromEntries([...root.querySelectorAll("[name]:enabled")].map((one) => [one.name, valueOf(one)]));
}

/** Runs `submit(values, form, pressed)` once at a time, and shows its failure with the fields left as they are. */
export function form(fields, label, submit, { kind = "primary", beside } = {}) {
  const [trouble, send] = [element("div.trouble"), element(`button.${kind}`, { type: "submit" }, label)];
  const root = element("form", fields, trouble, actions(send, beside));
  root.onsubmit = async (event) => {
    event.preventDefault();
    if (root.hasAttribute("aria-busy")) return;
    for (const one of root.querySelectorAll("[required]")) if (!one.value.trim()) one.value = "";
    if (!root.reportValidity()) return;
    root.setAttribute("aria-busy", true);
    trouble.replaceChildren();
    try {
      await submit(valuesOf(root), root, event.submitter);
    } catch (failure) {
      trouble.replaceChildren(failed(failure));
      trouble.scrollIntoView({ block: "nearest" });
    }
    root.removeAttribute("aria-busy");
  };
  return root;
}

/** Fields that narrow a list. `changed()` is called once the typing pauses. */
export function filters(fields, changed) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(changed, TYPING_MS);
  };
  return element("div.filters", { role: "search", oninput }, fields);
}
