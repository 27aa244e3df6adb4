// Loading, empty and failed states. Each says what to do next.

import { Failure } from "../api.js";
import { link } from "../place.js";
import { may } from "../session.js";
import { element } from "../shared.js";
import { sentence } from "../words.js";

const TOAST_MS = 6000;
const LATER = "Wait a moment, and try again.";
const ADVICE = {
  unreachable: ["The server did not answer.", "Check your connection and that the server is running, then try again."],
  unreadable: ["The answer was not from Mnemolog.", "A proxy may be in the way. Try again, or tell whoever runs the server."],
  invalid_input: ["That could not be done.", "Change what you entered, and try again."],
  unauthenticated: ["That key was not accepted.", "Paste the whole key, or ask an admin for a new one."],
  forbidden: ["That is not allowed.", "Choose another scope, or ask an admin for a key that allows it."],
  not_found: ["That is not there.", "It may have been erased. Reload the page to see what there is now."],
  held: ["A legal hold is in the way.", "Release it under Holds, if it is no longer needed."],
  blocked: ["A blocked name is in the way.", "Leave the name out, or have the block released under Holds."],
  too_large: ["That is too much to send at once.", "Do it in smaller parts, or ask whoever runs the server to raise its limit."],
  timeout: ["The connection stalled.", "Try again."],
  rate_limited: ["Your key is making too many requests.", LATER],
  overloaded: ["The server is busy.", LATER],
  unavailable: ["The store cannot be reached.", LATER],
  commit_unknown: ["It is not known whether that was stored.", "Try again. Nothing is stored twice."],
};
const OTHERWISE = ["Something went wrong.", "Try again. If it happens again, show this to whoever runs the server."];

export const card = (...content) => element("section.card", content);
export const notice = (...content) => element("div.notice", content);
export const empty = (what, ...next) => element("div.nothing", element("p", element("b", what)), element("p", next));

/** A scope has nothing of some kind. `how` says where those come from, and `addable` that a note may bring one. */
export function nothingYet(what, at, how, addable = true) {
  const anchor = (changes, text) => element("a", { href: link(changes) }, text);
  if (at) {
    const why = "What was added later is left out, even if it tells of an earlier day. Choose a later time, or ";
    const instead = [" For what was true on a day, choose that day under ", anchor({ view: "facts", at: null }, "Facts"), "."];
    return empty(`No ${what} had been stored by then.`, why, anchor({ at: null }, "go back to now"), ".", instead);
  }
  const next = addable && may("observe")
    ? [anchor({ view: "add" }, "Add a note"), " or ", anchor({ view: "import" }, "import a file"), "."]
    : [anchor({ view: "scopes" }, "Choose another scope"), "."];
  return empty(`No ${what} yet.`, how, " ", next);
}

export function failed(failure, retry) {
  if (!(failure instanceof Failure)) console.error(failure);
  const [what, next] = ADVICE[failure.type] ?? OTHERWISE;
  const again = retry && element("button", { type: "button", onclick: retry }, "Try again");
  const cause = failure.message && element("p.text", sentence(failure.message));
  return element("div.failure", { role: "alert" }, element("b", what), cause, element("p", next), again);
}

export function waiting() {
  const slow = element("span.slow", " A large scope or a past time takes longer. You can leave and come back.");
  return element("p.waiting", { role: "status" }, "Loading…", slow);
}

/** A place for what `produce` resolves to. `reload()` asks again, and only the latest answer is shown. */
export function load(produce) {
  const place = element("div.loaded");
  let latest = 0;
  place.reload = async () => {
    const turn = ++latest;
    place.setAttribute("aria-busy", true);
    if (!place.querySelector(":scope > .waiting")) place.prepend(waiting());
    const content = await produce().catch((failure) => failed(failure, place.reload));
    if (turn !== latest) return;
    const hadFocus = place.contains(document.activeElement);
    place.replaceChildren(...element("div", content).childNodes);
    place.removeAttribute("aria-busy");
    if (hadFocus) focusOn(place);
  };
  place.reload();
  return place;
}

export function focusOn(node) {
  node.tabIndex = -1;
  node.focus();
}

export function toast(text) {
  const shown = element("p", text);
  document.getElementById("toast").replaceChildren(shown);
  setTimeout(() => shown.remove(), TOAST_MS);
}
