// Every view, in the order of the menu. `needs` is an operation that the key must have.
// A view's `draw({scope, at})` returns its nodes. `scoped` ones need a scope, and `past` ones take a time.

import { add } from "./views/add.js";
import { ask } from "./views/ask.js";
import { beliefs } from "./views/beliefs.js";
import { erasures } from "./views/erasures.js";
import { facts } from "./views/facts.js";
import { goals } from "./views/goals.js";
import { graph } from "./views/graph.js";
import { holds } from "./views/holds.js";
import { importFile } from "./views/import.js";
import { keys } from "./views/keys.js";
import { profile } from "./views/profile.js";
import { request } from "./views/request.js";
import { scopes } from "./views/scopes.js";
import { status } from "./views/status.js";
import { timeline } from "./views/timeline.js";

const reading = { group: "Memory", scoped: true, past: true };
const writing = { group: "Memory", scoped: true };

export const VIEWS = new Map(
  Object.entries({
    scopes: { draw: scopes, title: "Scopes", lead: "A scope is the memory of one person or one agent. Choose one to look at." },
    profile: { ...reading, draw: profile, title: "Profile", lead: "What is known about a person, the most useful first." },
    ask: { ...reading, draw: ask, title: "Ask", lead: "See what an assistant would be reminded of, and why." },
    timeline: { ...reading, draw: timeline, title: "Timeline", lead: "Each episode is one thing that was said, or that happened." },
    facts: { ...reading, draw: facts, title: "Facts", lead: "What was learned about everyone and everything, the newest first." },
    graph: { ...reading, draw: graph, title: "Graph", lead: "Names, linked by facts. Dashed links no longer hold." },
    beliefs: { ...reading, draw: beliefs, title: "Beliefs", lead: "Claims that become more or less certain as evidence comes in." },
    goals: { ...reading, draw: goals, title: "Goals", lead: "While a goal is active, answers lean towards it." },
    add: { ...writing, needs: "observe", draw: add, title: "Add a note", lead: "It is stored as an episode, and facts are read from it." },
    import: { ...writing, needs: "ingest", draw: importFile, title: "Import a file", lead: "Chats, mail, notes, documents or tables, or a ZIP archive of them." },
    request: { group: "Privacy", needs: "privacy_find", draw: request, title: "New request", lead: "Find what is held on someone, review it, and then export or erase it." },
    erasures: { group: "Privacy", needs: "unlearns", draw: erasures, title: "Erasures", lead: "What is erased is hidden at once, and can be restored until it is purged." },
    holds: { group: "Privacy", needs: "privacy_rules", draw: holds, title: "Holds", lead: "What is under a legal hold can be hidden, but not purged." },
    keys: { group: "Server", needs: "keys_list", draw: keys, title: "Keys", lead: "A key lets a person or a program in, with one role and some scopes." },
    status: { group: "Server", needs: "status", draw: status, title: "Status", lead: "Owners are the processes that hold the scopes. Their workers read new episodes." },
  }),
);
