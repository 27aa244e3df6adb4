// The header, and each panel with its part of the data.

import { showConcepts } from "./concepts.js";
import { element, minute, number, panel, visible } from "./dom.js";
import { showAudits, showBeliefs, showDrift, showGoals } from "./mind.js";
import { showTimeline } from "./timeline.js";

const data = JSON.parse(document.getElementById("data").textContent);

document.title = `Mnemolog: ${visible(data.scope)}`;
document.getElementById("scope").textContent = visible(data.scope);
document.getElementById("about").textContent =
  `As of ${minute(data.now)}. All times are UTC.` + (data.encoder ? ` Encoder: ${visible(data.encoder)}.` : "");

const totals = [
  ["timeline", "episode", data.episodes.total],
  ["concepts", "concept", data.concepts.total],
  ["concepts", "fact", data.facts.total],
  ["beliefs", "belief", data.beliefs.total],
  ["goals", "goal", data.goals.length],
  ["audits", "unlearn", data.audits.length],
];
for (const [id, noun, total] of totals) {
  const link = element("a", { href: `#${id}` }, element("b", number(total)), total === 1 ? noun : `${noun}s`);
  document.getElementById("totals").append(link);
}

showTimeline(data.episodes);
showConcepts(panel("concepts"), data.concepts, data.facts);
showBeliefs(data.beliefs);
showDrift(data.drift);
showGoals(data.goals);
showAudits(data.audits);
