import { call } from "../api.js";
import { erasureCard } from "../parts/erasure.js";
import { listOf } from "../parts/lists.js";
import { card, empty, load } from "../parts/states.js";
import { link } from "../place.js";
import { element } from "../shared.js";

export function erasures() {
  const none = card(empty("Nothing has been erased.", element("a", { href: link({ view: "request" }) }, "Start a request"), " when someone asks to be forgotten."));
  return load(() => listOf((page) => call("unlearns", page), (one) => erasureCard(one), none));
}
