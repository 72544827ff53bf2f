// Follows an operator run to its end, and puts how it ended into words.

/** @import { Session } from "./session.js" */
import { pause } from "./http.js";
import { isSignedOut } from "./session.js";

const DEADLINE_MS = 180_000;
// A healthy stream sends a keepalive every ten seconds.
const SILENCE_MS = 15_000;
const FINAL = ["completed", "failed", "cancelled"];
const LAST_EVENTS = ["operation_completed", "operation_error", "operation_cancelled", "operation_awaiting_input"];

/** @param {number} polls */
const pauseAfter = (polls) => pause(Math.min(500 * 1.5 ** polls, 10_000));

/**
 * Resolves to what a person should read: the answer, or why there is none. Throws if the end is still unknown.
 * @param {Session} session
 * @param {string} graph The path of the run's graph.
 * @param {string} runId
 * @param {(message: string) => void} onProgress
 */
export async function follow(session, graph, runId, onProgress) {
  const path = `/v1/operations/${runId}`;
  const deadline = AbortSignal.timeout(DEADLINE_MS);
  await watch(session.stream(`${path}/stream`), AbortSignal.any([deadline, session.signal]), onProgress);

  // The status route has the last word, however the stream ended.
  const read = () => readRun(session, graph, runId, deadline);
  let run = await read();
  for (let polls = 0; ["pending", "running"].includes(run.status) && !deadline.aborted; polls += 1) {
    await pauseAfter(polls);
    run = await read();
  }
  if (FINAL.includes(run.status)) return outcomeOf(run);

  const why = run.question ? `The run asked “${run.question}”, which this app can't answer.` : "The run took too long.";
  // A cancel may be refused as the run has just ended, or be carried out and lose its reply. So look again.
  await session.call("DELETE", path).catch(() => {});
  run = await read();
  if (!FINAL.includes(run.status)) throw new Error(`${why} It may still be going, as it did not take the cancel.`);
  return run.status === "cancelled" ? `${why} ${outcomeOf(run)}` : outcomeOf(run);
}

/**
 * @typedef {object} Run
 * @property {string} status
 * @property {string | null} [answer]
 * @property {string | null} [error]
 * @property {{hit_credit_ceiling?: boolean, hit_step_limit?: boolean, stop_reason?: string} | null} [result]
 * @property {{operation: string}[] | null} [writes]
 * @property {string} [question] One that the run has stopped to ask.
 */

/**
 * A run's state from its status. If that fails or has no text, it comes from the record that a run gets at its end.
 * @param {Session} session
 * @param {string} graph
 * @param {string} runId
 * @param {AbortSignal} deadline
 * @returns {Promise<Run>}
 */
async function readRun(session, graph, runId, deadline) {
  const readRecord = () => session.call("GET", `${graph}/audit/runs/${runId}`);
  try {
    const { status, result, error, writes, input_request } = await session.call(
      "GET",
      `/v1/operations/${runId}/status`,
    );
    const answer = result?.content ?? (status === "completed" ? (await readRecord()).answer : null);
    return { status, answer, error, result: result?.metadata, writes, question: input_request?.prompt };
  } catch (error) {
    if (isSignedOut(error)) throw error;
    for (let polls = 0; ; polls += 1) {
      const record = await readRecord().catch((lack) => (lack.status === 404 ? null : Promise.reject(error)));
      if (record) return record;
      if (deadline.aborted) throw error;
      await pauseAfter(polls);
    }
  }
}

/** @param {Run} run One that has ended, or its record. */
export function outcomeOf({ status, answer, error, result, writes }) {
  if (status === "cancelled") return "The run was cancelled.";
  if (status === "failed") {
    const kept = writes?.length
      ? ` These changes were made, and stay: ${writes.map((each) => each.operation).join(", ")}.`
      : "";
    return `The run failed: ${error ?? "no reason was given"}.${kept}`;
  }
  if (typeof answer !== "string") return "The run ended, but the service sent no answer.";
  // The service never sets is_partial, and a mapping run has a stop_reason in place of the two flags.
  const isPartial =
    result?.hit_credit_ceiling || result?.hit_step_limit || (result?.stop_reason ?? "complete") !== "complete";
  return isPartial ? `Partial answer: ${answer}` : answer;
}

/**
 * Resolves when the stream ends, breaks or goes silent. Left open, it would reconnect with a token that may be revoked.
 * @param {EventSource} stream
 * @param {AbortSignal} signal
 * @param {(message: string) => void} onProgress
 */
async function watch(stream, signal, onProgress) {
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  await new Promise((stop) => {
    const expectMore = () => {
      clearTimeout(timer);
      timer = setTimeout(stop, SILENCE_MS);
    };
    expectMore();
    signal.addEventListener("abort", stop);
    for (const name of [...LAST_EVENTS, "error"]) stream.addEventListener(name, stop);
    for (const name of ["keepalive", "operation_progress"]) stream.addEventListener(name, expectMore);
    stream.addEventListener("operation_progress", ({ data }) => {
      try {
        onProgress(JSON.parse(data).message ?? "Working…");
      } catch (error) {
        stop(error);
      }
    });
  });
  clearTimeout(timer);
  stream.close();
}
