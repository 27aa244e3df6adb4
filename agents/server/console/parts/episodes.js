// Episodes as rows, and as the evidence for something else.

import { call } from "../api.js";
import { element, notes } from "../shared.js";
import { atMinute } from "../words.js";
import { listOf } from "./lists.js";

const SHOWN_CHARS = 600;

/** Stored text, of which a long one shows its start. `draw` may mark parts of it. */
export function excerpt(text, draw = (part) => part) {
  const start = text.slice(0, SHOWN_CHARS).replace(/[\ud800-\udbff]$/, "");
  if (start === text) return element("bdi.text", draw(text));
  const shown = element("bdi.text", draw(start), "… ");
  const rest = element("button.plain", { type: "button" }, "Show all");
  rest.onclick = () => {
    const whole = rest.textContent === "Show all";
    shown.replaceChildren(element("span", draw(whole ? text : `${start}…`), " "));
    rest.textContent = whole ? "Show less" : "Show all";
  };
  return [shown, rest];
}

export const said = (speaker, text) => [speaker && [element("b", element("bdi", speaker), ":"), " "], text];
export const origin = ({ source, session_id: session }) => [source && `from ${source}`, session && `session ${session}`];

export function episodeRow(episode) {
  const replaced = episode.superseded_by !== null;
  const about = notes(`#${episode.id}`, ...origin(episode.provenance), ...episode.tags, replaced && "replaced by a later one");
  const body = element("div.grow", said(episode.speaker, excerpt(episode.text)), about);
  return element(replaced ? "div.row.dated.past" : "div.row.dated", element("time", atMinute(episode.t_valid_start)), body);
}

/** Resolves to a heading over these episodes, the latest stored first. */
export async function evidence(where, title, ids, whenNone = null) {
  const latestFirst = [...new Set(ids)].reverse();
  if (!ids.length) return whenNone && element("p.lead", whenNone);
  async function page({ offset, limit }) {
    const { items } = await call("get_episodes", { ...where, ids: latestFirst.slice(offset, offset + limit) });
    const [total, end] = [latestFirst.length, offset + limit];
    return { items, total, next_offset: end < total ? end : null };
  }
  return [element("h3", title), await listOf(page, episodeRow)];
}
