import { call } from "../api.js";
import { ask, askFinal } from "../parts/dialogs.js";
import { actions, button, field } from "../parts/forms.js";
import { listOf } from "../parts/lists.js";
import { card, empty, focusOn, load, notice, toast } from "../parts/states.js";
import { drawMenu } from "../parts/menu.js";
import { keep, session } from "../session.js";
import { element, notes } from "../shared.js";
import { badge, lines, onDay } from "../words.js";

const ROLES = {
  read: "Read: look and ask",
  write: "Write: also add, correct and forget",
  privacy: "Privacy: read, export, erase, purge, hold",
  admin: "Admin: everything, and keys",
};

export function keys() {
  const fresh = element("div");
  const name = () => field("Who or what it is for", "name", { required: true, placeholder: "Support desk" });

  const made = (key) => () => {
    fresh.replaceChildren(secretCard(key));
    list.reload();
    focusOn(fresh);
  };

  function add() {
    const hint = "One on each line. acme/* is every scope that starts with acme/, and * is all of them.";
    const fields = [name(), field("Role", "role", { options: ROLES }), field("Scopes", "scopes", { rows: 2, required: true, hint }), field("Teams (optional)", "teams", { rows: 1 })];
    ask("Make a key", fields, "Make the key", async (given) => {
      return made((await call("keys_add", { ...given, scopes: lines(given.scopes), teams: lines(given.teams) })).key);
    });
  }

  /** Any other first key would lock its maker out. */
  function addFirst() {
    const effect = "From the first key on, everyone needs one, also programs on this machine. This one is an admin's, for every scope, and this tab signs in with it.";
    askFinal("Make the first key?", [element("p", effect), name()], "Make the key", async ({ name }) => {
      const { key } = await call("keys_add", { name, role: "admin", scopes: ["*"] });
      keep(key);
      fresh.replaceChildren(secretCard(key)); // it must not be lost if the next call fails
      session.caller = await call("whoami");
      drawMenu();
      return made(key);
    });
  }

  function revoke(key) {
    const own = key.id === session.caller.key.id;
    const effect = element("p", "Whoever uses ", element("b", element("bdi", key.name ?? key.id)), " is shut out within two seconds.");
    askFinal("Revoke this key?", [effect, own && notice("You are signed in with it. Have another admin key at hand first.")], "Revoke", async () => {
      await call("keys_revoke", { id: key.id });
      toast("The key is revoked.");
      return own ? session.onrefused : list.reload;
    });
  }

  function row(key) {
    const revoked = key.revoked_at && `revoked ${onDay(key.revoked_at)}`;
    const reach = [key.scopes.includes("*") ? "every scope" : key.scopes.join(", "), key.teams.length > 0 && `teams ${key.teams.join(", ")}`];
    const title = [element("bdi.text", key.name ?? "No name"), " ", badge(revoked ? "weak" : "active", key.role), " ", key.id === session.caller.key.id && badge("completed", "yours")];
    const body = element("div.grow", title, notes(key.id, ...reach, `made ${onDay(key.created_at)}`, revoked));
    return element(revoked ? "div.row.past" : "div.row", body, !revoked && button("Revoke…", () => revoke(key)));
  }

  const none = empty("There are no keys yet.", "Any program on this machine can do anything, and nobody else can connect. Make a key before you share the server.");
  const list = load(() => listOf((page) => call("keys_list", page), row, none));
  return [fresh, card(actions(button("Make a key…", () => (session.caller.keyless ? addFirst() : add()), "primary")), list)];
}

function secretCard(key) {
  const box = field("The new key", "key", { value: key, readonly: true, onfocus: (event) => event.target.select() });
  const copy = () => navigator.clipboard.writeText(key).then(() => toast("The key is copied."), () => toast("The browser did not allow that. Select the key, and copy it."));
  return card(notice("Copy it now, and keep it like a password. It is never shown again."), box, isSecureContext && actions(button("Copy", copy)));
}
