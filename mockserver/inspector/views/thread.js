// A run's thread: the turns around it, and a follow-up question.

/** @import { Session } from "../client/session.js" */
/** @import { Run, Turn } from "../client/types.js" */
import { ask } from "../client/actions.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { linkTo } from "../core/route.js";
import { draftField } from "./draft-field.js";
import { markdown } from "./markdown.js";
import { badge, code, field, onSubmit } from "./parts.js";

/**
 * @param {Run} run
 * @param {Session} session
 * @param {string | undefined} userId Whom the page acts as.
 * @param {string} operator The one in the question form's menu. If that is automatic, the run's own goes on.
 */
export function thread(run, session, userId, operator) {
  if (!run.thread_id) return null;
  const isOver = ["completed", "failed", "cancelled"].includes(run.status);
  const otherUser = h("p.muted.small", null, `A thread belongs to one user. Act as ${run.user_id} to follow up.`);
  return [
    run.thread.length > 1 &&
      h(
        "div.stack.tight",
        null,
        h("h3", null, "Thread ", code(run.thread_id)),
        run.thread_length > run.thread.length &&
          h("p.muted.small", null, `The nearest ${run.thread.length} of its ${plural(run.thread_length, "run")}.`),
        h(
          "ol.turns",
          { "aria-label": "Thread" },
          run.thread.map((each) => turn(each, run)),
        ),
      ),
    isOver && (run.user_id === userId ? followUpForm(run, session, operator || run.operator) : otherUser),
  ];
}

/**
 * @param {Turn} turn
 * @param {Run} run
 */
function turn({ operation_id: id, question, answer, status, is_partial }, run) {
  const isShown = id === run.operation_id;
  const href = linkTo("runs", { run: id, graph: run.graph_id });
  return h(
    "li",
    { key: id },
    h("a.clipped", { href, "aria-current": isShown }, question),
    !isShown && is_partial && h("div", null, badge("warning", "Partial")),
    !isShown && answer ? markdown(answer) : h("p.muted.small", null, isShown ? "This run" : `No answer: ${status}`),
  );
}

/**
 * @param {Run} run
 * @param {Session} session
 * @param {string} operator
 */
function followUpForm(run, session, operator) {
  const draft = draftField(session, run.operation_id, "follow_up");
  /** @param {{follow_up: string}} values */
  const send = async ({ follow_up: message }) => {
    const { mode, reply, ceiling } = session.choices;
    const question = { message, graph: run.graph_id, operator, mode, reply, ceiling, thread: run.thread_id };
    if (await ask(question)) draft.clear();
  };
  return h(
    "form.row.bottom",
    { onsubmit: onSubmit(send) },
    field(`Follow-up question to the ${operator} operator`, draft.input),
    h("button", { "aria-disabled": Boolean(session.asking) }, "Follow up"),
  );
}
