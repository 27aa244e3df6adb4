// Beliefs, the self-vector's drift, goals and the audit trail.

import { AXIS_PIXELS, drawn, scale, sparkline, steps, timeAxis, valueAxis } from "./charts.js";
import { count, day, element, fill, minute, notes, number, panel, shortfall, tag } from "./dom.js";
import { goalTree } from "./tree.js";

const VECTOR_BITS = 8192;

export function showBeliefs(beliefs) {
  const view = panel("beliefs");
  if (!beliefs.total) return view.showEmpty("No beliefs yet.");

  // One time scale for all.
  const moments = beliefs.shown.flatMap(({ history }) => [history[0][0], history.at(-1)[0]]);
  const [from, to] = [Math.min(...moments), Math.max(...moments)];

  function revisionRow([at, confidence, reason, episode]) {
    const cells = [element("time", minute(at)), element("b", confidence.toFixed(2)), element("bdi.grow", reason)];
    return element("div.row", cells, episode && notes(`episode #${episode}`));
  }

  function beliefRow(belief) {
    const held = belief.state === "held";
    const chart = sparkline(belief.history, from, to, held);
    const about = notes(`#${belief.id}`, `${belief.for} for, ${belief.against} against`, !held && belief.state);
    const claim = element("div.grow", element("bdi.claim", belief.claim), about);
    const summary = element(held ? "summary.row" : "summary.row.past", claim, chart, element("b", belief.confidence.toFixed(2)));
    const row = element("details", summary);
    row.addEventListener("toggle", () => row.append(element("div.revisions", belief.history.map(revisionRow))), { once: true });
    return row;
  }

  view.search.oninput = () => {
    const wanted = view.search.value.trim().toLowerCase();
    fill(view.list, beliefs.shown.filter((belief) => belief.claim.toLowerCase().includes(wanted)), beliefRow);
  };
  view.search.oninput();
  view.say(
    `Confidence from ${day(from)} to ${day(to)}. Choose a belief to see its revisions.`,
    shortfall(beliefs.shown.length, beliefs.total, "the most revised"),
  );
}

export function showDrift({ shown: points, total }) {
  const view = panel("drift");
  if (points.length < 2) return view.showEmpty("No drift yet. It shows from the second consolidation on.");

  const moments = points.map(([at]) => at);
  const [from, to] = [Math.min(...moments), Math.max(...moments)];
  const most = Math.ceil(Math.max(1, ...points.flatMap(([, ...bits]) => bits)) / 200) * 200;
  view.say(
    element("span.tag.active", "from the first"),
    " ",
    element("span.tag.other", "each step"),
    ` ${number(points.at(-1)[1])} of ${number(VECTOR_BITS)} bits differ after ${count(total, "consolidation")}.`,
    shortfall(points.length, total, "an evenly spaced"),
  );
  drawn(view.chart, "Bits that have changed in the self-vector", (width, height) => {
    const [x, y] = [scale(from, to, AXIS_PIXELS + 3, width - 3), scale(0, most, height - 18, 8)];
    const thickness = Math.max(1, Math.min(5, width / points.length - 2));
    const columns = points.map(([at, whole, step]) =>
      element(
        "rect.step",
        { x: x(at) - thickness / 2, y: y(step), width: thickness, height: y(0) - y(step) },
        element("title", `${minute(at)}: ${count(step, "bit")} changed, ${number(whole)} from the first`),
      ),
    );
    return [
      ...valueAxis([0, most / 2, most], y, AXIS_PIXELS, width),
      ...steps(points.map(([at, whole]) => [x(at), y(whole)]), width, y(0)),
      ...columns,
      ...timeAxis(from, to, AXIS_PIXELS, width, height - 3),
    ];
  });
}

export function showGoals(goals) {
  const view = panel("goals");
  if (!goals.length) return view.showEmpty("No goals yet.");

  const parentOf = (goal) => goal.parent;
  goalTree(view.list, goals, parentOf, (goal) => {
    const criteria = goal.criteria.map(([text, met]) => `${met ? "✓" : "○"} ${text}`);
    const about = notes(`#${goal.id}`, goal.deadline !== null && `due ${day(goal.deadline)}`, goal.reason, ...criteria);
    const text = element("div.grow", element("bdi.text", goal.text), about);
    return element("div.row", text, goal.overdue && tag("overdue"), tag(goal.state));
  });
}

export function showAudits(audits) {
  const view = panel("audits");
  if (!audits.length) return view.showEmpty("Nothing has been unlearned.");

  fill(view.list, audits, (audit) => {
    const amounts = ["episode", "fact", "belief", "event"].map((noun) => audit[`${noun}s`] && count(audit[`${noun}s`], noun));
    const about = notes(
      `#${audit.id}`,
      `by ${audit.kind}`,
      amounts.filter(Boolean).join(", ") || "matched nothing",
      audit.by && `asked by ${audit.by}`,
      audit.status === "hidden" && `purge due ${day(audit.until)}`,
    );
    const reason = element("div.grow", element("bdi.text", audit.reason), about);
    return element("div.row", element("time", day(audit.at)), reason, tag(audit.status));
  });
}
