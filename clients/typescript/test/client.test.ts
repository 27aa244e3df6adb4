// Against a real server. tests/clients/test_typescript.py starts one, and sets these variables.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Mnemolog, MnemologError, type FailureType } from "mnemolog";

const url = process.env.MNEMOLOG_URL!;
const key = process.env.MNEMOLOG_KEY!; // an admin's, for every scope
const admin = new Mnemolog({ url, key });

function failsWith(type: FailureType, words: RegExp) {
  return (error: unknown) => {
    assert.ok(error instanceof MnemologError, String(error));
    assert.equal(error.type, type);
    assert.match(error.message, words);
    return true;
  };
}

/** A connection that carries out the first `times` requests, and then loses their replies. */
function losing(times: number) {
  const link = {
    sent: 0,
    fetch: (async (...request) => {
      const response = await fetch(...request);
      if (++link.sent <= times) throw new TypeError("the connection was reset");
      return response;
    }) as typeof fetch,
  };
  return link;
}

test("there is a method for each of the server's operations", async () => {
  const { operations } = await admin.whoami();
  const methods = operations.map((name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase()));
  assert.ok(methods.includes("whatDoIBelieve"));
  assert.deepEqual(methods.filter((name) => typeof Reflect.get(admin, name) !== "function"), []);
});

test("a chat is stored, recalled and forgotten, in its own scope alone", async () => {
  const ana = admin.scope("ts/ana 😀");
  const text = 'I live in Porto.\u2028"</script>" 😀';
  const { ids } = await ana.observeMessages({ messages: [{ role: "user", content: text }], session: "s1" });
  const { matches } = await ana.recall({ cue: "Porto", k: 1 });
  assert.deepEqual(matches.map((one) => [one.episode_id, one.text]), [[ids[0], text]]);
  assert.match((await ana.getContext({ cue: "Porto" })).text, /Porto/);
  assert.deepEqual((await ana.recall({ scope: "ts/ben", cue: "Porto" })).matches, []);

  const report = await ana.unlearn({ target: { session: "s1" }, reason: "asked" });
  assert.equal(report.removed?.episodes, 1);
  await assert.rejects(ana.getEpisode({ id: ids[0] }), failsWith("not_found", /no episode/));
});

test("all follows the pages", async () => {
  const db = admin.scope("ts/pages");
  const { ids } = await db.observeMany({ observations: ["a", "b", "c", "d", "e"].map((text) => ({ text })) });
  const listed: number[] = [];
  for await (const episode of db.all((page) => db.episodes({ limit: 2, ...page }))) listed.push(episode.id);
  assert.deepEqual(listed, ids);
});

test("a file is imported, with progress", async () => {
  const db = admin.scope("ts/files");
  const file = new File(['{"text": "The boiler was serviced."}\n{"text": "Rent is due."}\n'], "notes.jsonl");
  const done: boolean[] = [];
  assert.equal((await db.ingest(file, {}, { onProgress: (report) => done.push(report.done) })).new, 2);
  assert.equal(done.at(-1), true);
  assert.equal((await db.ingest(file)).new, 0);
  await assert.rejects(db.ingest(new File(["{"], "bad.jsonl")), failsWith("invalid_input", /bad\.jsonl/));
});

test("what the types refuse is also refused when it is run", async () => {
  const db = admin.scope("ts/mistakes");
  // @ts-expect-error
  await assert.rejects(db.observe({ txet: "tea" }), failsWith("invalid_input", /txet: unknown argument/));
  // @ts-expect-error
  await assert.rejects(db.recall("tea"), failsWith("invalid_input", /as an object/));
  // @ts-expect-error
  assert.throws(() => db.scope(undefined), failsWith("invalid_input", /not undefined/));
  await assert.rejects(db.recall({ cue: "tea", scope: undefined }), failsWith("invalid_input", /not undefined/));
  await assert.rejects(db.recall({ cue: "tea", k: NaN }), failsWith("invalid_input", /k is NaN/));
  assert.throws(() => new Mnemolog({ url: "localhost:8700" }), failsWith("invalid_input", /url must be/));
});

test("a key reaches its own scopes", async () => {
  const made = await admin.keysAdd({ role: "read", scopes: ["ts/reader"] });
  const reader = new Mnemolog({ url, key: made.key });
  assert.equal((await reader.episodes()).total, 0);
  await assert.rejects(reader.scope("ts/pages").episodes(), failsWith("forbidden", /does not reach/));
  await assert.rejects(new Mnemolog({ url }).scopes(), failsWith("unauthenticated", /key/));
});

test("a write whose reply is lost is stored once", async () => {
  const link = losing(1);
  const db = new Mnemolog({ url, key, scope: "ts/lost", fetch: link.fetch });
  const { id } = await db.observe({ text: "Only once." });
  assert.equal(link.sent, 2);
  assert.deepEqual((await db.episodes()).items.map((one) => one.id), [id]);
});

test("a write that stays in doubt gives the key to repeat it with", async () => {
  const db = new Mnemolog({ url, key, scope: "ts/doubt", retries: 0, fetch: losing(1).fetch });
  const error: MnemologError = await db.observe({ text: "Only once." }).catch((thrown) => thrown);
  failsWith("commit_unknown", /may have taken effect/)(error);
  await db.observe({ text: "Only once.", idempotency_key: error.idempotencyKey });
  assert.equal((await db.episodes()).total, 1);
});

test("a change that takes no idempotency key is not sent twice", async () => {
  const link = losing(1);
  const added = new Mnemolog({ url, key, fetch: link.fetch }).keysAdd({ role: "read", scopes: ["ts/x"] });
  await assert.rejects(added, failsWith("commit_unknown", /reset/));
  assert.equal(link.sent, 1);
});

test("a call past the key's rate waits, and is sent again", async () => {
  const made = await admin.keysAdd({ role: "read", scopes: ["ts/slow"], rate: 1 });
  const hasty = new Mnemolog({ url, key: made.key, retries: 0 });
  await assert.rejects(Promise.all(Array.from({ length: 20 }, () => hasty.whoami())), failsWith("rate_limited", /slow/));
  assert.equal((await new Mnemolog({ url, key: made.key }).whoami()).key.id, made.record.id);
});

test("a signal ends a call, and a proxy's page is named as one", async () => {
  await assert.rejects(admin.scopes({}, { signal: AbortSignal.abort() }), { name: "AbortError" });
  const proxy = async () => new Response("<h1>Bad gateway</h1>", { status: 502 });
  await assert.rejects(new Mnemolog({ url, retries: 0, fetch: proxy }).scopes(), failsWith("bad_reply", /502/));
});
