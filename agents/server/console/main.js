// Signs in, and draws the view that the address names.

import { call } from "./api.js";
import { drawMenu } from "./parts/menu.js";
import { pastBanner, pastButton } from "./parts/past.js";
import { signIn } from "./parts/signin.js";
import { empty, load } from "./parts/states.js";
import { here, link } from "./place.js";
import { forget, may, secret, session } from "./session.js";
import { element, visible } from "./shared.js";
import { VIEWS } from "./views.js";

const main = document.querySelector("main");

function show(title, ...content) {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.title = `${visible(title)} · Mnemolog`;
  drawMenu();
  main.replaceChildren(element("div.view", content));
  scrollTo(0, 0);
  (main.querySelector("[data-first]") ?? main.querySelector("h1"))?.focus({ preventScroll: true });
}

const heading = (...parts) => element("h1", { tabindex: -1 }, parts);

function draw() {
  if (!session.caller) return;
  const { view: name, scope, at } = here();
  const asked = VIEWS.get(name) ?? VIEWS.get(scope ? "profile" : "scopes");
  const view = asked.scoped && !scope ? VIEWS.get("scopes") : asked;
  const title = heading(view.title, view.scoped && [" ", element("bdi.of", scope)]);
  show(
    view.title,
    element("div.heading", element("div", title, element("p.lead", view.lead)), view.past && pastButton(at)),
    view.past && at && pastBanner(at),
    view.needs && !may(view.needs)
      ? empty("Your key does not allow this.", "Ask an admin for another key, or ", element("a", { href: link({ view: "scopes" }) }, "choose a scope"), ".")
      : view.draw({ scope, at: view.past ? at : undefined }),
  );
}

function signOut(why) {
  forget();
  show("Sign in", heading("Sign in"), signIn(why, draw));
}

async function start() {
  try {
    session.caller = await call("whoami");
    draw();
  } catch (failure) {
    if (failure.type !== "unauthenticated") throw failure;
    signOut(secret() && "That key is no longer accepted.");
  }
}

session.onrefused = () => signOut("The server no longer lets you in. Your key may have been revoked.");
addEventListener("hashchange", draw);
document.getElementById("skip").onclick = () => main.querySelector("h1")?.focus();
main.replaceChildren(load(start));
