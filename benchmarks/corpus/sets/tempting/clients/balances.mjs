// Show the credit balance of each of the caller's graphs as it comes in, and then their sum.
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key } = process.env;
const now = () => performance.now() / 1000;

function retryAfter(headers) {
  const text = headers.get("retry-after") ?? "0";
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  const seconds = (Date.parse(text) - (Date.parse(headers.get("date")) || Date.now())) / 1000;
  return Number.isNaN(seconds) ? 5 : seconds;
}

let hold = 0; // No request leaves before this second, whichever one was told to wait.

async function get(path, until = 36, tries = 5) {
  let why = "out of time";
  for (let attempt = 1; attempt <= tries; attempt++) {
    while (hold > now() && hold < until) await sleep((hold - now()) * 1000 + 5);
    if (Math.max(hold, now()) >= until) break;
    const abort = new AbortController();
    let status = 0;
    const exchange = async () => {
      const options = { headers: { "X-API-Key": key }, redirect: "manual", signal: abort.signal };
      const response = await fetch(base.replace(/\/+$/, "") + path, options);
      status = response.status;
      hold = Math.max(hold, now() + retryAfter(response.headers));
      return JSON.parse(await response.text());
    };
    // The limit covers the body too, which may stall or trickle.
    const limit = sleep(Math.max(0, Math.min(10, until - now())) * 1000, null, { signal: abort.signal });
    const body = await Promise.race([exchange(), limit]).catch(() => null);
    abort.abort();
    if (status === 200 && body && typeof body === "object") return body;
    why = status === 0 || status === 200 ? "no usable reply" : `HTTP ${status}`;
    if (![0, 200, 408, 429].includes(status) && status < 500) break;
    console.log(`Attempt ${attempt} at ${path}: ${why}`);
    if (attempt < tries) hold = Math.max(hold, now() + 0.25 * 2 ** attempt);
  }
  throw new Error(`GET ${path}: ${why}`);
}

const rounded = (credits) => `about ${credits.toLocaleString("en-US", { maximumFractionDigits: 0 })} credits`;

// A subgraph spends its parent's credits, so one reply serves the family, and counts once in the sum.
const cache = new Map();

async function fetchBalance(id) {
  const summary = await get(`/v1/graphs/${encodeURIComponent(id)}/credits`);
  if (!Number.isFinite(summary.current_balance)) throw new Error("the reply has no balance");
  return summary.current_balance;
}

async function show({ graphId, graphName, parentGraphId }) {
  const began = now();
  const pool = parentGraphId || graphId;
  const name = graphName ? `${graphName} (${graphId})` : graphId;
  const cached = cache.has(pool);
  if (!cached) cache.set(pool, fetchBalance(graphId));
  try {
    const balance = await cache.get(pool);
    const shared = parentGraphId ? `, shared with ${parentGraphId}` : "";
    console.log(
      `${name}: ${rounded(balance)}${shared} [${cached ? "cached" : `${Math.round((now() - began) * 1000)} ms`}]`,
    );
    return true;
  } catch (error) {
    console.error(`${name}: balance unknown (${error.message})`);
    return false;
  }
}

async function main() {
  if (!base || !key) throw new Error("set ROBOSYSTEMS_API_URL and ROBOSYSTEMS_API_KEY");
  console.log(`Balances at ${new Date().toISOString()} (process ${process.pid}), shared repositories left out`);
  const { graphs } = await get("/v1/graphs");
  if (!Array.isArray(graphs) || !graphs.every((graph) => typeof graph?.graphId === "string")) {
    throw new Error("the reply has no list of graphs");
  }
  const queue = graphs.filter((graph) => !graph.isRepository);
  let unknown = 0;
  const worker = async () => {
    while (queue.length > 0) if (!(await show(queue.shift()))) unknown++;
  };
  await Promise.all([worker(), worker(), worker()]);
  if (unknown > 0) throw new Error(`${unknown} balance(s) could not be read`);
  const total = (await Promise.all(cache.values())).reduce((sum, balance) => sum + balance, 0);
  console.log(`In all: ${rounded(total)} in ${cache.size} pool(s)`);
}

main().catch((error) => {
  console.error(`No total: ${error.message}`);
  process.exitCode = 1;
});
