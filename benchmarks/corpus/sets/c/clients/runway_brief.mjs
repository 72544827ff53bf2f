// Asks the analyst for the board's runway brief, follows the run's stream, and saves the answer as brief.md.
import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key, MOCKSERVER_GRAPH_ID: graph } = process.env;
const QUESTION = "How much runway do we have?";
const MAX_CREDITS = 60;
const ANSWER_BY = performance.now() + 30_000;
const CANCEL_BY = ANSWER_BY + 12_000;
const left = (deadline) => Math.max(0, Math.floor(deadline - performance.now()));
const url = (path) => base.replace(/\/+$/, "") + path;
const describe = (reply) => reply.problem ?? `HTTP ${reply.status} ${JSON.stringify(reply.body?.detail ?? "")}`;

function retryAfter(response) {
  const value = response.headers.get("retry-after") ?? "";
  return (/^\d+$/.test(value) ? value * 1000 : Date.parse(value) - Date.now()) || 0;
}

async function send(method, path, timeout, payload) {
  try {
    const response = await fetch(url(path), {
      method,
      headers: { "X-API-Key": key, ...(payload && { "Content-Type": "application/json" }) },
      body: payload && JSON.stringify(payload),
      redirect: "manual",
      signal: AbortSignal.timeout(timeout),
    });
    const body = await response.json().catch(() => null);
    return { status: response.status, body, wait: retryAfter(response) };
  } catch (error) {
    return { status: 0, wait: 0, problem: error.cause?.message ?? error.message, code: error.cause?.code };
  }
}

const transient = ({ status, body }) => [0, 408, 429].includes(status) || status >= 500 || (status === 200 && !body);
const neverStarted = (reply) => reply.status === 429 || reply.code === "ECONNREFUSED";

async function call(method, path, { deadline, retryIf = transient, timeout = 4000, payload }) {
  for (let attempt = 0; ; attempt++) {
    const reply = await send(method, path, Math.min(timeout, left(deadline)), payload);
    const pause = Math.max(reply.wait, 400 * 2 ** attempt);
    if (!retryIf(reply) || attempt === 4 || pause + 500 > left(deadline)) return reply;
    await sleep(pause);
  }
}

async function start() {
  const payload = { message: QUESTION, mode: "standard", max_credits: MAX_CREDITS };
  // The route has no idempotency key, so only a request that surely started nothing is sent again.
  const options = { deadline: ANSWER_BY, retryIf: neverStarted, timeout: 25_000, payload };
  const reply = await call("POST", `/v1/graphs/${graph}/operator/analyst`, options);
  if (reply.status === 202 && reply.body?.operation_id) return reply.body.operation_id;
  const refused = neverStarted(reply) || (reply.status >= 400 && reply.status < 500);
  throw new Error(`${refused ? "the run was not started" : "a run may or may not have started"}: ${describe(reply)}`);
}

// Gives the result if the stream delivers it within a while. In any other case the status route has the last word.
async function listen(id) {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), Math.min(12_000, left(ANSWER_BY)));
  try {
    const response = await fetch(url(`/v1/operations/${id}/stream?from_sequence=1`), {
      headers: { "X-API-Key": key, Accept: "text/event-stream" },
      redirect: "manual",
      signal: controller.signal,
    });
    if (!response.ok) return null;
    const decoder = new TextDecoder();
    let buffer = "";
    for await (const chunk of response.body) {
      buffer += decoder.decode(chunk, { stream: true });
      const frames = buffer.split(/\r?\n\r?\n/);
      buffer = frames.pop();
      for (const frame of frames) {
        const event = /^event: ?(.*)$/m.exec(frame)?.[1];
        const data = [...frame.matchAll(/^data: ?(.*)$/gm)].map((match) => match[1]).join("\n");
        if (event === "operation_completed") return JSON.parse(data).result;
        if (event === "stream_end" || event === "error") return null;
      }
    }
  } catch (error) {
    console.error(`The stream stopped (${error.message}); asking for the status instead.`);
  } finally {
    clearTimeout(timer);
    controller.abort();
  }
  return null;
}

// Gives the status of the run once it has ended.
async function poll(id) {
  while (left(ANSWER_BY) > 0) {
    const reply = await call("GET", `/v1/operations/${id}/status`, { deadline: ANSWER_BY });
    if (reply.status !== 200 || !reply.body) throw new Error(`the run's status is unknown: ${describe(reply)}`);
    if (["completed", "failed", "cancelled"].includes(reply.body.status)) return reply.body;
    if (reply.body.status === "awaiting_input") throw new Error("the analyst has a question, and nobody to ask");
    await sleep(1000);
  }
  throw new Error("the run did not end in time");
}

async function cancel(id) {
  const reply = await call("DELETE", `/v1/operations/${id}`, { deadline: CANCEL_BY });
  if (reply.status === 200 && reply.body) console.error(`Cancelled run ${id}.`);
  else if (reply.status === 409) console.error(`Run ${id} has ended; it is in the run history.`);
  else console.error(`Run ${id} may still be going, as the cancel failed: ${describe(reply)}`);
}

async function follow(id) {
  try {
    const result = await listen(id);
    return result ? { status: "completed", result } : await poll(id);
  } catch (error) {
    await cancel(id);
    throw error;
  }
}

function render(run) {
  if (run.status !== "completed") throw new Error(`the run ended as ${run.status}: ${run.error ?? run.message}`);
  const { content, metadata, confidence_score: confidence, error_details: failure } = run.result ?? {};
  if (failure || metadata?.cancelled || typeof content !== "string" || !content.trim()) {
    throw new Error("the run ended without an answer");
  }
  if (metadata?.hit_credit_ceiling || metadata?.hit_step_limit) {
    throw new Error(`the analyst was stopped at a limit. Its partial answer was: ${content}`);
  }
  const footer = typeof confidence === "number" ? `\nConfidence: ${confidence.toFixed(2)}\n` : "";
  return `# ${QUESTION}\n\n${content}\n${footer}`;
}

try {
  if (!base || !key || !graph) throw new Error("set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID");
  const text = render(await follow(await start()));
  const target = join(process.env.MOCKSERVER_CASE_DIR || ".", "brief.md");
  await writeFile(`${target}.tmp`, text);
  await rename(`${target}.tmp`, target);
  console.log("Wrote brief.md.");
} catch (error) {
  console.error(`No brief: ${error.message}`);
  process.exitCode = 1;
}
