import { upload } from "../api.js";
import { excerpt, said } from "../parts/episodes.js";
import { columns, field, form, tick } from "../parts/forms.js";
import { card, focusOn, notice, toast } from "../parts/states.js";
import { link } from "../place.js";
import { count, element, notes, number } from "../shared.js";
import { atMinute, percent, sentence } from "../words.js";

const PACKED = /\.(zip|gz|bz2|xz|xlsx|docx|pdf|parquet)$/i; // the bytes read of these do not tell how far it is
const GUESS = { "": "Work it out" };
// By the flag of `mnemolog ingest`: the field's label and its attributes.
const OPTIONS = {
  speaker: ["Who said it", { hint: "For records that name nobody." }],
  source: ["Source", { hint: "A label to find or erase it by." }],
  date_order: ["Order of dates", { options: { ...GUESS, dmy: "Day first: 31/12/2025", mdy: "Month first: 12/31/2025", ymd: "Year first: 25/12/31" } }],
  timezone: ["Time zone", { placeholder: "UTC", hint: "Such as Europe/Lisbon." }],
  text_column: ["Column with the text"],
  time_column: ["Column with the time"],
  speaker_column: ["Column with the speaker"],
  session_column: ["Column with the session"],
  decimal: ["Decimal mark", { options: { ...GUESS, ".": "Point: 1.5", ",": "Comma: 1,5" } }],
  time_format: ["Time format", { placeholder: "%d.%m.%Y %H:%M" }],
  split: ["One episode for each", { options: { ...GUESS, line: "Line", paragraph: "Paragraph", section: "Section", file: "File" } }],
  format: ["File format", { placeholder: "Such as csv" }],
  encoding: ["Text encoding", { placeholder: "Such as cp1252" }],
  delimiter: ["Column separator", { placeholder: "Such as ; or tab" }],
  header: ["Column names", { hint: "For a table without them: time,text" }],
  records_key: ["JSON key of the records"],
};
const TICKS = { skip_bad: "Skip records that cannot be read", refuse_duplicates: "Stop at text that is already stored" };
const unseen = new Map(); // by scope, the view of an import whose end has not been seen, to come back to
let running = 0;

addEventListener("beforeunload", (event) => running > 0 && event.preventDefault());

/** The importer's messages name its flags, which are fields here. */
function inFields(message) {
  return message.replace(/--([a-z-]+)/g, (flag, name) => {
    const option = name.replaceAll("-", "_");
    return Object.hasOwn(OPTIONS, option) ? `“${OPTIONS[option][0]}”` : Object.hasOwn(TICKS, option) ? `“${TICKS[option]}”` : flag;
  });
}

export function importFile({ scope }) {
  const earlier = unseen.get(scope);
  if (earlier && !earlier.querySelector("[aria-busy]")) unseen.delete(scope);
  if (earlier) return earlier;
  const outcome = element("div");
  const options = element(
    "details.options",
    element("summary", "Options, if the file is not read as it should be"),
    columns(Object.entries(OPTIONS).map(([name, [label, attributes]]) => field(label, name, attributes))),
    Object.entries(TICKS).map(([name, label]) => tick(label, name)),
  );
  const preview = element("button", { type: "submit" }, "Preview, without storing");

  async function submit({ file, ...given }, _, pressed) {
    const dry = pressed === preview;
    const [bar, text] = [element("progress", { "aria-label": "Progress" }), element("p", { role: "status" }, "Starting…")];
    function tell(words, share) {
      text.replaceChildren(element("span", words));
      if (share === null) bar.removeAttribute("value");
      else bar.value = share;
    }
    const sent = (share) => (share < 1 ? tell(`Sending the file: ${percent(share)}`, share) : tell("Sent. Reading the file…", null));
    const read = (report) => tell(`${count(report.episodes, "episode")} so far, from ${report.file}`, PACKED.test(file.name) ? null : report.bytes_read / (file.size || 1));
    outcome.replaceChildren(card(element("h2", dry ? "Reading" : "Importing"), bar, text, element("p.quiet", "You can look at other pages meanwhile. Keep this tab open.")));
    unseen.set(scope, view);
    running++;
    try {
      outcome.replaceChildren(summary(scope, await upload(file, { scope, ...given, dry_run: dry }, sent, read), dry));
      focusOn(outcome);
    } catch (failure) {
      outcome.replaceChildren();
      options.open ||= failure.message.includes("--");
      failure.message = inFields(failure.message);
      throw failure;
    } finally {
      running--;
      if (view.isConnected) unseen.delete(scope);
      else toast("The import has ended. Its result is under Import a file.");
    }
  }

  const file = field("File", "file", { type: "file", required: true, hint: "Importing the same file again stores nothing twice." });
  const view = element("div.stack", card(form([file, options], "Import", submit, { beside: preview })), outcome);
  return view;
}

function summary(scope, report, dry) {
  const { episodes, left_out: leftOut, warnings, failures, preview } = report;
  const stored = `${count(episodes, "episode")}: ${number(report.new)} new, ${number(episodes - report.new)} already stored.`;
  const left = Object.entries(leftOut).map(([kind, total]) => count(total, kind));
  const row = (one) => element("div.row.dated", element("time", one.at ? atMinute(one.at) : "No time"), element("div.grow", said(one.speaker, excerpt(one.text)), notes(one.place)));
  return card(
    element("h2", dry ? "Preview" : "Imported"),
    element("p", dry ? `The file has ${count(episodes, "episode")}. Nothing is stored yet. If these look right, press Import.` : stored),
    left.length > 0 && element("p", `Left out: ${left.join(", ")}.`),
    [...failures, ...warnings].map((warning) => notice(sentence(inFields(warning)))),
    element("div.rows", preview.map(row)),
    !dry && element("p", element("a", { href: link({ view: "timeline", scope, at: null }) }, "See them on the timeline")),
  );
}
