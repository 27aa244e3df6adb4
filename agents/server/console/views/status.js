import { call } from "../api.js";
import { card, failed, load, notice } from "../parts/states.js";
import { count, element, minute, notes, number } from "../shared.js";
import { badge, spaced } from "../words.js";

const REFRESH_MS = 5000;
const FAILURES_LISTED = 20;
const megabytes = (bytes) => `${number(Math.ceil(bytes / 2 ** 20))} MB`;
const sum = (values) => values.reduce((a, b) => a + b, 0);
const lagOf = (owner) => sum(Object.values(owner.lag));

export function status() {
  const place = element("div.stack");
  const look = async () => place.replaceChildren(...report(await call("status")));
  async function again() {
    if (!place.isConnected) return;
    if (!document.hidden) await look().catch((failure) => place.replaceChildren(failed(failure), element("p.lead", "This page keeps trying.")));
    setTimeout(again, REFRESH_MS);
  }
  return load(async () => {
    await look();
    setTimeout(again, REFRESH_MS);
    return place;
  });
}

function report({ location, heads, owners, avoided_hosts }) {
  const [silent, lag] = [owners.filter((owner) => !owner.answering).length, sum(owners.map(lagOf))];
  const failures = sum(owners.map((owner) => owner.failed.length));
  const problems = [
    silent > 0 && `${count(silent, "owner")} not answering. If that lasts, tell whoever runs the server.`,
    ...new Set([...owners.map((owner) => owner.answering && owner.problem), ...Object.values(avoided_hosts)].map((fault) => fault && `${fault}. Tell whoever runs the server.`)),
    failures > 0 && `${count(failures, "job")} failed. Their episodes are stored, but may be missed in answers. Tell whoever runs the server.`,
    lag > 0 && `${count(lag, "job")} waiting. Nothing is lost: the newest episodes are found by their words until the workers catch up.`,
  ].filter(Boolean);
  const overall = card(
    problems.length ? problems.map((problem) => notice(problem)) : element("h2", "All is well, and the workers are up to date."),
    notes(location, `${count(sum(Object.values(heads)), "event")} in the log`, `checked ${minute(Date.now() / 1000)}, and every few seconds`),
  );
  return [overall, ...owners.map(ownerCard)];
}

function ownerCard(owner) {
  const figure = (label, value) => element("div", element("dt.quiet", label), element("dd", value));
  const waiting = Object.entries(owner.lag).filter(([, jobs]) => jobs).map(([job, jobs]) => `${spaced(job)}: ${number(jobs)}`);
  const failure = (job) => element("div.row", element("div.grow", `${spaced(job.job)} of episode #${job.episode_id}`, notes(job.error, count(job.attempts, "attempt"))));
  return card(
    element("div.heading", element("h2", `Owner ${owner.name}`), owner.answering ? badge("completed", "answering") : badge("overdue", "not answering")),
    owner.answering && [
      element(
        "dl.columns",
        figure("Worker lag, in episodes", waiting.join(", ") || "None"),
        figure("Scopes in memory", number(owner.scopes_loaded)),
        figure("Memory for scopes", `${megabytes(owner.memory_bytes)} of ${megabytes(owner.memory_budget)}`),
        figure("Peak of the process", megabytes(owner.process_bytes)),
      ),
      notes(owner.host, `process ${owner.pid}`, count(owner.partitions.length, "partition"), count(owner.evictions, "eviction")),
      owner.replaced && notes(`Last replaced because ${owner.replaced}`),
      owner.failed.length > 0 && [element("h3", `Failed jobs: ${number(owner.failed.length)}`), owner.failed.slice(0, FAILURES_LISTED).map(failure)],
    ],
  );
}
