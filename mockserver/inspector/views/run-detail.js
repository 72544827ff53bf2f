// One run: where it stands, what can be done to it, and how the inspector followed it.

import { cancelRun, releaseHold, resumeRun } from "../client/actions.js";
import { follow, followerOf } from "../client/follower.js";
import { standingFindings } from "../client/journal.js";
import { isFinal, isSettled } from "../client/runs.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { linkTo } from "../core/route.js";
import { state } from "../core/state.js";
import { answer } from "./answer.js";
import { creditBar } from "./credit-bar.js";
import { badge, button, callout, code, field, onSubmit, revealIfStacked } from "./parts.js";
import { findingTone } from "./request-detail.js";
import { timeline } from "./timeline.js";

const STATUSES = {
  pending: ["busy", "Pending"],
  running: ["busy", "Running"],
  awaiting_input: ["warning", "Awaiting input"],
  completed: ["good", "Completed"],
  failed: ["bad", "Failed"],
  cancelled: ["plain", "Cancelled"],
};
const WAYS = { stream: "Following its stream", polls: "Polling its status" };

export function statusBadges({ status, hold, stopped_by }) {
  const isPartial = status === "completed" && stopped_by;
  return [badge(...STATUSES[status]), isPartial && badge("warning", "Partial"), hold && badge("warning", "Held")];
}

export function runDetail(run) {
  const follower = followerOf(state.sandbox, run.operation_id);
  return h(
    "div.stack.roomy",
    { key: run.operation_id, onmount: state.route.params.run && revealIfStacked },
    heading(run, follower),
    follower?.notes.length > 0 && followerNotes(follower.notes),
    findingsOn(run).map(findingNotice),
    run.hold && holdNotice(run),
    run.status === "awaiting_input" && resumeForm(run),
    creditBar(run),
    answer(run),
    timeline(run),
  );
}

function heading(run, follower) {
  const { operation_id: id, graph_id: graph, status } = run;
  const canFollow = !isSettled(status) && !follower?.way;
  const followFromHere = () => follow(state.sandbox, id, run.events.length + 1);
  const about = [run.operator, run.mode, run.user_id, run.rule ? `rule ${run.rule}` : "generated"];
  return h(
    "div.stack.tight",
    null,
    h(
      "div.row",
      null,
      h("span.row.run-status", { "aria-live": "polite" }, statusBadges(run)),
      h("span.muted.small.grow", null, !isFinal(status) && WAYS[follower?.way]),
      run.writes > 0 &&
        h(
          "a",
          { href: linkTo("audit", { graph, operation_id: id }) },
          `${plural(run.writes, "write")} in the audit log`,
        ),
      h("a", { href: linkTo("traffic", { run: id }) }, "Its requests"),
      canFollow &&
        button("Follow", followFromHere, { title: "Open its stream. At speed instant, that moves the run." }),
      !isFinal(status) && button("Cancel run", () => cancelRun(run), { class: "danger" }),
    ),
    h("h2.question", null, run.message),
    h("p.muted.small", null, about.join(" · "), " · ", code(id)),
  );
}

function followerNotes(notes) {
  const tone = notes.some((note) => note.tone === "bad") ? "bad" : "warning";
  return callout(tone, "Trouble on the way", h("p", null, notes.map(({ text }) => text).join(" ")));
}

function findingsOn({ operation_id: id }) {
  const own = state.journal?.requests.filter((request) => request.operation_id === id) ?? [];
  // Any client's run counts as abandoned for a moment, between its 202 and its stream.
  const lasting = standingFindings().filter(({ rule }) => rule !== "abandoned-run");
  return lasting.filter(({ exchanges }) => own.some(({ number }) => exchanges.includes(number)));
}

function findingNotice(finding) {
  const resend = "A browser posts again unasked when a connection that it kept alive is cut before the reply.";
  const wasLost = state.journal.requests.some(({ fault, headers }) => fault === "lose_reply" && headers.origin);
  const advice = [finding.remedy, finding.rule === "duplicate-run" && wasLost && ` ${resend}`];
  return callout(findingTone(finding), `${finding.rule}: ${finding.message}`, h("p", null, advice));
}

function holdNotice({ hold }) {
  const text = h("p.grow", null, "The run stays here until the hold is released, or the run is cancelled.");
  const release = button("Release", () => releaseHold(hold), { class: "primary" });
  return callout("warning", ["Held at ", code(hold)], h("div.row", null, text, release));
}

function resumeForm(run) {
  const question = run.events.findLast(({ event }) => event === "operation_awaiting_input").data.message;
  const form = h(
    "form.row.bottom",
    { onsubmit: onSubmit(({ reply }) => resumeRun(run, reply)) },
    field("Your answer", h("input", { name: "reply", autocomplete: "off" })),
    h("button.primary", null, "Resume"),
  );
  return callout("warning", question, form);
}
