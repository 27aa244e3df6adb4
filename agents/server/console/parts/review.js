// The findings of a privacy request, each with a tick, and what can be done with the ticked ones.

import { call, write } from "../api.js";
import { count, element, fill, notes, number } from "../shared.js";
import { ask, downloadDocument, FORMATS } from "./dialogs.js";
import { excerpt } from "./episodes.js";
import { erasureCard } from "./erasure.js";
import { actions, button, field, tick } from "./forms.js";
import { card, focusOn, notice, toast } from "./states.js";

const scopeOf = (finding) => (finding.scope === null ? "in a scope whose name is erased" : `in ${finding.scope}`);
const described = (one) => [excerpt(one.text), notes(one.why, one.kind === "scope" ? "a whole scope" : one.kind, scopeOf(one), `#${one.id}`)];

const inBranches = (byName) => Object.values(byName).flat();

export const findingsOf = (found) => [...found.certain, ...found.possible, ...inBranches(found.branches), ...inBranches(found.possible_in_branches)];

export function review(found) {
  const all = findingsOf(found);
  const onLine = [...found.certain, ...found.possible];
  const ticked = new Set([...found.certain, ...inBranches(found.branches)]); // not ids, which each line gives out again
  const total = element("b", { role: "status" });
  const buttons = [button("Export…", exportTicked), button("Erase…", erase, "danger")];

  function mark(findings, on) {
    for (const one of findings) on ? ticked.add(one) : ticked.delete(one);
    total.textContent = `${number(ticked.size)} of ${number(all.length)} ticked`;
    for (const one of buttons) one.disabled = !ticked.size;
  }

  function group(title, advice, findings) {
    if (!findings.length) return null;
    const list = element("div.rows");
    fill(list, findings, (one) => {
      const box = element("input", { type: "checkbox", checked: ticked.has(one), onchange: () => mark([one], box.checked) });
      return element("label.row.finding", box, element("div.grow", described(one)));
    });
    const every = (on) => () => {
      mark(findings, on);
      for (const box of list.querySelectorAll("input")) box.checked = on;
    };
    const heading = element("div", element("h3", `${title}: ${number(findings.length)}`), element("p.quiet", advice));
    return element("div.findings", element("div.heading", heading, actions(button("Tick all", every(true)), button("Untick all", every(false)))), list);
  }

  /** Every finding is decided by name, since the server would take or leave the rest with their scope's. */
  function decision() {
    const ids = (on) => onLine.filter((one) => ticked.has(one) === on).map((one) => one.id);
    const bare = (findings) => findings.map((one) => ({ ...one, why: "" })); // to stay within the limit on a body
    const listed = Map.groupBy([...Object.entries(found.branches), ...Object.entries(found.possible_in_branches)], ([name]) => name);
    const byBranch = (on) => Object.fromEntries([...listed].map(([name, lists]) => [name, bare(lists.flatMap(([, findings]) => findings).filter((one) => ticked.has(one) === on))]));
    const branches = { branches: byBranch(true), possible_in_branches: byBranch(false) };
    return { found: { ...found, certain: bare(found.certain), possible: bare(found.possible), ...branches }, include: ids(true), exclude: ids(false) };
  }

  function exportTicked() {
    const fields = [
      field("Format", "format", { options: FORMATS }),
      tick("Leave out sentences that are only about other people", "redact", { checked: true }),
      element("p.lead", "The file is a copy, which a later erasure does not reach. The audit trail records the export."),
    ];
    ask(`Export ${count(ticked.size, "finding")}`, fields, "Download", async ({ format, redact }) => {
      downloadDocument("privacy-export", format, await call("privacy_export", { ...decision(), redact }));
      toast("The export is in your downloads.");
    });
  }

  /** The server names by id an unticked finding that would go all the same. */
  function explained(failure) {
    const id = Number(failure.message.match(/^(\d+) is excluded/)?.[1]);
    const one = onLine.find((finding) => finding.id === id);
    if (one) failure.message = `#${id}, “${one.text.slice(0, 120)}”, is not ticked, but would go with one that is. Tick both or neither. Nothing was erased.`;
    throw failure;
  }

  function erase() {
    const fields = [
      element("p", "They are hidden at once, with all that was learned from them. You can restore them until they are purged, which the store may do by itself when the time for restoring ends."),
      field("Reason", "reason", { required: true, placeholder: "Request 17", hint: "It stays in the audit record for ever, so leave names out." }),
      field("Who asked (optional)", "requested_by", { hint: "A role or a team, for the same reason." }),
    ];
    const act = async (values) => {
      const { unlearn, arrived } = await write("privacy_erase", { ...decision(), ...values }).catch(explained);
      const late = element("div.rows");
      fill(late, arrived, (one) => element("div.row", element("div.grow", described(one))));
      const newer = arrived.length > 0 && card(notice(`${count(arrived.length, "finding")} came in during your review, and stayed. Press Find again to review them.`), late);
      return () => {
        root.replaceChildren(...[erasureCard(unlearn), newer].filter(Boolean));
        focusOn(root);
      };
    };
    ask(`Erase ${count(ticked.size, "finding")}?`, fields, "Erase", act, "danger");
  }

  mark([], true);
  const root = element(
    "div.stack",
    card(
      element("h2", "2. Review"),
      found.pending > 0 && notice(`${count(found.pending, "episode")} yet to be read, so only their words were searched. Search again soon.`),
      group("Certain", "Untick any that should stay.", found.certain),
      group("Possible", "Read these, and tick those that belong to the request.", found.possible),
      ...Object.entries(found.branches).map(([name, findings]) => group(`Certain, in branch ${name}`, "Untick any that should stay.", findings)),
      ...Object.entries(found.possible_in_branches).map(([name, findings]) => group(`Possible, in branch ${name}`, "Tick those that belong to the request.", findings)),
      found.topic !== null && found.possible.length >= found.limit && notice(`Only the ${number(found.limit)} closest are shown. Search again once these are dealt with.`),
    ),
    element("div.card.decision", element("h2", "3. Export or erase"), total, actions(buttons)),
  );
  return root;
}
