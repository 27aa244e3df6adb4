import { call } from "../api.js";
import { excerpt, origin, said } from "../parts/episodes.js";
import { factRow, hasEnded } from "../parts/facts.js";
import { field, form } from "../parts/forms.js";
import { card, empty, nothingYet, notice } from "../parts/states.js";
import { count, element, notes } from "../shared.js";
import { atMinute, badge, percent, statement } from "../words.js";
import { beliefRow } from "./beliefs.js";

const FACTS_NAMED = 3;
let asked = {}; // the last question and its scope, so that it is asked again at another time

export function ask(where) {
  const answers = element("div.stack");
  const value = asked.scope === where.scope && asked.cue;
  const cue = field("Your question", "cue", { required: true, first: true, value, placeholder: "Where does she live now?" });
  const question = form(cue, "Ask", async (values) => {
    asked = { ...where, ...values };
    answers.replaceChildren();
    answers.append(...answer(where, await call("explain_recall", asked)).filter(Boolean));
  });
  question.classList.add("inline");
  if (value) queueMicrotask(() => question.requestSubmit());
  return [card(question), answers];
}

/** The rest are folded away, so that the episodes stay in sight. */
function bestFirst(rows) {
  const rest = rows.splice(FACTS_NAMED);
  return rest.length ? [...rows, element("details.options", element("summary", count(rest.length, "more fact")), rest)] : rows;
}

function answer(where, { recall, reasons }) {
  const { matches, semantic_atoms: atoms, beliefs, pending } = recall;
  if (!matches.length && !atoms.length && !beliefs.length) {
    return [card(where.at ? nothingYet("match", where.at) : empty("Nothing matches.", "Try other words, or check that this is the right scope."))];
  }
  const section = (title, rows) => rows.length > 0 && card(element("h2", title), element("div.rows", rows));
  return [
    pending > 0 && notice(`${count(pending, "episode")} yet to be read, and so far found only by their words. Ask again soon.`),
    matches.length > 0 && matches.every((match) => match.low_confidence) && notice("No episode clearly answers this. These are only the nearest. Try other words."),
    section("Facts", bestFirst(atoms.map(({ atom }) => factRow(where, atom)))),
    section("Episodes, the best first, and why", matches.map((match, place) => matchRow(where, match, reasons[place], place))),
    matches.length > 1 && element("p.lead", "A turn is also moved up by a good match next to it in its conversation, or by a date in your question."),
    section("Beliefs", beliefs.map(({ belief }) => beliefRow(where, belief))),
  ];
}

function why(where, match, { words, speaker_named: named, facts, beliefs }) {
  const shown = facts.slice(0, FACTS_NAMED).map((fact) => `“${statement(fact)}”${hasEnded(fact, where.at) ? " (ended)" : ""}`);
  return [
    match.tier === "exact" && "About someone or something that you named",
    match.tier === "similarity" && "States a fact shaped like your question",
    words.length > 0 && `Has your words: ${words.join(", ")}`,
    named && "You named its speaker",
    `${percent(Math.max(0, match.similarity))} alike overall`,
    shown.length > 0 && `Evidence for ${shown.join(", ")}${facts.length > FACTS_NAMED ? " and more" : ""}`,
    beliefs.length > 0 && "Supports a matching belief",
    match.goal_biased && "↑ Bears on an active goal",
    match.outdated && "↓ Something later replaced it",
  ].filter(Boolean);
}

function matchRow(where, match, reasons, place) {
  const words = new Set(reasons.words.map((word) => word.toLowerCase()));
  const marked = (text) => text.split(/([\p{L}\p{N}_]+)/u).map((part) => (words.has(part.toLowerCase()) ? element("mark", part) : part));
  const shared = match.team ? `shared by the team ${match.team}` : match.visibility === "organisation" && "shared with everyone";
  const body = element(
    "div.grow",
    said(match.speaker, excerpt(match.text, marked)),
    notes(atMinute(match.t_valid_start), ...origin(match.provenance), shared),
    element("ul.why", { "aria-label": "Why it ranked" }, why(where, match, reasons).map((reason) => element("li", reason))),
  );
  const strength = badge(match.low_confidence ? "weak" : "completed", `${match.low_confidence ? "weak " : ""}match ${percent(match.confidence)}`);
  return element("div.row.match", element("b.rank", String(place + 1)), body, element("div.badges", strength, match.outdated && badge("paused", "outdated")));
}
