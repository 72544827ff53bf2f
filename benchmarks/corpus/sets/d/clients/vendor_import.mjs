// Brings the purchasing system's new vendors into the ledger, and prints a line for each. It is safe to run again.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const SOURCE = "purchasing";
const VENDORS = [
  { number: "V-1041", name: "Example Freight" },
  { number: "V-1042", name: "Example Paper" },
  { number: "V-1043", name: "Example Hosting" },
  { number: "V-1044", name: "Example Cleaning" },
];
const ATTEMPTS = 5;
const deadline = performance.now() + 40_000;
const timeLeft = () => Math.floor(deadline - performance.now());

// A refusal that every other vendor would get too.
class Fatal extends Error {}

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function detailOf(body) {
  const detail = body?.detail ?? "no details";
  return typeof detail === "string" ? detail : JSON.stringify(detail);
}

function retryAfter(headers) {
  const value = headers.get("Retry-After") ?? "";
  return /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now() || 0;
}

async function post(url, apiKey, idempotencyKey, payload) {
  const reply = await fetch(url, {
    method: "POST",
    headers: { "X-API-Key": apiKey, "Content-Type": "application/json", "Idempotency-Key": idempotencyKey },
    body: payload,
    signal: AbortSignal.timeout(Math.max(1, Math.min(6000, timeLeft()))),
  });
  return { status: reply.status, body: parse(await reply.text()), wait: retryAfter(reply.headers) };
}

async function importVendor(url, apiKey, vendor) {
  const agent = { agent_type: "vendor", name: vendor.name, source: SOURCE, external_id: vendor.number };
  const payload = JSON.stringify(agent);
  const idempotencyKey = createHash("sha256").update(payload).digest("hex");
  let problem = "";
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const reply = await post(url, apiKey, idempotencyKey, payload).catch((error) => ({ error }));
    const { status, body } = reply;
    problem = reply.error ? reply.error.message : `HTTP ${status}: ${detailOf(body)}`;
    if (status === 200 && body?.status === "completed" && body.result?.id) {
      return { state: "present", note: body.result.id };
    }
    // A 409 also comes while an earlier attempt is still running, and that one may yet fail.
    if (status === 409 && /external_id.*already exists/.test(problem)) {
      return { state: "present", note: "was in the ledger already" };
    }
    if ([401, 402, 403, 404].includes(status)) throw new Fatal(problem);
    if (status >= 400 && status < 500 && ![408, 409, 429].includes(status)) return { state: "refused", note: problem };
    const pause = Math.max(reply.wait ?? 0, 400 * 2 ** (attempt - 1));
    if (pause + 1000 > timeLeft()) throw new Fatal(`${problem}; no time is left to try again`);
    if (attempt < ATTEMPTS) await sleep(pause);
    else if (reply.wait > 0) throw new Fatal(`${problem}; the service asks to come back later`);
  }
  return { state: "unconfirmed", note: problem };
}

async function main() {
  const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: apiKey, MOCKSERVER_GRAPH_ID: graph } = process.env;
  if (!base || !apiKey || !graph) {
    console.error("Set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID.");
    return 2;
  }
  const url = `${base.replace(/\/$/, "")}/extensions/roboledger/${graph}/operations/create-agent`;
  let present = 0;
  let stopped = false;
  for (const vendor of VENDORS) {
    let outcome = { state: "not tried", note: "the import was stopped" };
    if (!stopped && timeLeft() > 1000) {
      try {
        outcome = await importVendor(url, apiKey, vendor);
      } catch (error) {
        outcome = { state: "unconfirmed", note: error.message };
        stopped = error instanceof Fatal;
      }
    }
    if (outcome.state === "present") present++;
    console.log([vendor.number, vendor.name, outcome.state, outcome.note].join("\t"));
  }
  console.log(`${present} of ${VENDORS.length} vendors are confirmed to be in the ledger.`);
  if (present === VENDORS.length) return 0;
  console.error("The import is not complete. Fix the cause above and run it again.");
  return 1;
}

process.exit(await main());
