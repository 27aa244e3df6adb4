// Calls to the server. Addresses are relative, so that the console also works under a proxy's prefix.

import { secret, session } from "./session.js";

/** `type` is one of the server's, or "unreachable" or "unreadable". */
export class Failure extends Error {
  constructor({ type, message }) {
    super(message);
    this.type = type;
  }
}

const unreachable = () => new Failure({ type: "unreachable", message: "" });
const headers = (key) => (key ? { Authorization: `Bearer ${key}` } : {});
const unanswered = new Map(); // by request, the idempotency keys of writes that have not succeeded

/** A field that was left empty is left out. */
const encoded = (body) => JSON.stringify(Object.fromEntries(Object.entries(body).filter(([, value]) => value !== "")));

function resultOf(status, text) {
  let result;
  try {
    result = JSON.parse(text);
  } catch {
    result = null;
  }
  if (status === 200 && result && !result.error) return result;
  if (status === 401 && session.caller) session.onrefused();
  throw new Failure(result?.error?.type ? result.error : { type: "unreadable", message: `Its HTTP status was ${status}.` });
}

export async function call(operation, body = {}, key = secret()) {
  const [status, text] = await fetch(`v1/${operation}`, { method: "POST", headers: headers(key), body: encoded(body) })
    .then(async (response) => [response.status, await response.text()])
    .catch(() => Promise.reject(unreachable()));
  return resultOf(status, text);
}

/** Trying the same write again after a failure stores nothing twice. */
export async function write(operation, body) {
  const request = operation + encoded(body);
  if (!unanswered.has(request)) unanswered.set(request, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const result = await call(operation, { ...body, idempotency_key: unanswered.get(request) });
  unanswered.delete(request);
  return result;
}

/** Every item of a list. */
export async function callAll(operation, body = {}) {
  const items = [];
  for (let offset = 0; offset !== null; ) {
    const page = await call(operation, { ...body, offset, limit: 1000 });
    items.push(...page.items);
    offset = page.next_offset;
  }
  return items;
}

/** Resolves to the last report. It is an XMLHttpRequest because `fetch` does not tell how much is sent. */
export async function upload(file, body, onSent, onReport) {
  const [request, form] = [new XMLHttpRequest(), new FormData()];
  const lines = () => request.responseText.split("\n");
  form.append("arguments", encoded(body));
  form.append("file", file);
  await new Promise((resolve, reject) => {
    request.open("POST", "v1/ingest");
    for (const header of Object.entries(headers(secret()))) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => onSent(loaded / total);
    request.onprogress = () => {
      const report = request.status === 200 && JSON.parse(lines().at(-2) ?? "null");
      if (report && !report.error) onReport(report);
    };
    request.onload = resolve;
    request.onerror = () => reject(unreachable());
    request.send(form);
  });
  const last = resultOf(request.status, lines().findLast(Boolean));
  if (!last.done) throw unreachable();
  return last;
}
