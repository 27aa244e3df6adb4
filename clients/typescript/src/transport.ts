// Sending a call to a server, sending it again where that is safe, and throwing its errors.

import type { ErrorType, Failure } from "./schema.js";

/** The server's types of error, and two for when it gave none. */
export type FailureType = ErrorType | "unreachable" | "bad_reply";

/** Why a call failed. After `commit_unknown`, repeat the call with `idempotencyKey` as its `idempotency_key`. */
export class MnemologError extends Error {
  override readonly name = "MnemologError";
  idempotencyKey?: string;

  constructor(
    readonly type: FailureType,
    message: string,
    /** The reply's HTTP status, if there was a reply. */
    readonly status?: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export interface Connection {
  /** Such as http://localhost:8700. */
  url: string | URL;
  /** From `mnemolog keys add`. Keep it out of pages that users load. */
  key?: string;
  /** The longest wait for one reply, in milliseconds: 60,000 by default. An import has no limit. */
  timeoutMs?: number;
  /** How often a call that finds the server busy or away is sent again: 3 by default. */
  retries?: number;
  fetch?: typeof fetch;
}

interface Route {
  path: string;
  /** Whether it may be sent again after its reply was lost. */
  retry: "always" | "with_key" | "never";
}

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 8000;
const PASSING_STATUSES = [429, 502, 503, 504];

export class Transport {
  readonly #base: URL;
  readonly #headers: Record<string, string>;
  readonly #timeoutMs: number;
  readonly #retries: number;
  readonly #fetch: typeof fetch;

  constructor({ url, key, timeoutMs = 60_000, retries = 3, fetch: given }: Connection) {
    const base = URL.canParse(url) ? new URL(url) : undefined;
    if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password || base.search) {
      throw invalid("url must be like http://localhost:8700, with no password or query");
    }
    if (key !== undefined && !/^[!-~]+$/.test(key)) {
      throw invalid("key must be what `mnemolog keys add` showed, with no line break");
    }
    if (!Number.isInteger(retries) || retries < 0) throw invalid("retries must be a whole number, 0 or more");
    base.pathname = base.pathname.replace(/\/?$/, "/v1/");
    this.#base = base;
    this.#headers = key === undefined ? {} : { Authorization: `Bearer ${key}` };
    this.#timeoutMs = timeoutMs;
    this.#retries = retries;
    this.#fetch = given ?? ((...request) => fetch(...request));
  }

  async call({ path, retry }: Route, args: { idempotency_key?: string }, signal?: AbortSignal): Promise<unknown> {
    const key = retry === "with_key" ? (args.idempotency_key ?? randomKey()) : args.idempotency_key;
    const body = new Blob([encoded({ ...args, idempotency_key: key })], { type: "application/json" });
    let inDoubt = false;
    for (let attempt = 0; ; attempt++) {
      let advisedMs = 0;
      let error: MnemologError;
      const timeout = AbortSignal.timeout(this.#timeoutMs);
      try {
        const response = await this.#post(path, body, signal ? AbortSignal.any([signal, timeout]) : timeout);
        advisedMs = 1000 * Number(response.headers.get("Retry-After")) || 0;
        return parsed(await response.text(), response);
      } catch (thrown) {
        error = this.#failure(thrown, signal);
      }
      const { status, type } = error;
      if (status !== undefined && status < 500 && status !== 429) throw error;
      inDoubt ||= retry !== "always" && status !== 429 && type !== "overloaded";
      const mayPass = status === undefined || PASSING_STATUSES.includes(status);
      if (!mayPass || attempt === this.#retries || (inDoubt && retry === "never")) {
        if (!inDoubt || type === "damaged") throw error;
        const message = `${path} may have taken effect: ${error.message}`;
        throw Object.assign(new MnemologError("commit_unknown", message, status, { cause: error }), {
          idempotencyKey: key,
        });
      }
      await pause(Math.min(Math.max(FIRST_WAIT_MS * 2 ** attempt, advisedMs), LONGEST_WAIT_MS), signal);
    }
  }

  /** Each report of an operation that takes a file. */
  async *upload(path: string, form: FormData, signal?: AbortSignal): AsyncGenerator<unknown> {
    try {
      const response = await this.#post(path, form, signal);
      if (!response.ok || !response.body) return void parsed(await response.text(), response);
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      for (let read = await reader.read(); !read.done; read = await reader.read()) {
        const lines = (rest + read.value).split("\n");
        rest = lines.pop()!;
        for (const line of lines) yield parsed(line, response);
      }
    } catch (thrown) {
      throw this.#failure(thrown, signal);
    }
  }

  #post(path: string, body: Blob | FormData, signal?: AbortSignal): Promise<Response> {
    const send = this.#fetch; // a browser's refuses to be called as a method
    return send(new URL(path, this.#base), { method: "POST", headers: this.#headers, body, signal, redirect: "manual" });
  }

  #failure(thrown: unknown, signal?: AbortSignal): MnemologError {
    signal?.throwIfAborted();
    if (thrown instanceof MnemologError) return thrown;
    return new MnemologError("unreachable", `no reply from ${this.#base.origin}: ${thrown}`, undefined, { cause: thrown });
  }
}

export function invalid(message: string): MnemologError {
  return new MnemologError("invalid_input", message);
}

/** JSON would send NaN as null, which the server takes for an argument that was left out. */
export function encoded(args: object): string {
  try {
    return JSON.stringify(args, (name, value) => {
      if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError(`${name} is ${value}`);
      return value;
    });
  } catch (error) {
    throw invalid(`the arguments cannot be sent as JSON: ${(error as Error).message}`);
  }
}

function parsed(text: string, { ok, status, url }: Response): unknown {
  let reply: Partial<Failure> | undefined;
  try {
    reply = JSON.parse(text);
  } catch {
    // Such as a proxy's page. It is reported below.
  }
  if (reply?.error?.type) throw new MnemologError(reply.error.type, reply.error.message, status);
  if (ok && reply) return reply;
  throw new MnemologError("bad_reply", `${url} answered ${status}, and not as a Mnemolog server would`, status);
}

/** `crypto.randomUUID` is missing from pages that are not served over TLS. */
function randomKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const stop = () => (clearTimeout(timer), reject(signal?.reason));
    const timer = setTimeout(() => (signal?.removeEventListener("abort", stop), resolve()), milliseconds);
    signal?.addEventListener("abort", stop, { once: true });
  });
}
