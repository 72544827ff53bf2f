// A run's events in order, each with the model call that it announced.

import { h } from "../core/dom.js";
import { exactJson, plural, prettyJson, seconds, secondsBetween } from "../core/format.js";
import { badge, code, codeBlock } from "./parts.js";

const MILESTONES = {
  operation_started: ["plain", "Started"],
  operation_progress: ["plain", "Done"],
  operation_awaiting_input: ["warning", "Asked for input"],
  operation_resumed: ["plain", "Resumed"],
  operation_completed: ["good", "Completed"],
  operation_error: ["bad", "Failed"],
  operation_cancelled: ["plain", "Cancelled"],
};

export function timeline(run) {
  const entries = entriesOf(run);
  return h(
    "div.stack.tight",
    null,
    h("h3", null, "Timeline"),
    entries.length
      ? h("ol.timeline", { "aria-label": "Timeline" }, entries.map(row))
      : h("p.muted", null, "Waiting in the queue."),
  );
}

const announcesCall = ({ event, data }) => event === "operation_progress" && data.progress_percent < 100;

function entriesOf(run) {
  const calls = [...run.calls];
  const entries = [];
  const lastAnnouncement = run.events.findLast(announcesCall)?.data.sequence_number;
  // No event announces the call that wraps up a run which was stopped at a limit.
  const addWrapUp = () =>
    calls.length && entries.push({ ...callEntry(calls.shift(), "Wrap up early"), key: "wrap-up" });
  for (const { event, data } of run.events) {
    if (data.sequence_number > lastAnnouncement) addWrapUp();
    const what = announcesCall({ event, data }) ? callEntry(calls.shift(), "Write the answer") : milestone(event, data, run);
    const at = secondsBetween(run.created_at, data.timestamp);
    entries.push({ ...what, key: data.sequence_number, at, event, data });
  }
  addWrapUp();
  return entries;
}

function milestone(event, data, run) {
  const isLateResult = event === "operation_completed" && run.status === "cancelled";
  const [tone, title] = isLateResult ? ["plain", "The worker stopped"] : (MILESTONES[event] ?? ["plain", event]);
  const words = wordsOf(event, data);
  return { tone, title: words ? `${title}: ${words}` : title };
}

/** What the run asked, what it was told, or why it failed. */
function wordsOf(event, { message, input, error }) {
  if (event === "operation_awaiting_input") return message;
  if (event !== "operation_resumed") return error;
  const values = Object.values(input ?? {});
  return values.length === 1 && typeof values[0] === "string" ? values[0] : values.length > 0 && exactJson(input);
}

function callEntry(call, titleWithoutTool) {
  if (!call) return { tone: "bad", title: "A call that did not finish" };
  const hasFailed = call.is_done && call.error;
  const mark = hasFailed ? badge("bad", "write failed") : call.is_write && badge("busy", "write");
  return {
    tone: hasFailed ? "bad" : call.is_done ? "step" : "busy",
    title: [call.tool ?? titleWithoutTool, " ", mark],
    cost: call.is_done ? `${plural(call.credits, "credit")} · ${seconds(call.seconds)}` : "in flight",
  };
}

function row({ key, tone, title, cost, at, event, data }) {
  const cells = [
    h("span.at", null, at !== undefined && `${at.toFixed(1)} s`),
    h("span.dot", { class: tone }),
    h("span.what", null, title),
    h("span.cost", null, cost),
    h("span.event", null, event ? code(event) : "no event"),
  ];
  if (!event) return h("li", { key }, h("div.entry", null, cells));
  return h(
    "li",
    { key },
    h("details", null, h("summary.entry", { title: "Show the event's data" }, cells), codeBlock(prettyJson(data))),
  );
}
