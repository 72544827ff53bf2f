// Asks the analyst a question and a follow-up, following each run's stream, and writes the answers to brief.md.
import { randomUUID } from "node:crypto";
import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key, MOCKSERVER_GRAPH_ID: graph } = process.env;
const QUESTIONS = ["How much runway do we have?", "Which costs could we cut to extend it?"];
const ENDINGS = { operation_completed: "completed", operation_error: "failed", operation_cancelled: "cancelled" };
const job = new AbortController();
setTimeout(() => job.abort(new Error("out of time")), 32_000).unref();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => job.abort(new Error("interrupted")));

// Calls work with a signal that fires after ms, or when the parent does.
async function within(ms, parent, work) {
  parent?.throwIfAborted();
  const limit = new AbortController();
  const relay = () => limit.abort(parent.reason);
  const timer = setTimeout(() => limit.abort(new Error(`no reply in ${ms} ms`)), ms);
  parent?.addEventListener("abort", relay);
  try {
    return await work(limit.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener("abort", relay);
    limit.abort();
  }
}

function send(method, path, signal, body) {
  const headers = { "X-API-Key": key, ...(body && { "Content-Type": "application/json" }) };
  return fetch(base.replace(/\/$/, "") + path, { method, headers, signal, body: body && JSON.stringify(body) });
}

async function api(method, path, { body, signal = job.signal, ms = 5000 } = {}) {
  const paid = method === "POST";
  for (let attempt = 0; ; attempt++) {
    signal.throwIfAborted();
    let reply;
    try {
      // A start gets a little time past the job's end: without the run's id, it could not be cancelled.
      const allowed = paid ? Math.min(ms, Math.round(35_000 - performance.now())) : ms;
      return await within(allowed, paid ? null : signal, async (limit) => {
        reply = await send(method, path, limit, body);
        if (!reply.ok) throw new Error(`HTTP ${reply.status} ${(await reply.text()).slice(0, 200)}`);
        return await reply.json();
      });
    } catch (error) {
      const status = reply?.status;
      const notTaken = status === 429 || error.cause?.code === "ECONNREFUSED";
      const transient = !reply || reply.ok || status >= 500;
      const seconds = Math.max(Number(reply?.headers.get("Retry-After")) || 0, 0.5 * 2 ** attempt);
      if (!(notTaken || (transient && !paid)) || attempt === 3 || seconds > 20) {
        const doubt = paid && transient && !notTaken ? " (a run may have started)" : "";
        throw Object.assign(new Error(`${method} ${path}: ${error.message}${doubt}`), { status });
      }
      await sleep(seconds * 1000, null, { signal });
    }
  }
}

// Gives the run's end if the stream shows it, or else null.
async function listen(run, signal) {
  const reply = await send("GET", `/v1/operations/${run}/stream?from_sequence=1`, signal);
  if (!reply.ok) return null;
  const decoder = new TextDecoder();
  let buffer = "";
  for await (const chunk of reply.body) {
    buffer += decoder.decode(chunk, { stream: true });
    const frames = buffer.split(/\r?\n\r?\n/);
    buffer = frames.pop();
    for (const frame of frames) {
      const lines = frame.split(/\r?\n/);
      const field = (name) => lines.filter((l) => l.startsWith(name)).map((l) => l.slice(name.length).trim());
      const status = ENDINGS[field("event:")[0]];
      if (status) return { ...JSON.parse(field("data:").join("\n")), status };
    }
  }
  return null;
}

async function follow(run) {
  const heard = await within(10_000, job.signal, (signal) => listen(run, signal)).catch(() => null);
  if (heard && (heard.status !== "completed" || heard.result)) return heard;
  for (;;) {
    const state = await api("GET", `/v1/operations/${run}/status`);
    if (["completed", "failed", "cancelled"].includes(state.status)) return state;
    if (state.status === "awaiting_input") throw new Error("the run waits for input");
    await sleep(750, null, { signal: job.signal });
  }
}

async function cancel(run) {
  try {
    await within(8000, null, (signal) => api("DELETE", `/v1/operations/${run}`, { signal, ms: 2500 }));
  } catch (error) {
    if (error.status !== 409) console.error(`${run} may still be running: ${error.message}`);
  }
}

async function ask(message, thread, history) {
  if (performance.now() > 26_000) throw new Error("no time is left for another run");
  const body = { message, thread_id: thread, max_credits: 120, ...(history.length > 0 && { history }) };
  const run = (await api("POST", `/v1/graphs/${graph}/operator/analyst`, { body, ms: 15_000 }))?.operation_id;
  if (!run) throw new Error("the reply names no run, though one may have started");
  let end;
  try {
    end = await follow(run);
  } catch (error) {
    await cancel(run);
    throw new Error(`gave up on ${run}: ${job.signal.reason?.message ?? error.message}`);
  }
  if (end.status !== "completed") throw new Error(`${run} ended as ${end.status}: ${end.error ?? end.message}`);
  const { content, metadata } = end.result ?? {};
  if (!content || metadata?.cancelled) throw new Error(`${run} gave no answer`);
  if (metadata?.hit_credit_ceiling || metadata?.hit_step_limit) throw new Error(`${run} gave only part of an answer`);
  return content;
}

try {
  if (!base || !key || !graph) throw new Error("set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID");
  const thread = `brief-${randomUUID()}`;
  const history = [];
  const sections = ["# Cash brief"];
  for (const question of QUESTIONS) {
    const answer = await ask(question, thread, history);
    history.push({ role: "user", content: question }, { role: "assistant", content: answer });
    sections.push(`## ${question}`, answer);
  }
  const path = join(process.env.MOCKSERVER_CASE_DIR || ".", "brief.md");
  await writeFile(`${path}.tmp`, `${sections.join("\n\n")}\n`);
  await rename(`${path}.tmp`, path);
  console.log("Wrote brief.md");
} catch (error) {
  console.error(`No brief was written: ${error.message}`);
  process.exit(1);
}
