import { callAll } from "../api.js";
import { evidence } from "../parts/episodes.js";
import { opening } from "../parts/lists.js";
import { card, load, nothingYet } from "../parts/states.js";
import { element, goalTree, notes, tag } from "../shared.js";
import { onDay } from "../words.js";

export function goals(where) {
  function row(goal) {
    const criteria = goal.success_criteria.map(({ description, met }) => element("div.quiet", met ? "✓ Met: " : "○ Not yet: ", element("bdi", description)));
    const about = notes(`${goal.state} ${["active", "paused"].includes(goal.state) ? "since" : "on"} ${onDay(goal.state_since)}`, goal.deadline && `due ${onDay(goal.deadline)}`, goal.state_reason);
    const parts = [element("div.grow", element("bdi.text", goal.description), about, criteria), goal.overdue && tag("overdue"), tag(goal.state)];
    return goal.evidence.length ? opening(parts, () => evidence(where, "Evidence", goal.evidence)) : element("div.row", parts);
  }

  return card(
    load(async () => {
      const [all, list] = [await callAll("goals", where), element("div.rows")];
      if (!all.length) return nothingYet("goals", where.at, "An assistant sets them as it works.", false);
      goalTree(list, all, (goal) => goal.parent_id, row);
      return list;
    }),
  );
}
