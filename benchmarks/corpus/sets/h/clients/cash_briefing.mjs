// Asks the analyst a question and a follow-up on one budget, and saves both with their progress trails.
import { randomUUID } from "node:crypto";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: url = "", ROBOSYSTEMS_API_KEY: key, MOCKSERVER_GRAPH_ID: graph } = process.env;
const base = url.replace(/\/+$/, "");
const QUESTIONS = [
  "Which customers owe us the most, and for how long have they owed it?",
  "Of the customers you just listed, whom should we chase first?",
];
const BUDGET = 120;
const QUIET_MS = 8000;
const deadline = Date.now() + 62_000;

async function send(method, path, body, ms = 8000) {
  const reply = await fetch(base + path, {
    method,
    headers: { "X-API-Key": key, ...(body && { "Content-Type": "application/json" }) },
    body: body && JSON.stringify(body),
    redirect: "error",
    signal: AbortSignal.timeout(ms),
  });
  return { status: reply.status, headers: reply.headers, text: await reply.text() };
}

async function pause(reply, fallback) {
  const hint = reply?.headers.get("retry-after") ?? "";
  const asked = /^\d+$/.test(hint) ? hint * 1000 : Date.parse(hint) - Date.now();
  const ms = Math.max(asked || 0, fallback);
  if (Date.now() + ms > deadline) throw new Error("out of time");
  await sleep(ms);
}

// Runs have no idempotency key, so a request is only repeated when it surely started nothing.
async function start(body) {
  for (let attempt = 1; ; attempt++) {
    if (Date.now() > deadline) throw new Error("out of time");
    const reply = await send("POST", `/v1/graphs/${graph}/operator/analyst`, body);
    if (reply.status === 202) {
      const id = JSON.parse(reply.text).operation_id;
      if (!id) throw new Error("the run was accepted without an id");
      return id;
    }
    const again = reply.status === 429;
    if (!again || attempt === 4) throw new Error(`starting the run gave HTTP ${reply.status}`);
    await pause(reply, 1000 * attempt);
  }
}

async function* events(body) {
  const decoder = new TextDecoder();
  let rest = "",
    name = "",
    data = [];
  for await (const chunk of body) {
    rest += decoder.decode(chunk, { stream: true });
    const lines = rest.split(/\r\n|\n|\r(?!$)/);
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event:")) name = line.slice(6).trim();
      else if (line.startsWith("data:")) data.push(line.slice(5));
      else if (line === "") {
        if (data.length) yield [name, JSON.parse(data.join("\n"))];
        name = "";
        data = [];
      }
    }
  }
}

// Reads one connection. The trail is best effort: the status route decides whatever the stream leaves open.
async function listen(run) {
  const stop = new AbortController();
  const quiet = setTimeout(() => stop.abort(), QUIET_MS);
  try {
    const reply = await fetch(`${base}/v1/operations/${run.id}/stream?from_sequence=${run.seen + 1}`, {
      headers: { "X-API-Key": key, Accept: "text/event-stream" },
      redirect: "error",
      signal: stop.signal,
    });
    if (!reply.ok) {
      run.streams = 0;
      return;
    }
    for await (const [name, data] of events(reply.body)) {
      if (name === "stream_end" || name === "error" || Date.now() > deadline) return;
      if (!(data.sequence_number > run.seen)) continue;
      run.seen = data.sequence_number;
      quiet.refresh();
      if (name === "operation_progress") run.trail.push(data.message);
      if (name === "operation_completed") return data.result;
    }
  } catch {
    console.error(`the stream of ${run.id} broke off`);
  } finally {
    clearTimeout(quiet);
    stop.abort();
  }
}

async function finish(run) {
  for (let misses = 0; ; ) {
    const streamed = run.streams-- > 0 && (await listen(run));
    if (typeof streamed?.content === "string") return streamed;
    let reply, state;
    try {
      reply = await send("GET", `/v1/operations/${run.id}/status`, undefined, 5000);
      if (reply.status === 200) state = JSON.parse(reply.text);
    } catch {
      console.error(`no readable status for ${run.id}`);
    }
    if ([401, 403, 404].includes(reply?.status)) throw new Error(`the status route gave HTTP ${reply.status}`);
    if (["completed", "failed", "cancelled"].includes(state?.status)) run.over = true;
    if (state?.status === "completed") return state.result;
    if (run.over || state?.status === "awaiting_input") throw new Error(`run ${run.id} is ${state.status}`);
    misses = state ? 0 : misses + 1;
    if (misses === 6) throw new Error(`lost touch with run ${run.id}`);
    await pause(reply, 1000 * (1 + misses));
  }
}

async function ask(body) {
  const run = { id: await start(body), seen: 0, streams: 2, trail: [], over: false };
  const result = await finish(run).catch(async (error) => {
    if (!run.over) await send("DELETE", `/v1/operations/${run.id}`, undefined, 3000).catch(() => {});
    throw error;
  });
  const facts = { ...result, ...result?.metadata };
  if (facts.cancelled || facts.error_details || !result?.content?.trim())
    throw new Error(`run ${run.id} gave no answer`);
  return {
    question: body.message,
    answer: result.content,
    complete: !(facts.hit_step_limit || facts.hit_credit_ceiling),
    credits: facts.credits_consumed ?? facts.total_credits_consumed ?? body.max_credits,
    trail: run.trail,
  };
}

async function main() {
  if (!base || !key || !graph) throw new Error("the API's URL, a key and a graph must be set");
  const thread = `briefing-${randomUUID()}`;
  const turns = [];
  let left = BUDGET;
  for (const message of QUESTIONS) {
    if (left <= 0) throw new Error("the budget ran out before the last question");
    const history = turns.flatMap((turn) => [
      { role: "user", content: turn.question },
      { role: "assistant", content: [...turn.answer].slice(0, 100_000).join("") },
    ]);
    const turn = await ask({ message, mode: "standard", thread_id: thread, history, max_credits: left });
    if (!turn.complete) console.error(`the answer to "${message}" was cut short`);
    turns.push(turn);
    left -= turn.credits;
  }
  const file = join(process.env.MOCKSERVER_CASE_DIR || ".", "briefing.json");
  writeFileSync(`${file}.tmp`, `${JSON.stringify(turns, null, 2)}\n`);
  renameSync(`${file}.tmp`, file);
  console.log(`Saved ${turns.length} answers.`);
}

main().catch((error) => {
  console.error(`no briefing: ${error.message}`);
  process.exitCode = 1;
});
