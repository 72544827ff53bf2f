// Asks the emulated API a question, and shows why if that starts no run.

import { ask } from "../client/actions.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/format.js";
import { state, update } from "../core/state.js";
import { button, callout, field, graphChoices, jsonDisclosure, onSubmit, select } from "./parts.js";

// Each has a scripted answer in the demo fixture.
const EXAMPLES = {
  Revenue: "What was Apple's revenue in Q4 2023?",
  Runway: "How many months of runway do we have?",
  "Add a vendor": "Add Example Supplies as a vendor",
};
const OPERATORS = [["", "automatic"], "analyst", "author", "mapping"];
const MODES = [["", "default"], "quick", "standard", "extended"];

// Outlives the form, so that a look at another view or sandbox loses nothing.
const draft = { message: EXAMPLES.Revenue, graph: "", operator: "", mode: "", reply: "async", ceiling: "" };

function edit(changes) {
  Object.assign(draft, changes);
  update();
}

const bound = (name) => ({ name, value: draft[name], oninput: (event) => edit({ [name]: event.target.value }) });

export function askForm() {
  const { sandbox, asking, askProblem } = state;
  const graph =
    sandbox.graphs.find(({ id }) => id === draft.graph) ?? sandbox.graphs.find(({ id }) => id === sandbox.graph_id);
  const example = ([label, message]) =>
    button(label, () => edit({ message, operator: /vendor/.test(message) ? "author" : "" }), { class: "chip" });
  const ceiling = { type: "number", min: 0.01, max: 100000, step: "any", placeholder: "not sent" };
  return h(
    "form.card.stack.ask",
    { "aria-label": "Ask", tabindex: -1, onsubmit: onSubmit((values) => asking || !graph || ask(values)) },
    field("Question", h("textarea", { ...bound("message"), rows: 2, required: true, onkeydown: submitOnEnter })),
    h("div.row", { role: "group", "aria-label": "Examples" }, Object.entries(EXAMPLES).map(example)),
    h(
      "div.pairs",
      null,
      field("Operator", select(bound("operator"), OPERATORS)),
      field("Mode", select(bound("mode"), MODES)),
      field("Reply", select(bound("reply"), ["async", "sync"])),
      field("Max credits", h("input", { ...bound("ceiling"), ...ceiling })),
    ),
    graph
      ? field(
          `Graph · ${plural(graph.balance, "credit")} left`,
          select({ ...bound("graph"), value: graph.id }, graphChoices(sandbox)),
        )
      : callout("warning", "This scenario has no graph to ask"),
    h(
      "div.row",
      null,
      h("button.primary.grow", { "aria-disabled": Boolean(asking) || !graph }, asking ? "Waiting…" : "Ask"),
      asking && button("Stop waiting", () => asking.abort()),
    ),
    askProblem && problem(askProblem),
  );
}

function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}

function problem({ status, message, body, retryAfter }) {
  const reveal = { key: "reason", onmount: (element) => element.parentElement.scrollIntoView({ block: "nearest" }) };
  if (status < 400) {
    const advice = "The run may have started and been billed. Look at the recent runs before you ask again.";
    return callout("bad", "The outcome is unknown", h("p", reveal, message, " ", advice));
  }
  const { required_credits: required, available_credits: available } = body?.detail ?? {};
  return callout(
    "bad",
    `Refused with a ${status}`,
    h("p", reveal, message),
    required !== undefined &&
      h("p", null, `It needs ${plural(required, "credit")}, and the graph has ${number(available)}.`),
    retryAfter && h("p", null, `Try again in ${plural(retryAfter, "second")}.`),
    body && jsonDisclosure("Reply", body),
  );
}
