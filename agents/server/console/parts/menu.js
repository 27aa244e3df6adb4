// The side bar: the scope, the views that the key allows, and who is signed in.

import { here, link, refresh } from "../place.js";
import { forget, may, session } from "../session.js";
import { element } from "../shared.js";
import { VIEWS } from "../views.js";
import { button } from "./forms.js";

const [nav, toggle] = ["sections", "menu"].map((id) => document.getElementById(id));
toggle.onclick = () => toggle.setAttribute("aria-expanded", toggle.getAttribute("aria-expanded") === "false");

export function drawMenu() {
  toggle.setAttribute("aria-expanded", false);
  toggle.hidden = !session.caller;
  if (!session.caller) return nav.replaceChildren();
  const { scope, view: current = scope && "profile" } = here();
  const anchor = (name, ...text) => {
    const href = link({ view: name });
    const onclick = () => void (location.hash === href && refresh());
    return element("a", { href, onclick, "aria-current": name === current && "page" }, text);
  };
  const offered = [...VIEWS].filter(([, view]) => view.group && (!view.needs || may(view.needs)));
  const groups = [...new Set(offered.map(([, view]) => view.group))].map((group) => {
    const links = offered.filter(([, view]) => view.group === group).map(([name, view]) => anchor(name, view.title));
    return element("div.group", { role: "group", "aria-label": group }, element("span.quiet", group), links);
  });
  const picker = anchor("scopes", element("span.quiet", scope ? "Scope (change)" : "Scope"), element("bdi", scope ?? "Choose one"));
  picker.classList.add("picker");
  nav.replaceChildren(picker, ...groups, caller());
}

function caller() {
  const { key, keyless } = session.caller;
  const signOut = () => {
    forget();
    location.replace(location.pathname); // a new page, so that nothing read with the key is left in this one
  };
  return element(
    "div.caller.quiet",
    element("p", keyless ? "No key is set, so only this machine can connect." : [element("bdi", key.name ?? key.id), ` · ${key.role}`]),
    element("p", "Times are in UTC."),
    !keyless && button("Sign out", signOut),
  );
}
