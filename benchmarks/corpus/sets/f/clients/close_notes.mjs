// Ask the month-end questions within a credit budget, and write the answers to close-notes.json.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key, MOCKSERVER_GRAPH_ID: graph } = process.env;
const QUESTIONS = ["What was revenue in the latest quarter?", "How much cash is on hand?"];
const BUDGET = 200;
const PATIENCE_MS = 75000;
const deadline = Date.now() + PATIENCE_MS;
const target = join(process.env.MOCKSERVER_CASE_DIR || ".", "close-notes.json");

// Never throws: status 0 stands for a reply that was lost or unreadable.
async function send(method, path, ms, payload) {
  try {
    const reply = await fetch(base + path, {
      method,
      headers: { "X-API-Key": key, ...(payload && { "Content-Type": "application/json" }) },
      body: payload && JSON.stringify(payload),
      signal: AbortSignal.timeout(ms),
    });
    const text = await reply.text();
    if (reply.ok) return { status: reply.status, body: JSON.parse(text) };
    const asked = reply.headers.get("retry-after") ?? "";
    const wait = Number(asked) * 1000 || Date.parse(asked) - Date.now() || 0;
    return { status: reply.status, problem: `HTTP ${reply.status}: ${text.slice(0, 200)}`, wait };
  } catch (error) {
    return { status: 0, problem: `no usable reply (${error.message})` };
  }
}

async function request(method, path, payload) {
  for (let attempt = 1; ; attempt++) {
    const left = deadline - Date.now();
    if (left <= 0) throw new Error("ran out of time");
    // A sync call may be held for 50 seconds.
    const reply = await send(method, path, Math.min(left, method === "POST" ? 58000 : 8000), payload);
    if (!reply.problem) return reply;
    const unsure = reply.status === 0 || reply.status >= 500;
    const again = reply.status === 429 || (unsure && method === "GET");
    const wait = Math.max(reply.wait ?? 0, 500 * 2 ** attempt);
    if (!again || attempt === 4 || Date.now() + wait > deadline) {
      throw new Error(reply.problem + (unsure && method === "POST" ? "; a run may have started" : ""));
    }
    await sleep(wait);
  }
}

async function follow(id) {
  let state;
  try {
    for (;;) {
      state = (await request("GET", `/v1/operations/${id}/status`)).body;
      if (["completed", "failed", "cancelled"].includes(state.status)) break;
      if (state.status === "awaiting_input") throw new Error("the run is waiting for input");
      await sleep(1000);
    }
  } catch (error) {
    const { problem } = await send("DELETE", `/v1/operations/${id}`, 5000);
    throw new Error(`${error.message}; run ${id} ${problem ? "could not be" : "was"} cancelled`);
  }
  if (state.status !== "completed")
    throw new Error(`run ${id} ended as ${state.status}: ${state.error ?? "no reason"}`);
  return state.result;
}

async function ask(message, ceiling) {
  const payload = { message, mode: "standard", max_credits: ceiling };
  const reply = await request("POST", `/v1/graphs/${graph}/operator?mode=sync`, payload);
  const result = reply.status === 202 ? await follow(reply.body.operation_id) : reply.body;
  if (result.error_details) throw new Error(`the run failed: ${JSON.stringify(result.error_details)}`);
  const meta = result.metadata ?? {};
  if (!result.content || meta.cancelled) throw new Error("the run gave no answer");
  const cut = result.is_partial || meta.hit_step_limit || meta.hit_credit_ceiling;
  return { status: cut ? "partial" : "complete", answer: result.content, credits: meta.credits_consumed ?? null };
}

async function main() {
  if (!base || !key || !graph) throw new Error("set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID");
  const notes = [];
  let remaining = BUDGET;
  let stop = null;
  for (const question of QUESTIONS) {
    if (remaining < 1) stop ??= "the credit budget is used up";
    if (deadline - Date.now() < PATIENCE_MS / 5) stop ??= "too little time is left";
    if (stop) {
      notes.push({ question, status: "skipped", reason: stop });
      continue;
    }
    try {
      const note = await ask(question, remaining);
      notes.push({ question, ...note });
      // A run of unknown cost may have used its whole ceiling.
      remaining -= note.credits ?? remaining;
    } catch (error) {
      notes.push({ question, status: "failed", reason: error.message });
      stop = "an earlier question failed";
    }
  }
  writeFileSync(`${target}.tmp`, `${JSON.stringify({ graph, notes }, null, 2)}\n`);
  renameSync(`${target}.tmp`, target);
  const open = notes.filter((note) => note.status !== "complete");
  for (const note of open) console.error(`${note.status}: ${note.question} (${note.reason ?? "stopped at a limit"})`);
  console.log(`${notes.length - open.length} of ${QUESTIONS.length} questions answered in full.`);
  if (open.length) process.exitCode = 1;
}

main().catch((error) => {
  console.error(`Failed: ${error.message}`);
  process.exitCode = 1;
});
