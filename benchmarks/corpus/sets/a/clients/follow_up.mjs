// Signs in, asks a question and a follow-up in one thread, and prints the answers. Progress goes to stderr.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, MOCKSERVER_GRAPH_ID: graph } = process.env;
const email = process.env.ROBOSYSTEMS_EMAIL ?? "user_admin@example.com";
const password = process.env.ROBOSYSTEMS_PASSWORD ?? "any-password";
const QUESTIONS = ["What were our operating expenses last quarter?", "How does that compare with the quarter before?"];
let ends = performance.now() + 30_000;
let token = null;

const left = () => Math.max(0, Math.floor(ends - performance.now()));
const address = (path) => base.replace(/\/$/, "") + path;
const auth = () => (token ? { Authorization: `Bearer ${token}` } : {});

// A paid request is repeated only after a refusal that shows that it started nothing.
async function call(method, path, { body, paid = false, timeout = 7000 } = {}) {
  let problem = "out of time";
  let renewed = path.startsWith("/v1/auth/");
  for (let attempt = 0; attempt < 5 && left() > (paid ? timeout : 0); attempt++) {
    let pause = 400 * 2 ** attempt;
    let status = 0;
    try {
      const headers = { ...(path !== "/v1/auth/login" && auth()), ...(body && { "Content-Type": "application/json" }) };
      const signal = AbortSignal.timeout(Math.min(timeout, left()));
      const reply = await fetch(address(path), { method, headers, body: JSON.stringify(body), signal });
      const text = await reply.text();
      if (reply.ok) return JSON.parse(text);
      status = reply.status;
      problem = `HTTP ${status} ${text.replace(/\s+/g, " ").slice(0, 160)}`;
      pause = Math.max(pause, 1000 * (Number(reply.headers.get("Retry-After")) || 0));
    } catch (error) {
      problem = `no usable reply (${error.cause?.code ?? error.name})`;
    }
    if (status === 401 && !renewed) {
      renewed = true;
      await renew();
      continue;
    }
    const unsure = status === 0 || status >= 500;
    if (unsure && paid) throw new Error(`${problem}; the question may have started a run, so it isn't asked again`);
    if ((!unsure && status !== 429) || attempt === 4 || pause >= left()) break;
    await sleep(pause);
  }
  throw new Error(`${method} ${path}: ${problem}`);
}

async function signIn() {
  const session = await call("POST", "/v1/auth/login", { body: { email, password } });
  if (!session?.token) throw new Error(`the sign-in gave no token (${session?.status})`);
  token = session.token;
}

async function renew() {
  const session = await call("POST", "/v1/auth/refresh", { timeout: 3000 }).catch(() => null);
  if (session?.token) token = session.token;
  else await signIn();
}

// Gives the run's end if the stream tells it, or else null: the stream may break while the run goes on.
async function stream(run) {
  const path = `/v1/operations/${run}/stream?from_sequence=1`;
  const connection = new AbortController();
  const timer = setTimeout(() => connection.abort(), Math.min(15_000, left() / 2));
  try {
    const reply = await fetch(address(path), { headers: auth(), signal: connection.signal });
    if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
    const decoder = new TextDecoder();
    let buffer = "";
    for await (const chunk of reply.body) {
      buffer += decoder.decode(chunk, { stream: true });
      const frames = buffer.split(/\r?\n\r?\n/);
      buffer = frames.pop();
      for (const frame of frames) {
        const field = (name) =>
          frame.split(/\r?\n/).flatMap((line) => (line.startsWith(name) ? line.slice(name.length).trim() : []));
        const [event] = field("event:");
        const data = JSON.parse(field("data:").join("\n") || "{}");
        if (event === "operation_progress") console.error(`  ${data.message}`);
        if (event === "operation_completed" && data.result) return { status: "completed", result: data.result };
        if (event === "operation_error") return { status: "failed", error: data.error };
        if (event === "operation_cancelled") return { status: "cancelled" };
        if (event === "error" || event === "stream_end") return null;
      }
    }
  } catch (error) {
    console.error(`  The stream broke (${error.message}).`);
  } finally {
    clearTimeout(timer);
    connection.abort();
  }
  return null;
}

async function poll(run) {
  for (;;) {
    const state = await call("GET", `/v1/operations/${run}/status`);
    if (["completed", "failed", "cancelled"].includes(state.status)) return state;
    if (state.status === "awaiting_input")
      throw new Error("the operator asks for input, which this program can't give");
    await sleep(750);
  }
}

async function cancel(run) {
  ends = performance.now() + 9000;
  await call("DELETE", `/v1/operations/${run}`, { timeout: 3000 }).catch((error) => {
    console.error(`The cancel of run ${run} is unconfirmed: ${error.message}`);
  });
}

async function ask(body) {
  const { operation_id: run } = await call("POST", `/v1/graphs/${graph}/operator/analyst`, { body, paid: true });
  if (!run) throw new Error("the reply names no run, though one may have started");
  try {
    return (await stream(run)) ?? (await poll(run));
  } catch (error) {
    await cancel(run);
    throw error;
  }
}

async function converse() {
  if (!base || !graph) throw new Error("set ROBOSYSTEMS_API_URL and MOCKSERVER_GRAPH_ID");
  await signIn();
  const thread = `expenses-${randomUUID()}`;
  // The service's record of a run may lag, so the history is sent, and not left for the thread to fill.
  const history = [];
  for (const message of QUESTIONS) {
    console.log(`Q: ${message}`);
    const body = { message, mode: "standard", max_credits: 80, thread_id: thread, ...(history.length && { history }) };
    const { status, result, error } = await ask(body);
    if (status !== "completed") throw new Error(`the run ended as ${status}${error ? `: ${error}` : ""}`);
    if (!result?.content || result.error_details) throw new Error("the run gave no answer");
    const flags = result.metadata ?? {};
    if (flags.hit_credit_ceiling || flags.hit_step_limit || flags.cancelled) {
      console.log(`A (partial): ${result.content}`);
      throw new Error("the answer was cut short");
    }
    console.log(`A: ${result.content}\n`);
    history.push({ role: "user", content: message }, { role: "assistant", content: result.content.slice(0, 100_000) });
  }
}

try {
  await converse();
} catch (error) {
  console.error(`The conversation is incomplete: ${error.message}`);
  process.exitCode = 1;
}
if (token) {
  ends = performance.now() + 3000;
  await call("POST", "/v1/auth/logout").catch((error) =>
    console.error(`The sign-out is unconfirmed: ${error.message}`),
  );
}
