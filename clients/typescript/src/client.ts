import { ROUTES, type CallOptions, type Calls, type Imported, type Ingest } from "./schema.js";
import { encoded, invalid, MnemologError, Transport, type Connection } from "./transport.js";

export interface Options extends Connection {
  /** Whose memory a call uses, unless it names another. It may be left out if the key has just one scope. */
  scope?: string;
}

/** Part of a list. */
export interface Page<T> {
  items: T[];
  next_offset: number | null;
}

export interface Mnemolog extends Calls {}

/** A client of one server, with a method for each of its operations. */
export class Mnemolog {
  readonly #options: Options;
  readonly #transport: Transport;

  constructor(options: Options) {
    if ("scope" in options) checkScope(options.scope);
    this.#options = { ...options };
    this.#transport = new Transport(options);
  }

  static {
    const { ingest, ...routes } = ROUTES;
    for (const [name, route] of Object.entries(routes)) {
      const value = async function (this: Mnemolog, args: object = {}, options: CallOptions = {}) {
        return this.#transport.call(route, this.#arguments(args, route.scoped), options.signal);
      };
      Object.defineProperty(this.prototype, name, { value, writable: true, configurable: true });
    }
  }

  /** A client for another scope, with the same key. It makes no request. */
  scope(name: string): Mnemolog {
    return new Mnemolog({ ...this.#options, scope: name });
  }

  /** Every item of a list, a page at a time: `db.all((page) => db.episodes({ session: "s1", ...page }))`. */
  async *all<T>(list: (page: { offset: number }) => Promise<Page<T>>): AsyncGenerator<T> {
    for (let offset: number | null = 0; offset !== null; ) {
      const page: Page<T> = await list({ offset });
      yield* page.items;
      offset = page.next_offset;
    }
  }

  /** Upload a file or a ZIP archive, and store its records. Sending it again stores nothing twice. */
  async ingest(
    file: File,
    args: Ingest = {},
    options: CallOptions & { onProgress?: (report: Imported) => void } = {},
  ): Promise<Imported> {
    const form = new FormData();
    form.set("arguments", encoded(this.#arguments(args, true)));
    form.set("file", file);
    let last: Imported | undefined;
    for await (const report of this.#transport.upload(ROUTES.ingest.path, form, options.signal)) {
      last = report as Imported;
      options.onProgress?.(last);
    }
    if (last?.done) return last;
    throw new MnemologError("unreachable", "the import's reply was cut short; send the file again");
  }

  #arguments(args: object, scoped: boolean): object {
    if (typeof args !== "object" || args === null || Array.isArray(args)) {
      throw invalid('a call takes its arguments as an object, such as { text: "..." }');
    }
    if ("scope" in args) checkScope(args.scope);
    return scoped ? { scope: this.#options.scope, ...args } : args;
  }
}

/** A user's id that is undefined by mistake must not come to mean another scope. */
function checkScope(name: unknown): void {
  if (typeof name !== "string" || !name) throw invalid(`a scope's name must be a string that is not empty, not ${name}`);
}
