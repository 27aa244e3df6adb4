export { Mnemolog, type Page, type Options } from "./client.js";
export { MnemologError, type FailureType } from "./transport.js";
export type { Belief, CallOptions, Context, Episode, Fact, Goal, Profile, Recall, RecallMatch } from "./schema.js";
export type * as schema from "./schema.js";
