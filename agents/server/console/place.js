// Where the reader is: a view, a scope and a past time. It is the address's fragment, which no server sees.

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function link(changes) {
  return `#${new URLSearchParams(Object.entries({ ...here(), ...changes }).filter(([, value]) => value))}`;
}

export function go(changes) {
  location.hash = link(changes);
}

/** Draws the view anew. */
export const refresh = () => dispatchEvent(new Event("hashchange"));
