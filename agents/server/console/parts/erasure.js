// One erasure, with what can still be done about it.

import { call, write } from "../api.js";
import { may } from "../session.js";
import { count, element, notes } from "../shared.js";
import { atMinute, badge, sentence, target } from "../words.js";
import { ask, askFinal, downloadDocument, FORMATS } from "./dialogs.js";
import { actions, button, field } from "./forms.js";
import { card, focusOn, notice, toast } from "./states.js";

const STATES = {
  hidden: ["paused", "hidden", (until) => `It can be restored until ${until}, unless it is purged first. The data is still in the store's files.`],
  purging: ["paused", "purge unfinished", () => "A purge has started, so it cannot be restored. Purge again to finish."],
  purged: ["completed", "purged", () => "It is gone from the store's files."],
  restored: ["active", "restored", () => "It was brought back."],
};

export function erasureCard(erasure, ...remarks) {
  const { audit_id: id, status, removed } = erasure;
  const [tone, word, meaning] = STATES[status];
  const amounts = removed && (["episode", "fact", "belief"].filter((noun) => removed[`${noun}s`]).map((noun) => count(removed[`${noun}s`], noun)).join(", ") || count(removed.events, "record"));
  const about = () => element("p", element("b", element("bdi", erasure.reason ?? `Erasure ${id}`)), amounts && ` (${amounts})`);

  const replace = (changes, ...said) => () => {
    const next = erasureCard({ ...erasure, ...changes }, ...said);
    root.replaceWith(next);
    focusOn(next);
  };

  function restore() {
    ask("Restore this erasure?", [about(), element("p", "Assistants will see it again.")], "Restore", async () => {
      const report = await write("restore_within_window", { audit_id: id });
      const lost = report.lost_to_purges > 0 && `${count(report.lost_to_purges, "record")} did not come back, because another erasure purged them.`;
      return replace({ status: "restored", target: null }, `${count(report.episodes_restored, "episode")} and ${count(report.facts_restored, "fact")} are back.`, lost);
    });
  }

  function purge() {
    const effect = element("p", "The data is removed from every file of the store, and nobody can restore it. Backups and exports keep their copies.");
    askFinal("Purge for good?", [about(), effect], "Purge", async () => {
      await call("purge", { audit_id: id });
      return replace({ status: "purged", target: null });
    });
  }

  function certify() {
    const caveat = status !== "purged" && notice("This is not purged, so the certificate will say that the data is still there.");
    const fields = [caveat, field("Format", "format", { options: FORMATS, hint: "The whole store is checked first, which takes a while if it is large." })];
    ask("Download the certificate", fields, "Download", async ({ format }) => {
      const certificate = await call("audit", { audit_id: id });
      downloadDocument(`certificate-${id}`, format, certificate);
      toast("The certificate is in your downloads.");
      return replace({}, ...certificate.warnings.map(sentence));
    });
  }

  const root = card(
    element("div.heading", element("h2", element("bdi", erasure.reason ?? `Erasure ${id}`)), badge(tone, word)),
    notes(`#${id}`, atMinute(erasure.at), target(erasure), amounts, erasure.requested_by && `asked by ${erasure.requested_by}`, erasure.principal),
    element("p", meaning(atMinute(erasure.tombstone_expiry))),
    remarks.filter(Boolean).map((remark) => notice(remark)),
    actions(
      status === "hidden" && button("Restore…", restore),
      ["hidden", "purging"].includes(status) && button("Purge…", purge, "danger"),
      may("audit") ? button("Certificate…", certify) : element("span.quiet", "The certificate needs a key for every scope. Ask an admin for it."),
    ),
  );
  root.classList.add("erasure");
  return root;
}
