// Goals under their parents.

import { element, fill } from "./dom.js";

/** The active ones come first. One whose parent is not among `goals` stands at the top. */
export function goalTree(list, goals, parentOf, row) {
  const [top, children] = [[], new Map(goals.map((goal) => [goal.id, []]))];
  for (const goal of goals) (children.get(parentOf(goal)) ?? top).push(goal);
  const branch = (goal) => element("div.branch", row(goal), children.get(goal.id).map(branch));
  fill(list, top.sort((a, b) => (b.state === "active") - (a.state === "active")), branch);
}
