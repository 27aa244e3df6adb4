// The header, and each panel with its part of the data.

const data = JSON.parse(document.getElementById("data").textContent);

document.title = `Mnemolog: ${visible(data.scope)}`;
document.getElementById("scope").textContent = visible(data.scope);
document.getElementById("about").textContent =
  `As of ${minute(data.now)}. All times are UTC.` + (data.encoder ? ` Encoder: ${visible(data.encoder)}.` : "");

const totals = [
  ["timeline", "episodes", data.episodes.total],
  ["concepts", "concepts", data.concepts.total],
  ["concepts", "facts", data.facts.total],
  ["beliefs", "beliefs", data.beliefs.total],
  ["goals", "goals", data.goals.length],
  ["audits", "unlearns", data.audits.length],
];
for (const [id, noun, total] of totals) {
  document.getElementById("totals").append(element("a", { href: `#${id}` }, element("b", number(total)), noun));
}

showTimeline(data.episodes);
showConcepts(data.concepts, data.facts);
showBeliefs(data.beliefs);
showDrift(data.drift);
showGoals(data.goals);
showAudits(data.audits);
