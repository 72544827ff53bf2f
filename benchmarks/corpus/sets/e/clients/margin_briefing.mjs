// Prints a briefing on margins from a question and its follow-up, with progress on stderr.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY, MOCKSERVER_GRAPH_ID } = process.env;
const SECTIONS = [
  ["Gross margin", "How did gross margin change between the last two quarters?"],
  ["Drivers", "Which accounts explain most of that change?"],
];
const IDLE_MS = 20_000;
const MAX_STREAMS = 3;
const headers = { "X-API-Key": ROBOSYSTEMS_API_KEY, "Content-Type": "application/json" };
const url = (path) => ROBOSYSTEMS_API_URL.replace(/\/$/, "") + path;

const stop = new AbortController();
setTimeout(() => stop.abort(new Error("the briefing took over 120 s")), 120_000).unref();
for (const name of ["SIGINT", "SIGTERM"]) {
  process.once(name, () => stop.abort(new Error(`stopped by ${name}`)));
}
let activeRun = null;

async function request(method, path, body) {
  // A cancel must still go out after the briefing has been stopped.
  const signal = method === "DELETE" ? AbortSignal.timeout(20_000) : stop.signal;
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    let status = 0;
    let problem;
    let pause = 500 * 2 ** attempt;
    try {
      const init = { method, headers, body: body && JSON.stringify(body) };
      const reply = await fetch(url(path), { ...init, signal: AbortSignal.timeout(15_000) });
      if (reply.ok) return await reply.json();
      status = reply.status;
      pause = Math.min(Number(reply.headers.get("retry-after")) * 1000, 600_000) || pause;
      problem = `HTTP ${status} ${(await reply.text()).slice(0, 200)}`;
    } catch (error) {
      problem = error.cause?.message ?? error.message;
    }
    const unclear = status === 0 || status === 408 || status >= 500;
    if (unclear && method === "POST") {
      throw new Error(`a run may have started, so it was not asked for again: ${problem}`);
    }
    if (attempt === 4 || !(unclear || status === 429)) {
      throw new Error(`${method} ${path}: ${problem}`);
    }
    await sleep(pause, null, { signal });
  }
}

// Yields events until the stream ends for any reason. The caller works out what that means.
async function* events(run, from) {
  const connection = new AbortController();
  const hangUp = () => connection.abort();
  const idle = setTimeout(hangUp, IDLE_MS);
  stop.signal.addEventListener("abort", hangUp);
  try {
    const reply = await fetch(url(`/v1/operations/${run}/stream?from_sequence=${from}`), {
      headers: { ...headers, Accept: "text/event-stream" },
      signal: connection.signal,
    });
    if (!reply.ok) {
      yield ["refused", {}];
      return;
    }
    let rest = "";
    let name = "";
    let data = [];
    for await (const text of reply.body.pipeThrough(new TextDecoderStream())) {
      idle.refresh();
      const lines = (rest + text).split(/\r\n|\n|\r(?!$)/);
      rest = lines.pop();
      for (const line of lines) {
        if (line.startsWith("event:")) name = line.slice(6).trim();
        if (line.startsWith("data:")) data.push(line.slice(5));
        if (line !== "") continue;
        if (data.length > 0) yield [name, JSON.parse(data.join("\n")) ?? {}];
        name = "";
        data = [];
      }
    }
  } catch (error) {
    console.error(`  the stream broke off: ${error.message}`);
  } finally {
    clearTimeout(idle);
    stop.signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}

// Resolves to the run's last state. The status route decides whenever the stream does not.
async function follow(run) {
  let seen = 0;
  let streams = MAX_STREAMS;
  for (;;) {
    stop.signal.throwIfAborted();
    const stream = streams-- > 0 ? events(run, seen + 1) : [];
    for await (const [name, data] of stream) {
      if (name === "refused") streams = 0;
      if (name === "operation_completed" && data.result) return { ...data, status: "completed" };
      if (name === "operation_error") return { ...data, status: "failed" };
      if (name === "operation_cancelled") return { status: "cancelled", error: data.reason };
      if (["error", "stream_end", "operation_awaiting_input"].includes(name)) break;
      if (!(data.sequence_number > seen)) continue;
      seen = data.sequence_number;
      if (name === "operation_progress") {
        console.error(`  ${data.progress_percent?.toFixed(0) ?? "?"}% ${data.message ?? ""}`);
      }
    }
    const state = await request("GET", `/v1/operations/${run}/status`);
    if (["completed", "failed", "cancelled"].includes(state.status)) return state;
    if (state.status === "awaiting_input") throw new Error(`run ${run} wants more input`);
    await sleep(1000, null, { signal: stop.signal });
  }
}

async function ask(message, thread) {
  const body = { message, mode: "standard", thread_id: thread, max_credits: 80 };
  const queued = await request("POST", `/v1/graphs/${MOCKSERVER_GRAPH_ID}/operator`, body);
  if (!queued?.operation_id) throw new Error("the reply does not name a run");
  activeRun = queued.operation_id;
  const end = await follow(activeRun);
  activeRun = null;
  if (end.status !== "completed" || end.result?.error_details || !end.result?.content) {
    const why = JSON.stringify(end.error ?? end.result?.error_details ?? "no reason given");
    throw new Error(`run ${queued.operation_id} ended as ${end.status} with no answer: ${why}`);
  }
  return end.result;
}

async function cancel(run) {
  try {
    await request("DELETE", `/v1/operations/${run}`);
    console.error(`Cancelled run ${run}.`);
  } catch (error) {
    console.error(`Could not cancel run ${run}: ${error.message}`);
  }
}

try {
  if (!ROBOSYSTEMS_API_URL || !ROBOSYSTEMS_API_KEY || !MOCKSERVER_GRAPH_ID) {
    throw new Error("set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID");
  }
  const thread = randomUUID();
  for (const [title, question] of SECTIONS) {
    console.error(question);
    const result = await ask(question, thread);
    const flags = { ...result, ...result.metadata };
    const limited = flags.hit_step_limit || flags.hit_credit_ceiling;
    const partial = limited || flags.cancelled || flags.is_partial;
    console.log(`## ${title}${partial ? " (incomplete)" : ""}\n\n${result.content}\n`);
    if (partial) throw new Error("an answer was cut short, so nothing more was asked");
  }
} catch (error) {
  console.error(`The briefing is incomplete: ${(stop.signal.reason ?? error).message}`);
  if (activeRun) await cancel(activeRun);
  process.exitCode = 1;
}
