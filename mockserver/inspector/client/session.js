// What the page itself holds for one life of one sandbox: calls in flight, followers and unsent input.
// A life ends with a reset, a replacement, a deletion or a restart. Ids repeat in the next, so nothing may outlast it.

/** @import { PickedFile, Sandbox } from "./types.js" */

/** @type {Map<string, Session>} */
const sessions = new Map();

export const randomId = () => crypto.getRandomValues(new Uint32Array(1))[0].toString(36);

export class Session {
  /** The choices of the question form. An empty one is left to the service. */
  choices = {
    graph: "",
    operator: /** @type {string | null} */ (null),
    mode: "",
    reply: "async",
    ceiling: "",
    threading: "new",
  };
  /** @type {AbortController | null} Stops the question that has no reply yet. */
  asking = null;
  /** @type {{error: Error, call: string, userId?: string} | null} Why the last question gave no run. */
  askProblem = null;
  /** @type {{files: PickedFile[], missing: string[]} | null} Scenario files that wait for others, which they use. */
  upload = null;
  /** @type {Set<string>} The actions in flight. */
  busy = new Set();
  /** @type {Map<string, object>} By run id. */
  followers = new Map();
  /** @type {Map<string, string>} Half-typed answers and follow-ups, by field and run id. */
  drafts = new Map();
  /** @type {Map<string, {isPending?: boolean, error?: Error}>} How the API answered for each audit page. */
  auditCalls = new Map();
  /** @type {Map<string, {newerCursor?: string, number?: number}>} Cursors lead only to older pages. The way back. */
  auditTrail = new Map();
  /** @type {Map<string, string>} */
  #threads = new Map();
  #closer = new AbortController();

  /** @param {Sandbox} sandbox */
  constructor({ name, life }) {
    this.name = name;
    this.life = life;
  }

  /** Aborted when the life ends. */
  get signal() {
    return this.#closer.signal;
  }

  /**
   * The thread that a question opens. Asked again it stays there, so the service sees a retry for what it is.
   * @param {string} question
   */
  threadFor(question) {
    if (!this.#threads.has(question)) this.#threads.set(question, `inspector-${randomId()}`);
    return this.#threads.get(question);
  }

  close() {
    this.#closer.abort();
    sessions.delete(this.name);
  }
}

export const openSessions = () => [...sessions.values()];

/** @param {Sandbox} sandbox */
export function sessionOf(sandbox) {
  if (sessions.get(sandbox.name)?.life !== sandbox.life) sessions.get(sandbox.name)?.close();
  const session = sessions.get(sandbox.name) ?? new Session(sandbox);
  sessions.set(sandbox.name, session);
  return session;
}

/** @param {Sandbox[]} sandboxes All that the server has now. */
export function closeEndedSessions(sandboxes) {
  const lives = new Map(sandboxes.map(({ name, life }) => [name, life]));
  for (const session of openSessions()) if (lives.get(session.name) !== session.life) session.close();
}
