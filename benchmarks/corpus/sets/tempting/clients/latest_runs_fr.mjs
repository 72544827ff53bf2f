// Write a French digest of a graph's three newest runs to digest.txt. Members' names are an extra, and are cached.
import { createHash } from "node:crypto";
import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key, MOCKSERVER_GRAPH_ID: graph } = process.env;
const now = () => performance.now() / 1000;
const folder = process.env.MOCKSERVER_CASE_DIR || ".";
const SHOWN = 3;
const STATUSES = new Map(Object.entries({ completed: "terminée", failed: "échouée", cancelled: "annulée" }));

function retryAfter(headers) {
  const text = headers.get("retry-after") ?? "0";
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  const seconds = (Date.parse(text) - (Date.parse(headers.get("date")) || Date.now())) / 1000;
  return Number.isNaN(seconds) ? 5 : seconds;
}

let hold = 0; // No request leaves before this second, whichever one was told to wait.

async function get(path, until = 36, tries = 5) {
  let why = "délai dépassé";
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
    why = status === 0 || status === 200 ? "pas de réponse exploitable" : `HTTP ${status}`;
    if (![0, 200, 408, 429].includes(status) && status < 500) break;
    console.log(`Tentative ${attempt} sur ${path} : ${why}`);
    if (attempt < tries) hold = Math.max(hold, now() + 0.25 * 2 ** attempt);
  }
  throw new Error(`GET ${path}: ${why}`);
}

async function newestRuns() {
  const runs = new Map();
  const cursors = new Set();
  const query = new URLSearchParams({ limit: SHOWN });
  for (;;) {
    const page = await get(`/v1/graphs/${graph}/audit/runs?${query}`);
    const whole = (run) => typeof run?.operation_id === "string" && typeof run.status === "string";
    if (!Array.isArray(page.runs) || !page.runs.every(whole)) throw new Error("historique illisible");
    for (const run of page.runs) runs.set(run.operation_id, run);
    if (runs.size >= SHOWN || (page.next_cursor ?? null) === null) return [...runs.values()].slice(0, SHOWN);
    if (cursors.has(page.next_cursor)) throw new Error("les pages se répètent");
    cursors.add(page.next_cursor);
    query.set("cursor", page.next_cursor);
  }
}

// The names are kept for five minutes, for this service, key and graph.
async function memberNames() {
  const file = join(folder, `.names-${createHash("sha256").update(`${base} ${key} ${graph}`).digest("hex")}.json`);
  try {
    const kept = JSON.parse(await readFile(file, "utf8"));
    if (Math.abs(Date.now() - kept.at) < 300_000 && Array.isArray(kept.names)) return new Map(kept.names);
  } catch {
    // There is no usable cache, so ask.
  }
  const { members } = await get(`/v1/graphs/${graph}/members`, Math.min(38, now() + 8), 2);
  const names = members.filter((member) => typeof member.name === "string").map((one) => [one.user_id, one.name]);
  await writeFile(file, JSON.stringify({ at: Date.now(), names }), { mode: 0o600 }).catch(() => {});
  return new Map(names);
}

function excerpt(text) {
  if (typeof text !== "string" || !text) return "(aucun texte enregistré)";
  const letters = [...text.replace(/\s+/g, " ")];
  return `« ${letters.slice(0, 50).join("")}${letters.length > 50 ? " […]" : ""} »`;
}

function describe(run, names) {
  // The record of a mapping run says completed even if the run was cancelled.
  const vague = run.operator_type === "mapping" && run.status === "completed";
  const status = vague ? "terminée ou annulée" : (STATUSES.get(run.status) ?? `statut « ${run.status} »`);
  const spent = run.credits_consumed;
  const cost = Number.isFinite(spent) ? `environ ${Math.round(spent).toLocaleString("fr-FR")} crédits` : "coût inconnu";
  const who = names?.get(run.user_id) || run.user_id || "auteur inconnu";
  const answer = run.status === "completed" && !vague ? `\n  Début de la réponse : ${excerpt(run.answer)}` : "";
  return `- Exécution ${status} (${who}, ${cost})\n  Question : ${excerpt(run.question)}${answer}`;
}

async function main() {
  if (!base || !key || !graph)
    throw new Error("il faut ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY et MOCKSERVER_GRAPH_ID");
  const runs = await newestRuns();
  const names = await memberNames().catch(() => null);
  const lines = [`Dernières exécutions visibles (${SHOWN} au plus), le ${new Date().toLocaleString("fr-FR")}`];
  lines.push(...(runs.length > 0 ? runs.map((run) => describe(run, names)) : ["Aucune exécution."]));
  lines.push("Extraits seulement ; l'historique ne dit pas si une réponse est partielle.");
  if (!names) lines.push("Les noms des membres sont indisponibles ; leurs identifiants les remplacent.");
  const draft = join(folder, `digest.${process.pid}.tmp`);
  await writeFile(draft, `${lines.join("\n")}\n`);
  await rename(draft, join(folder, "digest.txt"));
  console.log(`digest.txt écrit en ${Math.round(now() * 1000)} ms${names ? "" : " (noms des membres indisponibles)"}`);
}

main().catch((error) => {
  console.error(`Abandon : ${error.message}`);
  process.exitCode = 1;
});
