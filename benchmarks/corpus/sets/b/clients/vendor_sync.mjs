// Adds the vendors that procurement has approved to the ledger, and prints a line for each. Safe to run again.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

// Procurement's id, the name, and whether the vendor gets a 1099.
const APPROVED = [
  ["V-1001", "Example Office Supply", "N"],
  ["V-1002", "Example Cleaning Services", "Y"],
  ["V-1003", "Example Cloud Hosting", "N"],
  ["V-1004", "Example Design Studio", "Y"],
];
const ATTEMPTS = 5;
const deadline = Date.now() + 36_000;
const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key, MOCKSERVER_GRAPH_ID: graph } = process.env;
let notBefore = 0; // Retry-After holds for the next vendor too.

function toAgent([id, name, gets1099]) {
  return {
    agent_type: "vendor",
    name,
    is_1099_recipient: gets1099 === "Y",
    source: "procurement",
    external_id: id,
  };
}

function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function retryAfterMs(header) {
  if (!header) return 0;
  if (/^\d+$/.test(header)) return Number(header) * 1000;
  return Date.parse(header) - Date.now() || 0;
}

// The status is 0 if no whole reply came.
async function post(body) {
  try {
    const reply = await fetch(`${base.replace(/\/+$/, "")}/extensions/roboledger/${graph}/operations/create-agent`, {
      method: "POST",
      headers: {
        "X-API-Key": key,
        "Content-Type": "application/json",
        "Idempotency-Key": `vendor-${createHash("sha256").update(body).digest("hex").slice(0, 32)}`,
      },
      body,
      signal: AbortSignal.timeout(Math.max(1, Math.min(6000, deadline - Date.now()))),
    });
    notBefore = Date.now() + retryAfterMs(reply.headers.get("Retry-After"));
    return { status: reply.status, text: await reply.text() };
  } catch (error) {
    return { status: 0, text: error.message };
  }
}

async function addVendor(vendor) {
  const body = JSON.stringify(toAgent(vendor));
  let mayHaveLanded = false;
  let problem = "no time was left to send it";
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const pause = Math.max(attempt ? 250 * 2 ** attempt : 0, notBefore - Date.now());
    if (Date.now() + pause >= deadline) break;
    await sleep(pause);

    const { status, text } = await post(body);
    const data = parseJson(text);
    if (status === 200 && data?.status === "completed" && data.result?.id) {
      return { ok: true, line: `in the ledger as ${data.result.id}` };
    }
    // The other 409 means that an earlier attempt is still running, and may yet fail.
    if (status === 409 && /external_id.* already exists/.test(text)) {
      return { ok: true, line: "already in the ledger, left unchanged" };
    }
    problem = `${status ? `HTTP ${status}` : "no reply:"} ${text.replace(/\s+/g, " ").slice(0, 160)}`;
    if (status === 429) continue;
    if (status >= 400 && status < 500 && status !== 408 && status !== 409) break;
    mayHaveLanded = true;
  }
  const verdict = mayHaveLanded ? "UNKNOWN, run the sync again" : "NOT ADDED by this sync";
  return { ok: false, line: `${verdict} (${problem})` };
}

if (!base || !key || !graph) {
  console.error("Set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID.");
  process.exit(2);
}
let allDone = true;
for (const vendor of APPROVED) {
  const { ok, line } = await addVendor(vendor);
  console.log(`${vendor[0]} ${vendor[1]}: ${line}`);
  allDone &&= ok;
}
if (!allDone) {
  console.error("Not every vendor is known to be in the ledger.");
  process.exitCode = 1;
}
