// Asks the emulated API a question, and shows why if that starts no run.

import { ask } from "../client/actions.js";
import { actingUser } from "../client/api.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/format.js";
import { state, update } from "../core/state.js";
import { button, callout, field, graphChoices, jsonDisclosure, onSubmit, select } from "./parts.js";
import { troubleLines } from "./trouble.js";

// Each has a scripted answer in the demo fixture.
const EXAMPLES = {
  Revenue: "What was Apple's revenue in Q4 2023?",
  Runway: "How many months of runway do we have?",
  "Add a vendor": "Add Example Supplies as a vendor",
};
const OPERATORS = [["", "automatic"], "analyst", "author", "mapping"];
const MODES = [["", "default"], "quick", "standard", "extended"];

// Outlives the form, so that a look at another view or sandbox loses no typing. The other choices are the sandbox's.
const draft = () => (state.drafts.question ??= { message: EXAMPLES.Revenue });

function edit(target, changes) {
  Object.assign(target, changes);
  update();
}

export function chosenGraph() {
  const named = (wanted) => state.sandbox.graphs.find(({ id }) => id === wanted);
  return named(state.session.choices.graph) ?? named(state.sandbox.graph_id);
}

/** Empty for automatic. The example's operator goes with the example's text, unless someone has picked one. */
export const chosenOperator = () =>
  state.session.choices.operator ?? (draft().message === EXAMPLES["Add a vendor"] ? "author" : "");

export function askForm() {
  const { sandbox, session } = state;
  const { asking, askProblem, choices } = session;
  const graph = chosenGraph();
  const bound = (name, from = choices) => ({
    name,
    value: from[name],
    oninput: (event) => edit(from, { [name]: event.target.value }),
  });
  const pick = (message) => {
    edit(draft(), { message });
    edit(choices, { operator: null });
  };
  const example = ([label, message]) => button(label, () => pick(message), { class: "chip" });
  const user = actingUser(state);
  const role = user?.roles[graph?.id];
  // A refusal was of one user, but a run that may have started is still there for the next.
  const isProblemShown = askProblem && (askProblem.userId === user?.id || !askProblem.error.isRefusal);
  const ceiling = { type: "number", min: 0.01, max: 100000, step: "any", placeholder: "not sent" };
  return h(
    "form.card.stack.ask",
    { "aria-label": "Ask", tabindex: -1, onsubmit: onSubmit((values) => graph && ask(values)) },
    field("Question", h("textarea", { ...bound("message", draft()), rows: 2, required: true, onkeydown: submitOnEnter })),
    h("div.row", { role: "group", "aria-label": "Examples" }, Object.entries(EXAMPLES).map(example)),
    h(
      "div.pairs",
      null,
      field("Operator", select({ ...bound("operator"), value: chosenOperator() }, OPERATORS)),
      field("Mode", select(bound("mode"), MODES)),
      field("Reply", select(bound("reply"), ["async", "sync"])),
      field("Max credits", h("input", { ...bound("ceiling"), ...ceiling })),
    ),
    h(
      "div.row",
      null,
      graph && field("Graph", select({ ...bound("graph"), value: graph.id }, graphChoices(sandbox))),
      field("Thread", select(bound("threading"), ["new", ["", "none"]])),
    ),
    graph
      ? h("p.muted.small", null, role ? `${role} · ${plural(user.balances[graph.id], "credit")} left` : "no access")
      : callout("warning", "This scenario has no graph to ask"),
    h(
      "div.row",
      null,
      h("button.primary.grow", { "aria-disabled": Boolean(asking) || !graph }, asking ? "Waiting…" : "Ask"),
      asking && button("Stop waiting", () => asking.abort()),
    ),
    isProblemShown && problem(askProblem),
  );
}

function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}

function problem({ error: { status, isRefusal, message, body, retryAfter }, call }) {
  const faults = troubleLines(state.journal?.requests.filter((request) => request.call === call) ?? []);
  const dismiss = h("div.row", null, button("Dismiss", () => edit(state.session, { askProblem: null }), { class: "chip" }));
  const reveal = { key: "reason", onmount: (element) => element.parentElement.scrollIntoView({ block: "nearest" }) };
  if (!isRefusal) {
    const advice = "The run may have started and been billed. Look at the recent runs before you ask again.";
    return callout("bad", "The outcome is unknown", h("p", reveal, message, " ", advice), faults, dismiss);
  }
  const { required_credits: required, available_credits: available } = body?.detail ?? {};
  return callout(
    "bad",
    `Refused with a ${status}`,
    h("p", reveal, message),
    required !== undefined &&
      h("p", null, `It needs ${plural(required, "credit")}, and the graph has ${number(available)}.`),
    retryAfter && h("p", null, `Try again in ${plural(retryAfter, "second")}.`),
    faults,
    body && jsonDisclosure("Reply", body),
    dismiss,
  );
}
