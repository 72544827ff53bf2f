// Follows an operator run to its end.

/** @import { Session } from "./session.js" */

const POLL_MS = 1000;
const LAST_EVENTS = ["operation_completed", "operation_error", "operation_cancelled", "operation_awaiting_input"];

/**
 * Resolves to what a person should read: the answer, or why there is none.
 * @param {Session} session
 * @param {string} runId
 * @param {(message: string) => void} onProgress
 */
export async function follow(session, runId, onProgress) {
  const path = `/v1/operations/${runId}`;
  await watch(session.stream(`${path}/stream`), onProgress);
  // The status route has the last word, however the stream ended.
  for (;;) {
    const { status, result, error } = await session.call("GET", `${path}/status`);
    if (status === "completed") return answerText(result.content, result.metadata);
    if (status === "failed") return `The run failed: ${error}`;
    if (status === "cancelled") return "The run was cancelled.";
    if (status === "awaiting_input") return "The run stopped to ask a question, which this app can't answer.";
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/**
 * @param {string} content
 * @param {{hit_credit_ceiling?: boolean, hit_step_limit?: boolean} | null} metadata
 */
export function answerText(content, metadata) {
  return metadata?.hit_credit_ceiling || metadata?.hit_step_limit ? `Partial answer: ${content}` : content;
}

/**
 * Resolves when the stream ends or breaks. Left open, it would reconnect with a token that a refresh has revoked.
 * @param {EventSource} stream
 * @param {(message: string) => void} onProgress
 */
async function watch(stream, onProgress) {
  stream.addEventListener("operation_progress", ({ data }) => onProgress(JSON.parse(data).message));
  await new Promise((resolve) => {
    for (const name of [...LAST_EVENTS, "error"]) stream.addEventListener(name, resolve);
  });
  stream.close();
}
