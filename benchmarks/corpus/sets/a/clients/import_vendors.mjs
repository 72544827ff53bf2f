// Imports the purchasing system's vendors into the ledger, and writes vendors.json. It is safe to run again.
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const EXPORT = `
00417|Example Paper Supply|billing@paper.example|no
00522|Example Freight Lines|invoices@freight.example|no
00608|Example Design Studio|accounts@design.example|yes
00731|Example Office Cleaning||yes
00845|Example Cloud Hosting|billing@hosting.example|no
`;
const ATTEMPTS = 6;
const ends = performance.now() + 40_000;
const left = () => Math.max(0, Math.floor(ends - performance.now()));

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: apiKey, MOCKSERVER_GRAPH_ID: graph } = process.env;
if (!base || !apiKey || !graph) {
  console.error("Set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID.");
  process.exit(2);
}
const url = `${base.replace(/\/$/, "")}/extensions/roboledger/${graph}/operations/create-agent`;

function toVendor(line) {
  const [number, name, email, gets1099] = line.split("|");
  return {
    agent_type: "vendor",
    name,
    source: "purchasing",
    external_id: number,
    is_1099_recipient: gets1099 === "yes",
    ...(email && { email }),
  };
}

// Status 0 stands for a request whose reply was lost or unreadable.
async function post(body, key) {
  try {
    const reply = await fetch(url, {
      method: "POST",
      headers: { "X-API-Key": apiKey, "Content-Type": "application/json", "Idempotency-Key": key },
      body,
      signal: AbortSignal.timeout(Math.min(7000, left())),
    });
    const text = await reply.text();
    return {
      status: reply.status,
      envelope: reply.ok ? JSON.parse(text) : null,
      detail: `HTTP ${reply.status} ${text.replace(/\s+/g, " ").slice(0, 240)}`,
      wait: 1000 * (Number(reply.headers.get("Retry-After")) || 0),
    };
  } catch (error) {
    return { status: 0, detail: `no usable reply (${error.cause?.code ?? error.name})`, wait: 0 };
  }
}

// The key makes a retry safe for a day. After that, source and external_id keep a vendor from being added again.
async function importVendor(vendor) {
  const body = JSON.stringify(vendor);
  const key = `vendor-${createHash("sha256").update(body).digest("hex").slice(0, 40)}`;
  let reason = "out of time";
  let unsure = false;
  for (let attempt = 1; attempt <= ATTEMPTS && left() > 0; attempt++) {
    const { status, envelope, detail, wait } = await post(body, key);
    if (envelope?.status === "completed" && envelope.result?.id) return { outcome: "imported", id: envelope.result.id };
    if (status === 409 && /external_id.*already exists/.test(detail)) return { outcome: "in the ledger already" };
    reason = detail;
    // Any other 409 means that an earlier attempt is still running, and it may yet fail.
    const open = status < 400 || status === 408 || status === 409 || status >= 500;
    unsure ||= open;
    if (!open && status !== 429) {
      return { outcome: unsure ? "unconfirmed" : "refused", reason, stop: ![400, 422].includes(status) };
    }
    const pause = Math.max(wait, 150 * 2 ** attempt);
    if (attempt === ATTEMPTS || pause >= left()) break;
    await sleep(pause);
  }
  return { outcome: unsure ? "unconfirmed" : "not imported", reason, stop: true };
}

const report = [];
let stopped = false;
for (const vendor of EXPORT.trim().split("\n").map(toVendor)) {
  const { stop, ...result } = stopped ? { outcome: "not sent" } : await importVendor(vendor);
  stopped ||= stop;
  report.push({ number: vendor.external_id, name: vendor.name, ...result });
}

writeFileSync(join(process.env.MOCKSERVER_CASE_DIR || ".", "vendors.json"), `${JSON.stringify(report, null, 2)}\n`);
const missing = report.filter(({ outcome }) => outcome !== "imported" && outcome !== "in the ledger already");
console.log(`${report.length - missing.length} of ${report.length} vendors are confirmed to be in the ledger.`);
for (const { name, outcome, reason } of missing) console.error(`${name}: ${outcome}${reason ? `, ${reason}` : ""}`);
process.exitCode = missing.length === 0 ? 0 : 1;
