// Registers the suppliers that procurement approved, then leaves one note in the
// graph's memory to say that the batch is in. Safe to run again on the same day.
import { createHash } from "node:crypto";
import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const BATCH = "approved-2026-01";
const SUPPLIERS = [
  ["P-1041", "Küstenfracht Logistik"],
  ["P-1042", "Paper & Toner Depot"],
  ["P-1043", "Électricité du Quai"],
  ["P-1044", "North Yard Storage"],
  ["P-1045", "東港包装"],
];
const WORKERS = 2;
const ATTEMPTS = 5;
const REQUEST_MS = 8000;
const deadline = Date.now() + 38_000;

const base = process.env.ROBOSYSTEMS_API_URL?.replace(/\/+$/, "");
const apiKey = process.env.ROBOSYSTEMS_API_KEY;
const graph = process.env.MOCKSERVER_GRAPH_ID;

// Sends one request. Status 0 means that no whole reply came back.
async function send(path, body, key) {
  try {
    const response = await fetch(base + path, {
      method: "POST",
      headers: { "X-API-Key": apiKey, "Content-Type": "application/json", "Idempotency-Key": key },
      body,
      signal: AbortSignal.timeout(REQUEST_MS),
    });
    const text = await response.text();
    return {
      status: response.status,
      text,
      envelope: response.ok ? JSON.parse(text) : null,
      waitMs: (Number(response.headers.get("retry-after")) || 0) * 1000,
    };
  } catch (error) {
    return { status: 0, text: error.name, envelope: null, waitMs: 0 };
  }
}

// A 409 is either a supplier that the ledger has, or our own earlier attempt still at work.
const isDuplicate = (reply) => reply.status === 409 && /external_id.*already exists/s.test(reply.text);
const mayPass = (status) => [0, 408, 409, 429].includes(status) || status >= 500;

async function write(path, payload) {
  const body = JSON.stringify(payload);
  const key = createHash("sha256").update(`${path}\n${body}`).digest("hex");
  let problem = "out of time";
  for (let attempt = 1; attempt <= ATTEMPTS && Date.now() < deadline; attempt++) {
    const reply = await send(path, body, key);
    if (reply.envelope?.status === "completed") return reply.envelope.result;
    if (isDuplicate(reply)) return { duplicate: true };
    problem = reply.status ? `HTTP ${reply.status}` : `no reply (${reply.text})`;
    if (reply.envelope) problem = `the write is ${reply.envelope.status}`;
    const pause = Math.max(reply.waitMs, 250 * 2 ** attempt);
    if (!mayPass(reply.status) || attempt === ATTEMPTS || Date.now() + pause > deadline) break;
    await sleep(pause);
  }
  throw new Error(problem);
}

async function register([code, name]) {
  const agent = await write(`/extensions/roboledger/${graph}/operations/create-agent`, {
    agent_type: "vendor",
    name,
    source: "procurement",
    external_id: code,
  });
  if (agent.duplicate) return { code, name, outcome: "already there" };
  if (!agent.id) throw new Error("the reply names no agent");
  return { code, name, outcome: "created", id: agent.id };
}

async function registerAll() {
  const queue = [...SUPPLIERS];
  const receipts = [];
  let failed = false;
  const worker = async () => {
    while (queue.length > 0 && !failed) {
      const supplier = queue.shift();
      try {
        receipts.push(await register(supplier));
      } catch (error) {
        failed = true;
        receipts.push({ code: supplier[0], outcome: "unconfirmed", reason: error.message });
      }
    }
  };
  await Promise.all(Array.from({ length: WORKERS }, worker));
  for (const [code, name] of queue) receipts.push({ code, name, outcome: "not sent" });
  return receipts.sort((a, b) => a.code.localeCompare(b.code));
}

async function main() {
  if (!base || !apiKey || !graph) throw new Error("the URL, key and graph must all be set");
  const receipts = await registerAll();
  const target = join(process.env.MOCKSERVER_CASE_DIR || ".", "suppliers.json");
  await writeFile(`${target}.tmp`, `${JSON.stringify(receipts, null, 2)}\n`);
  await rename(`${target}.tmp`, target);

  const stuck = receipts.find((receipt) => receipt.outcome === "unconfirmed");
  if (stuck) throw new Error(`${stuck.code} is unconfirmed: ${stuck.reason}`);

  const note = { text: `All ${SUPPLIERS.length} suppliers of batch ${BATCH} are in the ledger.` };
  await write(`/v1/graphs/${graph}/operations/remember`, note);
  console.log(`batch ${BATCH} handed over`);
}

main().catch((error) => {
  console.error(`handover stopped: ${error.message}`);
  process.exitCode = 1;
});
