// Ask the analyst three questions side by side, and print the answers in the order in which they are finished.
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key, MOCKSERVER_GRAPH_ID: graph } = process.env;
const now = () => performance.now() / 1000;
const QUESTIONS = ["How much runway do we have?", "What was our revenue last quarter?", "Which costs grew the most?"];
const LIMITS = { GET: 8, POST: 30, DELETE: 3 };
const hold = { GET: 0, POST: 0, DELETE: 0 }; // The second before which Retry-After allows no such call.
let interrupted = false;

function retryAfter(headers) {
  const text = headers.get("retry-after") ?? "0";
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  const seconds = (Date.parse(text) - (Date.parse(headers.get("date")) || Date.now())) / 1000;
  return Number.isNaN(seconds) ? 5 : seconds;
}

// A start is paid for, so it is repeated only after a 429, which refuses it.
async function call(method, path, until, payload) {
  const latest = until - (method === "POST" ? 5 : 0);
  let why = "out of time, or interrupted";
  for (let attempt = 1; attempt <= 5; attempt++) {
    while (hold[method] > now() && hold[method] < latest) await sleep((hold[method] - now()) * 1000 + 5);
    if (Math.max(hold[method], now()) >= latest || (interrupted && method !== "DELETE")) break;
    const abort = new AbortController();
    let status = 0;
    const exchange = async () => {
      const headers = { "X-API-Key": key, "Content-Type": "application/json" };
      const options = { method, headers, body: JSON.stringify(payload), redirect: "manual", signal: abort.signal };
      const response = await fetch(base.replace(/\/+$/, "") + path, options);
      status = response.status;
      hold[method] = Math.max(hold[method], now() + retryAfter(response.headers));
      return JSON.parse(await response.text());
    };
    // The limit covers the body too, which may stall or trickle.
    const limit = sleep(Math.max(0, Math.min(LIMITS[method], until - now())) * 1000, null, { signal: abort.signal });
    const body = await Promise.race([exchange(), limit]).catch(() => null);
    abort.abort();
    if (method === "DELETE" && [200, 409].includes(status)) return {};
    if ([200, 202].includes(status) && body && typeof body === "object") return body;
    why = [0, 200, 202].includes(status) ? "no usable reply" : `HTTP ${status}`;
    const unclear = [0, 200, 202, 408].includes(status) || status >= 500;
    if (unclear && method === "POST") throw new Error(`${why}; a run may be going, but its id is unknown`);
    if (!unclear && status !== 429) break;
    console.log(`[${now().toFixed(1)} s] ${method} attempt ${attempt}: ${why}`);
    hold[method] = Math.max(hold[method], now() + 0.25 * 2 ** attempt);
  }
  throw new Error(`${method} ${path}: ${why}`);
}

async function follow(run) {
  let state = {};
  try {
    do {
      await sleep(500);
      state = await call("GET", `${run}/status`, 32);
    } while (["pending", "running"].includes(state.status));
  } finally {
    if (!["completed", "failed", "cancelled"].includes(state.status)) {
      // The run spends credits, so a hold on polling delays the cancel only if there is time for both.
      if (hold.GET < 37) hold.DELETE = Math.max(hold.DELETE, hold.GET);
      await call("DELETE", run, 40).catch((error) => console.error(`The run may still be going: ${error.message}`));
    }
  }
  const { status, result } = state;
  if (status !== "completed")
    throw new Error(`the run's last status was ${status} (error: ${JSON.stringify(state.error ?? null)})`);
  if (typeof result?.content !== "string" || !result.content.trim()) throw new Error("the run has no answer");
  const flagged = (...names) => names.some((name) => result[name] || result.metadata?.[name]);
  if (flagged("error_details", "cancelled")) throw new Error("the run failed or was cancelled");
  if (flagged("hit_credit_ceiling", "hit_step_limit", "is_partial")) throw new Error("the answer is only partial");
  return result.content;
}

async function main() {
  if (!base || !key || !graph) throw new Error("set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID");
  const following = [];
  let answered = 0;
  for (const message of QUESTIONS) {
    const complain = (error) => console.error(`No answer to "${message}": ${error.message}`);
    try {
      const payload = { message, mode: "standard", max_credits: 100 };
      const { operation_id: id } = await call("POST", `/v1/graphs/${graph}/operator/analyst`, 30, payload);
      if (typeof id !== "string" || !id) throw new Error("a run may be going, but its id is unknown");
      const print = (answer) => console.log(`[${now().toFixed(1)} s] ${++answered}. ${message}\n${answer}`);
      following.push(follow(`/v1/operations/${encodeURIComponent(id)}`).then(print, complain));
    } catch (error) {
      complain(error);
      break; // Pay for no more runs while starts go wrong, but see the started ones out.
    }
  }
  await Promise.all(following);
  if (answered < QUESTIONS.length) throw new Error(`only ${answered} of ${QUESTIONS.length} questions were answered`);
}

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => {
    interrupted = true;
  });
}
main().catch((error) => {
  console.error(`Not done: ${error.message}`);
  process.exitCode = 1;
});
