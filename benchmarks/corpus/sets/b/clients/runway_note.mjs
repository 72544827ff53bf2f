// Asks the analyst about the runway, follows the run's stream, stores a full answer as a note and prints it as JSON.
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key, MOCKSERVER_GRAPH_ID: graph } = process.env;
const QUESTION = "How much runway do we have?";
const ENDED = ["completed", "failed", "cancelled"];
const runDeadline = Date.now() + 25_000;
const interrupt = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interrupt.abort());

const urlOf = (path) => base.replace(/\/+$/, "") + path;
const timeout = (ms) => AbortSignal.timeout(Math.max(1, ms));

// Resolves to the JSON of a 2xx reply. A request that is `once` is sent again only after a 429.
async function api(method, path, until, { body, once = false, idempotencyKey } = {}) {
  for (let attempt = 0; ; attempt++) {
    const headers = { "X-API-Key": key };
    if (body) headers["Content-Type"] = "application/json";
    if (idempotencyKey) headers["Idempotency-Key"] = idempotencyKey;
    let pause = 500 * 2 ** attempt;
    let status;
    let problem;
    try {
      const left = until - Date.now();
      const signal = timeout(once ? left : Math.min(left, 4000));
      const reply = await fetch(urlOf(path), { method, headers, body: JSON.stringify(body), signal });
      status = reply.status;
      const asked = reply.headers.get("Retry-After") ?? "0";
      pause = Math.max(pause, (/^\d+$/.test(asked) ? asked * 1000 : Date.parse(asked) - Date.now()) || 0);
      const text = await reply.text();
      if (reply.ok) return JSON.parse(text) ?? {};
      problem = `HTTP ${status} ${text.slice(0, 200)}`;
    } catch (error) {
      problem = `no readable reply (${error.message})`;
    }
    const refused = status >= 400 && status < 500 && status !== 408 && !(status === 409 && idempotencyKey);
    const again = status === 429 || !(once || refused);
    const margin = once ? 8000 : 0; // never start a run without time to learn its id
    if (!again || attempt === 4 || Date.now() + pause + margin >= until) {
      throw Object.assign(new Error(`${method} ${path}: ${problem}`), { status });
    }
    await sleep(pause);
  }
}

// Resolves to the run's result if the stream delivers one, and to null if it ends, breaks or stalls first.
async function listen(run, position) {
  const hangUp = new AbortController();
  const abort = () => hangUp.abort();
  const timer = setTimeout(abort, Math.min(10_000, runDeadline - Date.now()));
  interrupt.signal.addEventListener("abort", abort);
  try {
    const reply = await fetch(urlOf(`/v1/operations/${run}/stream?from_sequence=${position.next}`), {
      headers: { "X-API-Key": key, Accept: "text/event-stream" },
      signal: hangUp.signal,
    });
    if (!reply.ok) {
      position.connectionsLeft = 0;
      throw new Error(`HTTP ${reply.status}`);
    }
    const decoder = new TextDecoder();
    let buffer = "";
    for await (const chunk of reply.body) {
      buffer += decoder.decode(chunk, { stream: true });
      const blocks = buffer.split(/\r?\n\r?\n/);
      buffer = blocks.pop();
      for (const block of blocks) {
        const lines = block.split(/\r?\n/);
        const field = (name) => lines.filter((line) => line.startsWith(name)).map((line) => line.slice(name.length));
        const event = field("event:").at(-1)?.trim();
        const data = JSON.parse(field("data:").join("\n") || "{}");
        if (data.sequence_number >= position.next) position.next = data.sequence_number + 1;
        if (event === "operation_completed") return data.result ?? null;
        if (["operation_error", "operation_cancelled", "stream_end", "error"].includes(event)) return null;
      }
    }
  } catch (error) {
    console.error(`Left the stream: ${error.message}`);
  } finally {
    clearTimeout(timer);
    interrupt.signal.removeEventListener("abort", abort);
    abort();
  }
  return null;
}

// Follows the stream, asks for the status whenever that gives no result, and polls once the stream is given up.
async function follow(run) {
  const position = { next: 1, connectionsLeft: 3 };
  while (Date.now() < runDeadline && !interrupt.signal.aborted) {
    const result = position.connectionsLeft-- > 0 ? await listen(run, position) : null;
    if (result) return { status: "completed", result };
    const state = await api("GET", `/v1/operations/${run}/status`, runDeadline + 2000);
    if (ENDED.includes(state.status)) return state;
    await sleep(1000);
  }
  throw new Error(`stopped waiting for run ${run}`);
}

async function cancel(run) {
  try {
    await api("DELETE", `/v1/operations/${run}`, Date.now() + 10_000);
  } catch (error) {
    if (![404, 409].includes(error.status)) console.error(`Run ${run} may still be going: ${error.message}`);
  }
}

async function main() {
  if (!base || !key || !graph) throw new Error("set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID");
  const request = { body: { message: QUESTION, max_credits: 80 }, once: true };
  const { operation_id: run } = await api("POST", `/v1/graphs/${graph}/operator/analyst`, runDeadline, request);
  if (!run) throw new Error("the reply named no run, though one may have started");

  let state;
  try {
    state = await follow(run);
  } catch (error) {
    await cancel(run);
    throw error;
  }
  if (state.status !== "completed") throw new Error(`run ${run} ended as ${state.status}. ${state.error ?? ""}`);
  const { content, metadata, error_details: failure } = state.result ?? {};
  if (!content || failure || metadata?.cancelled) throw new Error(`run ${run} gave no answer`);
  if (metadata?.hit_credit_ceiling || metadata?.hit_step_limit) {
    throw new Error(`run ${run} was stopped early, and its partial answer was not stored`);
  }

  const note = { body: { text: `${QUESTION} ${content}` }, idempotencyKey: `runway-note-${run}` };
  const saved = await api("POST", `/v1/graphs/${graph}/operations/remember`, Date.now() + 11_000, note).catch(
    (error) => {
      throw new Error(`could not confirm that the answer of run ${run} was stored: ${error.message}`);
    },
  );
  if (saved.status !== "completed" || !saved.result?.id) throw new Error(`the note of run ${run} is not confirmed`);
  console.log(JSON.stringify({ question: QUESTION, answer: content, run, note: saved.result.id }, null, 2));
}

main().catch((error) => {
  process.stderr.write(`Gave up: ${error.message}\n`, () => process.exit(1));
});
