// Ask the analyst one question, show its progress on stderr and print the answer.
import { setTimeout as sleep } from "node:timers/promises";

const { ROBOSYSTEMS_API_URL: base, ROBOSYSTEMS_API_KEY: key, MOCKSERVER_GRAPH_ID: graph } = process.env;
const QUESTION = "How did operating expenses move over the last two quarters?";
const PATIENCE_MS = 45000;
const deadline = Date.now() + PATIENCE_MS;
const ENDINGS = ["operation_completed", "operation_error", "operation_cancelled"];

class Refused extends Error {}

function call(method, path, ms, body) {
  const headers = { "X-API-Key": key };
  if (body) headers["Content-Type"] = "application/json";
  return fetch(base + path, { method, headers, body: body && JSON.stringify(body), signal: AbortSignal.timeout(ms) });
}

async function backOff(reply) {
  const asked = reply?.headers.get("retry-after") ?? "";
  const ms = Math.max(1000, Number(asked) * 1000 || Date.parse(asked) - Date.now() || 0);
  if (Date.now() + ms > deadline) throw new Error("ran out of time waiting for the service");
  await sleep(ms);
}

// Only a 429 proves that no run was queued, so nothing else is sent again.
async function start() {
  for (let attempt = 1; ; attempt++) {
    const reply = await call("POST", `/v1/graphs/${graph}/operator`, 15000, { message: QUESTION, mode: "standard" });
    const text = await reply.text();
    if (reply.status === 429 && attempt < 4) {
      await backOff(reply);
      continue;
    }
    if (!reply.ok) throw new Error(`HTTP ${reply.status}: ${text.slice(0, 200)}`);
    const id = JSON.parse(text).operation_id;
    if (!id) throw new Error("the reply names no run");
    return id;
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
      else if (line.startsWith("data:")) data.push(line.slice(5));
      else if (line === "") {
        if (data.length) yield { name, data: data.join("\n") };
        name = "";
        data = [];
      }
    }
  }
}

// Resolves to the run's last event, or to null if the stream was lost before it.
async function listen(id) {
  try {
    const reply = await call("GET", `/v1/operations/${id}/stream?from_sequence=1`, PATIENCE_MS / 3);
    if (!reply.ok) {
      await reply.body?.cancel();
      if (reply.headers.has("retry-after")) await backOff(reply);
      return null;
    }
    for await (const { name, data } of events(reply.body)) {
      if (name === "operation_progress") console.error(`... ${JSON.parse(data).message}`);
      if (ENDINGS.includes(name)) return { ...JSON.parse(data), status: name.replace("operation_", "") };
    }
  } catch (error) {
    console.error(`Lost the stream (${error.message}).`);
  }
  return null;
}

async function poll(id) {
  for (;;) {
    let reply;
    try {
      reply = await call("GET", `/v1/operations/${id}/status`, 8000);
      const text = await reply.text();
      if (reply.ok) {
        const state = JSON.parse(text);
        if (["completed", "failed", "cancelled"].includes(state.status)) return state;
        if (state.status === "awaiting_input") throw new Refused("the run wants input that this script cannot give");
      } else if (reply.status < 500 && ![408, 429].includes(reply.status)) {
        throw new Refused(`the status of the run is refused with HTTP ${reply.status}`);
      }
    } catch (error) {
      if (error instanceof Refused) throw error;
    }
    await backOff(reply);
  }
}

async function cancel(id) {
  const reply = await call("DELETE", `/v1/operations/${id}`, 5000).catch(() => null);
  console.error(reply?.ok ? `Cancelled run ${id}.` : `Could not cancel run ${id}; it may still spend credits.`);
  await reply?.body?.cancel();
}

async function main() {
  if (!base || !key || !graph) throw new Error("set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID");
  const id = await start().catch((error) => {
    throw new Error(`${error.message}; check the run history before asking again`);
  });
  let end;
  try {
    end = (await listen(id)) ?? (await poll(id));
  } catch (error) {
    await cancel(id);
    throw error;
  }
  if (end.status !== "completed") throw new Error(`run ${id} did not complete: ${end.error ?? end.status}`);
  const { result } = end;
  const meta = result?.metadata ?? {};
  if (!result?.content || result.error_details || meta.cancelled) throw new Error(`run ${id} gave no usable answer`);
  const partial = meta.hit_step_limit || meta.hit_credit_ceiling;
  if (partial) console.log("PARTIAL ANSWER: the analyst stopped at a limit before it had finished.");
  console.log(result.content);
}

main().catch((error) => {
  console.error(`Failed: ${error.message}`);
  process.exitCode = 1;
});
