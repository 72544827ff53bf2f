// The Runs view: the question form, the list of runs, and one run in full.

import { MOST_RUNS } from "../client/runs.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/format.js";
import { linkTo } from "../core/route.js";
import { state } from "../core/state.js";
import { askForm } from "./ask-form.js";
import { empty, loading } from "./parts.js";
import { runDetail, statusBadges } from "./run-detail.js";
import { runRecord } from "./run-record.js";

export function runsView() {
  const { sandbox, runs, route } = state;
  const run = !route.params.run || route.params.run === state.run?.operation_id ? state.run : null;
  return [
    scenarioLine(sandbox),
    h(
      "div.runs-layout",
      null,
      askForm(),
      h("section.card.run", { "aria-label": "Run", tabindex: -1 }, run ? runDetail(run) : noRun()),
      runs.length > 0 && runList(runs, run),
    ),
  ];
}

function scenarioLine({ scenario, description }) {
  const name = h("a", { href: linkTo("scenarios") }, scenario);
  return h("p.lead", null, h("strong", null, name), " ", description);
}

function noRun() {
  const { route, runs, record, missingRunId } = state;
  if (record && record.operation_id === route.params.run) return runRecord(record);
  if (missingRunId && missingRunId === route.params.run) {
    const writes = h("a", { href: linkTo("audit", { graph: route.params.graph, operation_id: missingRunId }) }, "Look for its writes");
    return empty("This sandbox has no such run", `${missingRunId} may be from before a reset.`, writes);
  }
  if (runs.length || route.params.run) return loading();
  return empty(
    "No runs yet",
    "Ask a question, and watch its steps, credits and answer here.",
    "Runs that other clients start show up too.",
  );
}

function runList(runs, shown) {
  const item = (run) => {
    const { operation_id: id } = run;
    const link = h(
      "a.choice",
      { href: linkTo("runs", { run: id }), "aria-current": id === shown?.operation_id },
      h("span.clipped", null, run.message),
      h("span.row", null, statusBadges(run), h("span.muted.small", null, plural(run.credits, "credit"))),
    );
    return h("li", { key: id }, link);
  };
  const total = state.sandbox.runs;
  return h(
    "section.card.flush.run-list",
    { "aria-label": "Recent runs" },
    h("h2.card-head", null, total > MOST_RUNS ? `Latest ${MOST_RUNS} of ${number(total)} runs` : "Recent runs"),
    h("ul.choices", null, runs.map(item)),
  );
}
