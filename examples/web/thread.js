// One user's questions and what came of them. Each is stored before it is sent, so a reload loses no paid run.

/** @import { Session } from "./session.js" */
import { ApiError, pause, reasonOf } from "./http.js";
import { follow } from "./runs.js";
import { isSignedOut } from "./session.js";

const STORAGE_KEY = "thread";
const LOOKUP_PAUSES_MS = [0, 1000, 3000, 6000, 10_000];
const UNKNOWN = "The outcome is unknown: the run may have started and been billed. Check again before you ask again.";

/** @typedef {{question: string, runId?: string, text: string, isOver?: boolean}} Turn */

export class Thread {
  /** The client makes the id up. Given it, the service fills in the history. */
  id = /** @type {string} */ (crypto.randomUUID());
  /** @type {Turn[]} */
  turns = [];
  #session;
  #onChange;

  static forget() {
    sessionStorage.removeItem(STORAGE_KEY);
  }

  /**
   * Goes on with the thread that this tab has, if that is the same user's.
   * @param {Session} session
   * @param {(progress: string) => void} onChange
   */
  constructor(session, onChange) {
    this.#session = session;
    this.#onChange = onChange;
    const saved = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "null");
    if (saved?.email === session.email) Object.assign(this, { id: saved.id, turns: saved.turns });
    else Thread.forget();
  }

  /**
   * @param {string} graph The path of the graph to ask.
   * @param {string} question
   */
  async ask(graph, question) {
    /** @type {Turn} */
    const turn = { question, text: "" };
    this.turns.push(turn);
    this.#update(turn, {}, "Asking…");
    try {
      const body = { message: question, thread_id: this.id };
      const { operation_id: runId } = await this.#session.call("POST", `${graph}/operator`, { body, isPaid: true });
      this.#update(turn, { runId });
    } catch (error) {
      if (error instanceof ApiError && error.status) {
        this.#update(turn, { text: `The question was refused: ${error.message}`, isOver: true });
      }
      if (isSignedOut(error)) throw error;
    }
    await this.#finish(graph, turn);
  }

  /**
   * Looks again at each turn whose end is unknown.
   * @param {string} graph
   */
  async catchUp(graph) {
    for (const turn of this.turns) await this.#finish(graph, turn);
  }

  /**
   * @param {string} graph
   * @param {Turn} turn
   */
  async #finish(graph, turn) {
    if (turn.isOver) return;
    try {
      if (!turn.runId) await this.#findRun(graph, turn);
      if (!turn.runId) return this.#update(turn, {});
      this.#update(turn, { text: "" }, "Waiting for the operator…");
      const text = await follow(this.#session, graph, turn.runId, this.#onChange);
      this.#update(turn, { text, isOver: true });
    } catch (error) {
      this.#update(turn, { text: turn.runId ? `The result did not arrive: ${reasonOf(error)}` : UNKNOWN });
      if (isSignedOut(error)) throw error;
    }
  }

  /**
   * Asking again could pay twice. But if the run did start, the thread's history lists it once it has ended.
   * @param {string} graph
   * @param {Turn} turn
   */
  async #findRun(graph, turn) {
    this.#update(turn, { text: UNKNOWN }, "Looking for the run…");
    for (const ms of LOOKUP_PAUSES_MS) {
      await pause(ms);
      /** @type {{runs: {operation_id: string, question: string}[]}} */
      const { runs } = await this.#session.call("GET", `${graph}/audit/runs?thread_id=${this.id}`);
      const unclaimed = runs.filter((run) => !this.turns.some(({ runId }) => runId === run.operation_id));
      turn.runId = unclaimed.findLast(({ question }) => question === turn.question)?.operation_id;
      if (turn.runId) return;
    }
  }

  /**
   * @param {Turn} turn
   * @param {Partial<Turn>} changes
   */
  #update(turn, changes, progress = "") {
    if (this.#session.signal.aborted) return;
    Object.assign(turn, changes);
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ email: this.#session.email, id: this.id, turns: this.turns }));
    this.#onChange(progress);
  }
}
