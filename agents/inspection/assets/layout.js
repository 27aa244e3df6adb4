// Where the nodes of a graph go.

import { scale } from "./charts.js";

const LAYOUT_ROUNDS = 300;

/** Springs and repulsion from a fixed start, so that the same memory gives the same picture. */
export function layOut(nodes, links, width, height) {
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
