// Asks the analyst one question, shows progress on stderr and prints the answer.
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key, MOCKSERVER_GRAPH_ID: graph } = process.env;
const QUESTION = "How did operating cash flow change over the last two quarters?";
const deadline = Date.now() + 70_000;

function send(method, path, ms, body) {
  const headers = { "X-API-Key": key };
  if (body) headers["Content-Type"] = "application/json";
  const signal = AbortSignal.timeout(ms);
  return fetch(base + path, { method, headers, signal, body: body && JSON.stringify(body) });
}

const within = (ms) => Math.max(1, Math.min(ms, deadline - Date.now()));

async function backOff(response) {
  const header = response?.headers.get("retry-after") ?? "1";
  const asked = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  const ms = Math.max(1000, asked || 0);
  if (Date.now() + ms > deadline) throw new Error("no answer within the time allowed");
  await sleep(ms);
}

async function start() {
  for (let attempt = 1; ; attempt++) {
    const response = await send("POST", `/v1/graphs/${graph}/operator/analyst`, within(20_000), {
      message: QUESTION,
      mode: "standard",
    }).catch((error) => {
      throw new Error(`cannot tell whether the run started (${error.message})`);
    });
    const text = await response.text();
    if (response.ok) {
      const id = JSON.parse(text).operation_id;
      if (!id) throw new Error("the service named no run");
      return id;
    }
    if (response.status !== 429 || attempt === 4) {
      throw new Error(`starting the run gave HTTP ${response.status}: ${text.slice(0, 200)}`);
    }
    await backOff(response);
  }
}

async function* events(body) {
  const decoder = new TextDecoder();
  let pending = "";
  let name = "";
  let data = [];
  for await (const chunk of body) {
    pending += decoder.decode(chunk, { stream: true });
    const lines = pending.split(/\r\n|\n|\r(?!$)/);
    pending = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event:")) name = line.slice(6).trim();
      if (line.startsWith("data:")) data.push(line.slice(5));
      if (line !== "") continue;
      if (data.length) yield [name, JSON.parse(data.join("\n"))];
      name = "";
      data = [];
    }
  }
}

// Gives the run's outcome, or nothing if the stream ended without one.
async function listen(id) {
  const path = `/v1/operations/${id}/stream?from_sequence=1`;
  const response = await send("GET", path, within(25_000));
  if (!response.ok) {
    await response.body?.cancel();
    return { refusal: response };
  }
  for await (const [name, data] of events(response.body)) {
    if (name === "operation_progress") console.error(`... ${data.message}`);
    if (name === "operation_completed" && data.result) return { status: "completed", result: data.result };
    if (name === "operation_error") return { status: "failed", error: data.error ?? data.message };
    if (name === "operation_cancelled") return { status: "cancelled" };
    if (name === "stream_end" || name === "error") break;
  }
}

async function poll(id) {
  for (;;) {
    const response = await send("GET", `/v1/operations/${id}/status`, within(8000)).catch(() => null);
    const state = await response?.json().catch(() => null);
    if ([401, 403, 404].includes(response?.status)) throw new Error(`the status route gave HTTP ${response.status}`);
    if (response?.ok && ["completed", "failed", "cancelled"].includes(state?.status)) return state;
    if (response?.ok && state?.status === "awaiting_input") throw new Error("the run needs a reply from a person");
    await backOff(response);
  }
}

async function follow(id) {
  try {
    const heard = await listen(id).catch((error) => console.error(`stream lost: ${error.message}`));
    if (heard?.status) return heard;
    if (heard?.refusal?.status === 429) await backOff(heard.refusal);
    return await poll(id);
  } catch (error) {
    const cancel = await send("DELETE", `/v1/operations/${id}`, 6000).catch(() => null);
    await cancel?.body?.cancel();
    throw new Error(`${error.message}; run ${id} ${cancel?.ok ? "was cancelled" : "may still be going"}`);
  }
}

async function main() {
  if (!base || !key || !graph) throw new Error("the API's URL, a key and a graph must be set");
  const { status, result, error } = await follow(await start());
  if (status !== "completed") throw new Error(`the run ended as ${status}: ${error ?? "no reason given"}`);
  if (result?.error_details) throw new Error(`the run failed: ${JSON.stringify(result.error_details)}`);
  if (!result?.content?.trim()) throw new Error("the run gave no answer");
  const flags = { ...result, ...result.metadata };
  if (flags.is_partial || flags.hit_step_limit || flags.hit_credit_ceiling || flags.cancelled) {
    console.log("PARTIAL ANSWER: the analyst was stopped before it finished.");
    process.exitCode = 2;
  }
  console.log(result.content);
}

main().catch((error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
});
