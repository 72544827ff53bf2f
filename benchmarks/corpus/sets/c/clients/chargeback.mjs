// Prints who spent how many credits on each of the company's graphs since that graph's last monthly allocation.
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key } = process.env;
const PAGE_SIZE = 200;
const WORKERS = 3;
const DEADLINE = performance.now() + 40_000;

function askedPause(response) {
  const value = response.headers.get("retry-after") ?? "";
  if (/^\d+$/.test(value)) return Number(value) * 1000;
  return Date.parse(value) - Date.now() || 0;
}

async function get(path, isValid, query = {}) {
  const search = new URLSearchParams(query).toString();
  const url = `${base.replace(/\/+$/, "")}${path}${search && `?${search}`}`;
  const request = { headers: { "X-API-Key": key }, redirect: "manual" };
  let problem = "out of time";
  let pause = 0;
  for (let attempt = 0; attempt < 4 && performance.now() + pause < DEADLINE; attempt++) {
    await sleep(pause);
    pause = 500 * 2 ** attempt + Math.random() * 200;
    try {
      const timeout = Math.max(1, Math.min(8000, Math.floor(DEADLINE - performance.now())));
      const response = await fetch(url, { ...request, signal: AbortSignal.timeout(timeout) });
      const text = await response.text();
      problem = `HTTP ${response.status} ${text.slice(0, 200)}`;
      if (response.status === 200) {
        const body = JSON.parse(text);
        if (isValid(body)) return body;
      } else if (response.status < 500 && ![408, 429].includes(response.status)) {
        break;
      }
      pause = Math.max(pause, askedPause(response));
    } catch (error) {
      problem = error.cause?.message ?? error.message;
    }
  }
  throw new Error(`GET ${path} failed: ${problem}`);
}

async function transactions(graphId, since) {
  const path = `/v1/graphs/${graphId}/credits/transactions`;
  // Newest first, so a charge made while we page pushes a row that we have onto the next page.
  const rows = new Map();
  for (let offset = 0; ; offset += PAGE_SIZE) {
    const query = { limit: PAGE_SIZE, offset, ...(since && { start_date: since }) };
    const page = await get(path, (body) => Array.isArray(body.transactions), query);
    for (const row of page.transactions) rows.set(row.id, row);
    if (page.transactions.length < PAGE_SIZE) return [...rows.values()];
  }
}

async function account(graph) {
  const summary = await get(`/v1/graphs/${graph.graphId}/credits`, (body) => Number.isFinite(body.current_balance));
  const since = summary.last_allocation_date;
  const spent = new Map();
  for (const row of await transactions(graph.graphId, since)) {
    if (row.type !== "consumption") continue;
    if (!Number.isFinite(row.amount)) throw new Error(`transaction ${row.id} has no amount`);
    const user = row.user_id ?? "(no user)";
    spent.set(user, (spent.get(user) ?? 0) + Math.abs(row.amount));
  }
  return { graph, since, spent, balance: summary.current_balance };
}

async function accounts(graphs) {
  const queue = [...graphs];
  const done = [];
  const worker = async () => {
    while (queue.length > 0) done.push(await account(queue.shift()));
  };
  await Promise.all(Array.from({ length: WORKERS }, worker));
  return done.sort((a, b) => a.graph.graphId.localeCompare(b.graph.graphId));
}

function report(list) {
  const line = (label, credits) => `${label.padEnd(44)}${credits.toFixed(2).padStart(14)}`;
  const lines = [];
  let total = 0;
  for (const { graph, since, spent, balance } of list) {
    lines.push(`${graph.graphName} (${graph.graphId}), since ${since ?? "it was made"}`);
    for (const [user, credits] of [...spent].sort((a, b) => b[1] - a[1])) {
      lines.push(line(`  spent by ${user}`, credits));
      total += credits;
    }
    lines.push(line("  balance", balance), "");
  }
  return [...lines, line("Total spent, before any refunds", total)].join("\n");
}

try {
  if (!base || !key) throw new Error("set ROBOSYSTEMS_API_URL and ROBOSYSTEMS_API_KEY");
  const { graphs } = await get("/v1/graphs", (body) => Array.isArray(body.graphs));
  // A repository's credits are each user's own, and a subgraph spends its parent's.
  const own = graphs.filter((graph) => !graph.isRepository && !graph.isSubgraph);
  console.log(report(await accounts(own)));
} catch (error) {
  console.error(`No report: ${error.message}`);
  process.exitCode = 1;
}
