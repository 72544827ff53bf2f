// A run of which only the service's record is left, such as one of the generated history.

/** @import { RunRecord } from "../client/types.js" */
import { h } from "../core/dom.js";
import { moment, plural } from "../core/format.js";
import { linkTo } from "../core/route.js";
import { answerCallout, stopIn } from "./answer.js";
import { callout, code, facts, jsonDisclosure } from "./parts.js";
import { statusBadges } from "./run-detail.js";

/** @param {RunRecord} record */
export function runRecord(record) {
  const { operation_id: id, graph_id: graph, status, answer, error, result } = record;
  const badges = statusBadges({ status, hold: null, stopped_by: stopIn(result), is_expired: false });
  return h(
    "div.stack.roomy",
    { key: id },
    h(
      "div.stack.tight",
      null,
      h(
        "div.row",
        null,
        h("span.row.run-status.grow", null, badges),
        h("a", { href: linkTo("audit", { graph, operation_id: id }) }, "Its writes in the audit log"),
      ),
      h("h2.question", null, record.question),
      h("p.muted.small", null, [record.operator_type, record.mode, record.user_id].join(" · "), " · ", code(id)),
    ),
    h("p.muted", null, "This run is from the graph's history. It has a record, but no events or requests."),
    facts({
      "Started (UTC)": moment(record.started_at),
      Cost: plural(record.credits_consumed, "credit"),
      Tools: record.tools_called.join(", "),
    }),
    error && callout("bad", "The run failed", h("p.prose", null, error)),
    answer && (status === "completed" ? answerCallout(result, answer) : callout("plain", answer)),
    jsonDisclosure("The whole record", record),
  );
}
