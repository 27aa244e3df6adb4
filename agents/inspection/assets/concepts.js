// The concept graph: the most mentioned concepts, or one with its neighbours, over the list of their facts.

const PIXELS_FOR_A_NODE = 7000;
const LABEL_CHARS = 18;
const LAYOUT_ROUNDS = 300;

const shortName = (name) => ([...name].length > LABEL_CHARS ? `${[...name].slice(0, LABEL_CHARS - 1).join("")}…` : name);

/** Springs and repulsion from a fixed start, so that the same memory gives the same picture. */
function layOut(nodes, links, width, height) {
  const ideal = 0.62 * Math.sqrt((width * height) / nodes.length);
  nodes.forEach((node, place) => {
    node.x = ideal * Math.sqrt(place) * Math.cos(place * 2.4);
    node.y = ideal * Math.sqrt(place) * Math.sin(place * 2.4);
  });
  const push = (a, b, force) => {
    const [dx, dy] = [a.x - b.x, a.y - b.y];
    const distance = Math.hypot(dx, dy) || 1;
    const share = force(distance) / distance;
    [a.dx, a.dy, b.dx, b.dy] = [a.dx + dx * share, a.dy + dy * share, b.dx - dx * share, b.dy - dy * share];
  };
  for (let round = LAYOUT_ROUNDS; round > 0; round--) {
    for (const node of nodes) [node.dx, node.dy] = [(-node.x * height) / width, (-node.y * width) / height];
    nodes.forEach((a, place) => nodes.slice(0, place).forEach((b) => push(a, b, (d) => ideal ** 2 / d)));
    for (const { a, b } of links) push(a, b, (d) => -(d ** 2) / ideal / Math.min(a.degree, b.degree));
    for (const node of nodes) {
      const step = Math.min(1, (ideal * round) / LAYOUT_ROUNDS / 2 / (Math.hypot(node.dx, node.dy) || 1));
      [node.x, node.y] = [node.x + node.dx * step, node.y + node.dy * step];
    }
  }
  for (const [axis, low, high] of [["x", 45, width - 45], ["y", 18, height - 32]]) {
    const values = nodes.map((node) => node[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const slack = Math.max(0, (high - low) / 1.5 - (most - least)) / 2; // a small graph stays in the middle
    const fit = scale(least - slack, most + slack, low, high);
    for (const node of nodes) node[axis] = fit(node[axis]);
  }
  separate(nodes, width, height);
}

/** Moves apart the nodes whose labels would overlap, and keeps all inside the chart. */
function separate(nodes, width, height) {
  for (let round = 0; round < 60; round++) {
    nodes.forEach((a, place) => {
      for (const b of nodes.slice(0, place)) {
        const overlap = { x: a.reach + b.reach - Math.abs(a.x - b.x), y: a.radius + b.radius + 17 - Math.abs(a.y - b.y) };
        if (overlap.x <= 0 || overlap.y <= 0) continue;
        const axis = overlap.x < overlap.y ? "x" : "y";
        const shift = (overlap[axis] / 2) * (a[axis] < b[axis] ? -1 : 1);
        [a[axis], b[axis]] = [a[axis] + shift, b[axis] - shift];
      }
    });
    for (const node of nodes) {
      node.x = Math.max(node.reach, Math.min(width - node.reach, node.x));
      node.y = Math.max(node.radius + 2, Math.min(height - node.radius - 18, node.y));
    }
  }
}

function showConcepts(concepts, facts) {
  const view = panel("concepts");
  if (!concepts.total) return view.showEmpty("No concepts yet. They come from the names in episodes, and from learned facts.");

  const all = concepts.shown;
  const everyone = all.map((_, place) => place);
  const statement = (fact) => `${all[fact.subject].name} ${fact.predicate.replaceAll("_", " ")} ${fact.value}`;
  let chosen = null;
  let candidates = everyone; // for the picture, which takes as many as it has room for

  function factRow(fact) {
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
      if (event.key === "Enter") shape.onclick();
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
