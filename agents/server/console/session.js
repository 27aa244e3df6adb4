// Who is signed in. The key is kept for this tab only.

const ITEM = "mnemolog-key";

/** `caller` is what `whoami` returned. `onrefused` hears when the server stops taking the key. */
export const session = { caller: null, onrefused: () => {} };

export const secret = () => sessionStorage.getItem(ITEM);
export const keep = (key) => sessionStorage.setItem(ITEM, key);
export const may = (operation) => session.caller.operations.includes(operation);
export const reachesAll = () => session.caller.key.scopes.includes("*");

export function forget() {
  sessionStorage.removeItem(ITEM);
  session.caller = null;
}
