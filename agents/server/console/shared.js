// The drawing code of `mnemolog inspect`.

export * from "../../inspection/assets/dom.js";
export { sparkline } from "../../inspection/assets/charts.js";
export { showConcepts } from "../../inspection/assets/concepts.js";
export { columnsIn, histogram } from "../../inspection/assets/histogram.js";
export { goalTree } from "../../inspection/assets/tree.js";
