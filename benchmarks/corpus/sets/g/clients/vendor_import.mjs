// Adds a batch of vendors to the ledger and prints a JSON receipt.
import { createHash, randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: apiKey, MOCKSERVER_GRAPH_ID: graph } = process.env;
const BATCH = "vendors-2026-01";
const ATTEMPTS = 5;
const deadline = Date.now() + 55_000;

// Vendors paid by card have no number in the purchasing system.
const VENDORS = [
  { name: "Office paper supplier", source: "purchasing", external_id: "V-2201" },
  { name: "Airport parking" },
  { name: "Regional freight carrier", source: "purchasing", external_id: "V-2202" },
  { name: "Trade fair catering" },
];

function retryDelay(reply, attempt) {
  const header = reply.retryAfter ?? "";
  const asked = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Math.max(asked || 0, 400 * 2 ** attempt) + randomInt(200);
}

// Status 0 stands for a reply that never came, or came damaged.
async function post(body, key) {
  try {
    const response = await fetch(`${base}/extensions/roboledger/${graph}/operations/create-agent`, {
      method: "POST",
      headers: { "X-API-Key": apiKey, "Content-Type": "application/json", "Idempotency-Key": key },
      body,
      signal: AbortSignal.timeout(Math.max(1, Math.min(10_000, deadline - Date.now()))),
    });
    const text = await response.text();
    return {
      status: response.status,
      retryAfter: response.headers.get("retry-after"),
      envelope: response.ok ? JSON.parse(text) : null,
      text: text.slice(0, 300),
    };
  } catch (error) {
    return { status: 0, text: error.message };
  }
}

async function create(vendor) {
  const body = JSON.stringify({ agent_type: "vendor", ...vendor });
  const key = createHash("sha256").update(`${BATCH}:${body}`).digest("hex");
  let maybeWritten = false;
  let reason = "the batch ran out of time";
  for (let attempt = 0; attempt < ATTEMPTS && Date.now() < deadline; attempt++) {
    const reply = await post(body, key);
    if (reply.envelope) {
      const { status, result } = reply.envelope;
      if (status === "completed" && result?.id) return { outcome: "created", id: result.id };
      return { outcome: "unconfirmed", reason: `the operation is ${status} and names no vendor` };
    }
    reason = reply.status ? `HTTP ${reply.status}: ${reply.text}` : reply.text;
    if (reply.status === 409 && /external_id.*already exists/.test(reply.text)) return { outcome: "exists" };
    // Any other 409 says that an earlier attempt with this key is still running.
    const unsure = [0, 408, 409].includes(reply.status) || reply.status >= 500;
    maybeWritten ||= unsure;
    if (!unsure && reply.status !== 429) {
      return { outcome: maybeWritten ? "unconfirmed" : "refused", reason, halt: [401, 403].includes(reply.status) };
    }
    const delay = retryDelay(reply, attempt);
    if (attempt === ATTEMPTS - 1 || Date.now() + delay > deadline) break;
    await sleep(delay);
  }
  return { outcome: maybeWritten ? "unconfirmed" : "refused", reason, halt: true };
}

async function main() {
  if (!base || !apiKey || !graph) throw new Error("the API's URL, a key and a graph must be set");
  const receipt = [];
  let halted = false;
  for (const vendor of VENDORS) {
    const { halt, ...row } = halted ? { outcome: "not sent" } : await create(vendor);
    halted ||= halt;
    receipt.push({ name: vendor.name, ...row });
  }
  const open = receipt.filter((row) => !["created", "exists"].includes(row.outcome));
  console.log(JSON.stringify({ batch: BATCH, complete: open.length === 0, vendors: receipt }, null, 2));
  if (open.length) throw new Error(`${open.length} vendors are not confirmed; a rerun within 24 hours is safe`);
}

main().catch((error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
});
