import { call, Failure } from "../api.js";
import { keep, session } from "../session.js";
import { element } from "../shared.js";
import { field, form } from "./forms.js";
import { card, notice } from "./states.js";

export function signIn(why, then) {
  const hint = "It starts with mnk_. This tab keeps it until you close it or sign out.";
  async function submit({ key }) {
    if (!/^[!-~]+$/.test(key)) throw new Failure({ type: "unauthenticated", message: "that is not a key" });
    session.caller = await call("whoami", {}, key);
    keep(key);
    then();
  }
  return element(
    "div.narrow",
    why && notice(why),
    card(form(field("Your key", "key", { type: "password", required: true, first: true, hint }), "Sign in", submit)),
    element("p.lead", "No key? Ask whoever runs this server. They can make one with ", element("code", "mnemolog keys add"), "."),
  );
}
