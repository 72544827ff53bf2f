// How a run ended: its answer, plainly marked if it is partial, or its error.

import { h } from "../core/dom.js";
import { number, plural, seconds } from "../core/format.js";
import { markdown } from "./markdown.js";
import { callout, code, jsonDisclosure } from "./parts.js";

// What in a result's metadata says that it is partial. `is_partial` is always false in the service dialect.
const STOPS = [
  { key: "hit_credit_ceiling", value: true, limit: "credit ceiling" },
  { key: "hit_step_limit", value: true, limit: "step limit" },
  { key: "stop_reason", value: "insufficient_credits", limit: "credit ceiling" },
  { key: "stop_reason", value: "pass_cap_reached", limit: "step limit" },
];

export const stopIn = (metadata) => STOPS.find(({ key, value }) => metadata[key] === value);

export function answerCallout(metadata, content, ...more) {
  const stop = stopIn(metadata);
  const title = stop ? `Partial answer: stopped at the ${stop.limit}` : "Answer";
  return callout(stop ? "warning" : "good", title, h("div.answer", null, markdown(content)), more);
}

export function answer(run) {
  const { status, result, error } = run;
  if (status === "failed") return callout("bad", "The run failed", h("p.prose", null, error), writeNotes(run));
  if (status === "cancelled") {
    return callout("plain", "Cancelled before an answer", h("p", null, billAfterCancel(run)), writeNotes(run));
  }
  if (!result) return null;
  const stop = stopIn(result.metadata);
  const figures = [
    `confidence ${number(result.confidence_score)}`,
    plural(totalTokens(result.tokens_used), "token"),
    seconds(result.execution_time),
  ];
  return answerCallout(
    result.metadata,
    result.content,
    failedWrites(run),
    jsonDisclosure([stop && [code(`metadata.${stop.key}: ${JSON.stringify(stop.value)}`), " · "], figures.join(" · ")], result),
  );
}

function writeNotes(run) {
  const landed = run.writes > 0 && h("p", null, `It got as far as ${plural(run.writes, "write")}, and none is undone.`);
  return [landed, failedWrites(run)];
}

function failedWrites({ calls }) {
  const failed = calls.filter((call) => call.is_done && call.error);
  return failed.map(({ tool, error }) => h("p", null, "The write ", code(tool), " failed with ", code(error), "."));
}

function billAfterCancel({ calls, credits }) {
  if (calls.some((call) => !call.is_done)) return "A model call is still in flight, and is billed when it ends.";
  if (!calls.length) return "No model call was made, so nothing was billed.";
  return `The ${plural(calls.length, "model call")} that had begun cost ${plural(credits, "credit")}.`;
}

function totalTokens(tokens) {
  return tokens.total_tokens ?? Object.values(tokens).reduce((sum, count) => sum + count, 0);
}
