// Lists that the server pages, and rows that open.

import { element, extend } from "../shared.js";
import { failed, load } from "./states.js";

export const PAGE = 50;

/** `first` is a page, and `next(offset)` resolves to another. */
export function paged(first, next, row) {
  const [more, trouble] = [element("button.more", { type: "button" }), element("div")];
  const list = element("div.rows", more, trouble);
  function add({ items, total, next_offset: offset }) {
    extend(more, items.map(row), offset === null ? 0 : total - offset);
    more.onclick = async () => {
      if (more.hasAttribute("aria-busy")) return;
      more.setAttribute("aria-busy", true);
      trouble.replaceChildren();
      await next(offset).then(add, (failure) => trouble.replaceChildren(failed(failure)));
      more.removeAttribute("aria-busy");
    };
  }
  add(first);
  return list;
}

/** Asks for the first page too. `above(total)` may put something over the rows. */
export async function listOf(ask, row, whenNone, above = () => null) {
  const next = (offset) => ask({ offset, limit: PAGE });
  const first = await next(0);
  return first.total ? [above(first.total), paged(first, next, row)] : whenNone;
}

export const tally = (...text) => element("p.tally", { role: "status" }, text);

/** A row whose details are loaded when it is first opened. */
export function opening(summary, produce, past = false) {
  const row = element("details.opening", element(past ? "summary.row.past" : "summary.row", summary));
  row.addEventListener("toggle", () => row.append(load(produce)), { once: true });
  return row;
}
