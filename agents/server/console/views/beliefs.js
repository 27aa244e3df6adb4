import { call } from "../api.js";
import { evidence } from "../parts/episodes.js";
import { filters, tick, valuesOf } from "../parts/forms.js";
import { listOf, opening, tally } from "../parts/lists.js";
import { card, load, nothingYet } from "../parts/states.js";
import { count, element, fill, notes, sparkline } from "../shared.js";
import { atMinute, percent, seconds } from "../words.js";

export function beliefs(where) {
  const bar = filters(tick("Include those that were withdrawn", "include_withdrawn"), () => list.reload());
  const list = load(() =>
    listOf(
      (page) => call("what_do_i_believe", { ...where, ...valuesOf(bar), ...page }),
      (belief) => beliefRow(where, belief),
      nothingYet("beliefs", where.at, "An assistant states them, or they form when several episodes agree."),
      (total) => tally(`${count(total, "belief")}, the surest first. Open one to see its evidence.`),
    ),
  );
  return card(bar, list);
}

export function beliefRow(where, belief) {
  const { revision_log: log, withdrawn_at: withdrawn } = belief;
  const history = [
    [belief.t_tx_start, log[0]?.previous_confidence ?? belief.confidence, "first held"],
    ...log.map((one) => [one.timestamp, one.new_confidence, one.reason]),
  ];
  const points = history.map(([time, confidence]) => [seconds(time), confidence]);
  const about = notes(`${belief.evidence.length} for, ${belief.contradictions.length} against`, withdrawn && `withdrawn: ${belief.withdrawal_reason}`);
  const summary = [
    element("div.grow", element("bdi.claim", belief.claim), about),
    sparkline(points, points[0][0], points.at(-1)[0], !withdrawn),
    element("b.share", percent(belief.confidence)),
  ];
  async function details() {
    const changes = element("div.rows");
    fill(changes, history.toReversed(), ([time, confidence, reason]) =>
      element("div.row.dated", element("time", atMinute(time)), element("div.grow", element("b", percent(confidence)), " ", element("bdi", reason))),
    );
    return [
      await evidence(where, "Evidence for", belief.evidence, "No episode supports it."),
      await evidence(where, "Evidence against", belief.contradictions),
      element("h3", "How sure, over time"),
      changes,
    ];
  }
  return opening(summary, details, withdrawn);
}
