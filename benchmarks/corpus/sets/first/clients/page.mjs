/** A Node client on fetch: streams one run, reads the audit log, and prints both as an HTML page. */

import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";

const base = process.env.ROBOSYSTEMS_API_URL;
const graph = `/v1/graphs/${process.env.MOCKSERVER_GRAPH_ID}`;
const headers = { "X-API-Key": process.env.ROBOSYSTEMS_API_KEY ?? "", "Content-Type": "application/json" };

/** @typedef {{stream: string, status: string, cancel: string}} Links */
/** @typedef {{content?: string, metadata?: Record<string, unknown> | null}} Result */

/** A reason to stop, in words for the user. */
class GaveUp extends Error {}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [json]
 * @returns {Promise<any>}
 */
async function call(method, path, json) {
  const repeatable = method !== "POST";
  let problem = "";
  for (const pause of [0, 60, 120]) {
    await sleep(pause);
    try {
      const signal = AbortSignal.timeout(repeatable ? 500 : 1500);
      const response = await fetch(base + path, { method, headers, body: JSON.stringify(json), signal });
      const text = await response.text();
      if (response.ok) return JSON.parse(text);
      problem = `status ${response.status}`;
      if (![429, 500, 502, 503].includes(response.status) && !(repeatable && response.status === 504)) break;
    } catch (error) {
      problem = `no readable reply (${error})`;
      if (!repeatable) break;
    }
  }
  throw new GaveUp(`${method} ${path}: ${problem}`);
}

/**
 * @param {AsyncIterable<Uint8Array>} body
 * @returns {AsyncGenerator<{name: string, data: string}>}
 */
async function* events(body) {
  const decoder = new TextDecoder();
  let buffer = "";
  for await (const chunk of body) {
    buffer += decoder.decode(chunk, { stream: true });
    const frames = buffer.split(/\r?\n\r?\n/);
    buffer = frames.pop() ?? "";
    for (const frame of frames) {
      const data = [...frame.matchAll(/^data: ?(.*)$/gm)].map((line) => line[1]).join("\n");
      if (data) yield { name: /^event: ?(.*)$/m.exec(frame)?.[1] ?? "message", data };
    }
  }
}

/**
 * The result, if the stream brings one. However else it ends, the status route knows more.
 * @param {Links} links
 * @returns {Promise<Result | undefined>}
 */
async function stream(links) {
  let seen = 0;
  try {
    const response = await fetch(`${base}${links.stream}?from_sequence=1`, {
      headers,
      signal: AbortSignal.timeout(700),
    });
    if (!response.ok || !response.body) return undefined;
    for await (const { name, data } of events(response.body)) {
      if (name === "operation_completed") return JSON.parse(data).result;
      if (["operation_error", "operation_cancelled", "operation_awaiting_input"].includes(name)) break;
      if (name !== "operation_progress") continue;
      const event = JSON.parse(data);
      if (event.sequence_number > seen) console.error(event.message);
      seen = Math.max(seen, event.sequence_number);
    }
  } catch (error) {
    console.error(`The stream broke (${error}), so the status will be polled.`);
  }
  return undefined;
}

/**
 * @param {Links} links
 * @returns {Promise<Result>}
 */
async function poll(links) {
  let state = "pending";
  try {
    for (let polls = 0; polls < 30 && ["pending", "running"].includes(state); polls++) {
      const operation = await call("GET", links.status);
      state = operation.status;
      if (state === "completed") return operation.result ?? {};
      await sleep(50);
    }
    throw new GaveUp(`The run was ${state}.`);
  } finally {
    if (!["completed", "failed", "cancelled"].includes(state)) await call("DELETE", links.cancel).catch(() => {});
  }
}

/** @returns {Promise<{id: string, operation_name: string, object_ids?: string[]}[]>} */
async function changes() {
  const entries = [];
  const query = new URLSearchParams({ limit: "200" });
  for (;;) {
    const page = await call("GET", `${graph}/audit/mutations?${query}`);
    entries.push(...page.entries);
    if (!page.next_cursor) return entries;
    query.set("cursor", page.next_cursor);
  }
}

/** @param {string} text */
function html(text) {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

async function main() {
  const { _links: links } = await call("POST", `${graph}/operator`, { message: "What are our biggest expenses?" });
  const { content, metadata } = (await stream(links)) ?? (await poll(links));
  if (content === undefined) throw new GaveUp("The run left no answer.");
  const partial = metadata?.hit_credit_ceiling || metadata?.hit_step_limit;
  const items = (await changes()).map(
    (entry) => `<li id="${html(entry.id)}">${html(entry.operation_name)} (${entry.object_ids?.length ?? 0})</li>`,
  );
  console.log(`<h1>Expenses</h1>\n${partial ? "<strong>Unfinished</strong>" : ""}<p>${html(content)}</p>`);
  console.log(`<ul>\n${items.join("\n")}\n</ul>`);
}

try {
  await main();
} catch (error) {
  if (!(error instanceof GaveUp)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
