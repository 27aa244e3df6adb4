// The server's values, as a reader would say them.

import { day, element, minute } from "./shared.js";

export const seconds = (time) => Date.parse(time) / 1000;
export const onDay = (time) => day(seconds(time));
export const atMinute = (time) => minute(seconds(time));
export const percent = (share) => `${Math.round(share * 100)}%`;
export const spaced = (name) => String(name).replaceAll("_", " ");
export const sentence = (text) => text && text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
export const statement = (fact) => `${fact.subject} ${spaced(fact.predicate)} ${fact.object}`;
export const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
export const badge = (tone, text) => element(`span.tag.${tone}`, text);

/** What an unlearn or a hold selects. */
export function target({ target_kind: kind, target: value }) {
  if (kind === "scope") return "Whole scopes";
  const noun = { concept: "Mentions of" }[kind] ?? `${kind[0].toUpperCase()}${kind.slice(1)}:`;
  if (value === null) return `By ${kind}`;
  return `${noun} ${typeof value === "object" ? JSON.stringify(value) : value}`;
}
