// The concept graph: the most mentioned concepts, or one with its neighbours, over the list of their facts.

import { drawn } from "./charts.js";
import { count, day, element, fill, notes, tag } from "./dom.js";
import { layOut } from "./layout.js";

const PIXELS_FOR_A_NODE = 7000;
const LINKS_FOR_A_NODE = 1.5; // more would hide the names
const LABEL_CHARS = 18;

const shortName = (name) => ([...name].length > LABEL_CHARS ? `${[...name].slice(0, LABEL_CHARS - 1).join("")}…` : name);

/** `view` is a `panel`. `ownRow(fact, subject)` may draw the facts. */
export function showConcepts(view, concepts, facts, ownRow) {
  if (!concepts.total) return view.showEmpty("No concepts yet. They come from the names in episodes, and from learned facts.");

  const all = concepts.shown;
  const linked = new Set(facts.shown.flatMap((fact) => [fact.subject, fact.object]));
  const everyone = all.map((_, place) => place).sort((a, b) => linked.has(b) - linked.has(a));
  const statement = (fact) => `${all[fact.subject].name} ${fact.predicate.replaceAll("_", " ")} ${fact.value}`;
  let chosen = null;
  let candidates = everyone; // for the picture, which takes as many as it has room for

  function factRow(fact) {
    if (ownRow) return ownRow(fact, all[fact.subject].name);
    const period = fact.until === null ? `from ${day(fact.from)}` : `${day(fact.from)} to ${day(fact.until)}`;
    const predicate = element("span.quiet", ` ${fact.predicate.replaceAll("_", " ")} `);
    return element(
      fact.holds ? "div.row" : "div.row.past",
      element("div.grow.text", element("bdi", all[fact.subject].name), predicate, element("bdi", fact.value)),
      notes(fact.evidence && count(fact.evidence, "episode"), fact.confidence.toFixed(2), period),
    );
  }

  function update() {
    const wanted = view.search.value.trim().toLowerCase();
    const named = chosen === null ? everyone.filter((place) => all[place].name.toLowerCase().includes(wanted)) : [chosen];
    const centres = new Set(named);
    const related = facts.shown.filter((fact) => centres.has(fact.subject) || centres.has(fact.object));
    const neighbours = related.flatMap((fact) => [fact.subject, fact.object ?? fact.subject]);
    candidates = [...new Set([...named, ...neighbours])];
    const partial = all.length < concepts.total || facts.shown.length < facts.total;
    const limits = partial ? " The page holds only the most mentioned ones." : "";
    if (chosen === null) {
      view.say(`${count(named.length, "concept")}, ${count(related.length, "fact")}.${limits || " Choose a concept to see its neighbours."}`);
    } else {
      const { name, type, mentions } = all[chosen];
      view.say(element("b", element("bdi", name)), " ", tag(type), ` ${count(mentions, "mention")}, ${count(related.length, "fact")}`);
    }
    view.reset.hidden = chosen === null && !wanted;
    fill(view.list, related, factRow, named.length ? "No facts." : undefined);
    redraw();
  }

  function choose(place) {
    [chosen, view.search.value] = [place, ""];
    update();
    view.chart.querySelector(place === null ? ".node" : ".chosen")?.focus({ preventScroll: true });
  }

  function nodeShape({ place, x, y, radius }) {
    const { name, type, mentions } = all[place];
    const shape = element(
      `g.node.${type}${place === chosen ? ".chosen" : ""}`,
      { transform: `translate(${x} ${y})`, tabindex: 0, role: "button" },
      element("circle", { r: radius }),
      element("text", { y: radius + 12 }, shortName(name)),
      element("title", `${name} (${type}): ${count(mentions, "mention")}`),
    );
    shape.onclick = () => choose(place === chosen ? null : place);
    shape.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      shape.onclick();
    };
    return shape;
  }

  const redraw = drawn(view.chart, "Concepts, linked by their facts", (width, height) => {
    const places = candidates.slice(0, Math.floor((width * height) / PIXELS_FOR_A_NODE));
    if (!places.length) return [];
    const most = Math.max(...places.map((place) => all[place].mentions));
    const nodes = new Map();
    for (const place of places) {
      const radius = 5 + 9 * Math.sqrt(all[place].mentions / most);
      nodes.set(place, { place, radius, degree: 0, reach: Math.max(radius, 3.3 * shortName(all[place].name).length) + 4 });
    }
    const links = new Map(); // one for each pair: the facts come best first
    for (const fact of facts.shown) {
      const [a, b] = [nodes.get(fact.subject), nodes.get(fact.object)];
      const pair = a && b && a !== b && [fact.subject, fact.object].sort().join();
      if (!pair || links.has(pair)) continue;
      const needed = !a.degree || !b.degree || a.place === chosen || b.place === chosen;
      if (!needed && links.size >= LINKS_FOR_A_NODE * nodes.size) continue;
      links.set(pair, { a, b, fact });
      [a.degree, b.degree] = [a.degree + 1, b.degree + 1];
    }
    layOut([...nodes.values()], [...links.values()], width, height);
    const lines = [...links.values()].map(({ a, b, fact }) =>
      element(
        fact.holds && !fact.negated ? "line.link" : "line.link.past",
        { x1: a.x, y1: a.y, x2: b.x, y2: b.y },
        element("title", statement(fact)),
      ),
    );
    return [...lines, ...[...nodes.values()].map(nodeShape)];
  });

  view.search.oninput = () => {
    chosen = null;
    update();
  };
  view.reset.onclick = () => choose(null);
  update();
}
