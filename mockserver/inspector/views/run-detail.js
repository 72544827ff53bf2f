// One run: where it stands, what can be done to it, and how the inspector followed it.

import { cancelRun, releaseHold, releaseRun, resumeRun } from "../client/actions.js";
import { actingUser, callerOf } from "../client/api.js";
import { follow } from "../client/follower.js";
import { isFinal, isSettled } from "../client/runs.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { linkTo } from "../core/route.js";
import { state } from "../core/state.js";
import { answer } from "./answer.js";
import { chosenOperator } from "./ask-form.js";
import { creditBar } from "./credit-bar.js";
import { draftField } from "./draft-field.js";
import { badge, button, callout, code, field, onSubmit, revealIfStacked } from "./parts.js";
import { findingTone } from "./request-detail.js";
import { thread } from "./thread.js";
import { timeline } from "./timeline.js";
import { troubleLines } from "./trouble.js";

const STATUSES = {
  pending: ["busy", "Pending"],
  running: ["busy", "Running"],
  awaiting_input: ["warning", "Awaiting input"],
  completed: ["good", "Completed"],
  failed: ["bad", "Failed"],
  cancelled: ["plain", "Cancelled"],
};
const WAYS = { stream: "Following its stream", polls: "Polling its status" };

export function statusBadges({ status, hold, stopped_by, is_expired }) {
  const isPartial = status === "completed" && stopped_by;
  return [
    badge(...STATUSES[status]),
    isPartial && badge("warning", "Partial"),
    hold && badge("warning", "Held"),
    is_expired && badge("plain", "Expired"),
  ];
}

export function runDetail(run) {
  const { session, journal } = state;
  const follower = session.followers.get(run.operation_id);
  const requests = journal?.requests.filter(({ runs }) => runs.includes(run.operation_id)) ?? [];
  return h(
    "div.stack.roomy",
    { key: `${session.life}/${run.operation_id}`, onmount: state.route.params.run && revealIfStacked },
    heading(run, follower),
    run.is_expired && expiryNotice(),
    troubleNotice(follower?.notes ?? [], requests),
    findingsOn(requests).map(findingNotice),
    standstillNotice(run, follower),
    run.hold && holdNotice(run),
    run.status === "awaiting_input" && !run.is_expired && resumeForm(run),
    creditBar(run),
    answer(run),
    thread(run, session, actingUser(state)?.id, chosenOperator()),
    timeline(run),
  );
}

const whileBusy = (action, run) => ({ "aria-disabled": state.session.busy.has(`${action} ${run.operation_id}`) });

function heading(run, follower) {
  const { operation_id: id, graph_id: graph, status } = run;
  const canFollow = !isSettled(status) && !follower?.way && !run.is_expired;
  const canCancel = !isFinal(status) && !run.is_expired;
  const followFromHere = () => follow(callerOf(state), id, run.events.length + 1);
  const writes = [run.writes && plural(run.writes, "write"), run.failed_writes && plural(run.failed_writes, "failed write")];
  const about = [run.operator, run.mode, run.user_id, run.rule ? `rule ${run.rule}` : "generated"];
  return h(
    "div.stack.tight",
    null,
    h(
      "div.row",
      null,
      h("span.row.run-status", { "aria-live": "polite" }, statusBadges(run)),
      h("span.muted.small.grow", null, !isFinal(status) && WAYS[follower?.way]),
      writes.some(Boolean) &&
        h(
          "a",
          { href: linkTo("audit", { graph, operation_id: id }) },
          `${writes.filter(Boolean).join(" and ")} in the audit log`,
        ),
      h("a", { href: linkTo("traffic", { run: id }) }, "Its requests"),
      canFollow &&
        button("Follow", followFromHere, { title: "Open its stream. At speed instant, that moves the run." }),
      canCancel && button("Cancel run", () => cancelRun(run), { class: "danger", ...whileBusy("cancel", run) }),
    ),
    h("h2.question", null, run.message),
    h("p.muted.small", null, about.join(" · "), " · ", code(id)),
  );
}

function expiryNotice() {
  const text = "The service keeps an operation for an hour. Its status, stream, cancel and resume routes now give 404.";
  return callout("plain", "This run has expired", h("p", null, text));
}

function troubleNotice(notes, requests) {
  const lines = [notes.length > 0 && h("p", null, notes.map(({ text }) => text).join(" ")), ...troubleLines(requests)];
  const tone = notes.some((note) => note.tone === "bad") ? "bad" : "warning";
  return lines.some(Boolean) && callout(tone, "Trouble on the way", lines);
}

function findingsOn(requests) {
  // Any client's run counts as abandoned for a moment, between its 202 and its stream.
  const lasting = requests.flatMap(({ findings }) => findings).filter(({ rule }) => rule !== "abandoned-run");
  return [...new Map(lasting.map((finding) => [finding.rule + finding.message, finding])).values()];
}

function findingNotice(finding) {
  return callout(findingTone(finding), `${finding.rule}: ${finding.message}`, h("p", null, finding.remedy));
}

function standstillNotice({ status, hold, calls, is_expired }, follower) {
  const { speed } = state.sandbox;
  const isWaiting = (!isSettled(status) && !hold) || calls.some((call) => !call.is_done);
  if (!isWaiting || is_expired) return null;
  if (speed === "manual") return h("p.muted", null, "The clock is manual. Press Advance to move this run.");
  const text = "At speed instant, a run moves when a client streams or polls it. Press Follow, or Advance.";
  return speed === "instant" && !follower?.way && h("p.muted", null, text);
}

function holdNotice(run) {
  const text = h("p.grow", null, "The run stays here until it is released or cancelled. It times out after 600 s of running.");
  const release = button("Release", () => releaseRun(run), { class: "primary", ...whileBusy("release", run) });
  const hasCompany = state.runs.filter(({ hold }) => hold === run.hold).length > 1;
  const releaseAll = hasCompany && button("Release all", () => releaseHold(run.hold));
  return callout("warning", ["Held at ", code(run.hold)], h("div.row", null, text, releaseAll, release));
}

function resumeForm(run) {
  const question = run.events.findLast(({ event }) => event === "operation_awaiting_input").data.message;
  const form = h(
    "form.row.bottom",
    { onsubmit: onSubmit(({ reply }) => resumeRun(run, reply)) },
    field("Your answer", draftField(state.session, run.operation_id, "reply", run.events.length).input),
    h("button.primary", whileBusy("resume", run), "Resume"),
  );
  return callout("warning", question, form);
}
