// The Scenarios view: the catalogue, each file's YAML, and ways to start from one.

import { deleteSandbox, makeSandbox } from "../client/actions.js";
import { h } from "../core/dom.js";
import { DEFAULT_SANDBOX, linkTo } from "../core/route.js";
import { state } from "../core/state.js";
import { complain } from "../core/toast.js";
import { connectButton } from "./connect.js";
import { openFileForm } from "./open-file.js";
import { button, code, codeBlock, disclosure, empty, field, loading, onSubmit, revealIfStacked, select } from "./parts.js";

const SPEEDS = [["", "inherited"], "instant", "manual", ["1", "real time"], ["10", "10×"]];
const DIALECTS = [["", "inherited"], "reference", "service"];

export function scenariosView() {
  const { route, sandbox, scenarios } = state;
  const { scenario, open } = route.params;
  const item = (key, params, isCurrent, title, description) => {
    const props = { href: linkTo("scenarios", params), "aria-current": isCurrent };
    const link = h("a.choice", props, h("strong", null, title), h("span.muted.small.clipped", null, description));
    return h("li", { key }, link);
  };
  const items = [
    item("/own", {}, !scenario && !open, "This sandbox's scenario", sandbox.scenario),
    item("/open", { open: "file" }, Boolean(open), "Open a file", "A saved hunt failure, or any scenario of your own"),
    scenarios.map(({ name, description }) => item(name, { scenario: name }, name === scenario, name, description)),
  ];
  return h(
    "div.side-layout.catalogue",
    null,
    h(
      "section.card.flush",
      { "aria-label": "Catalogue" },
      h("h2.card-head", null, "Catalogue"),
      h("ul.choices", { onmount: scrollToChosen }, items),
    ),
    h("section.card", { "aria-label": "Scenario" }, chosenPane()),
  );
}

function chosenPane() {
  const { route, scenarios } = state;
  const { scenario, open } = route.params;
  if (open) return openFileForm(state.session);
  if (!scenario) return ownDetail(state.sandbox);
  const chosen = scenarios.find(({ name }) => name === scenario);
  return chosen ? detail(chosen) : empty(`There is no scenario named “${scenario}”`, "Pick one from the catalogue.");
}

function ownDetail({ name, scenario, description }) {
  return h(
    "div.stack",
    { key: "/own" },
    h(
      "div.row",
      null,
      h("h2.question.grow", null, scenario),
      name !== DEFAULT_SANDBOX && button("Delete sandbox", deleteSandbox, { class: "danger" }),
      connectButton({ "aria-label": "Connect a client" }),
    ),
    h("p", null, description),
    yamlBlock(),
    h("p.muted", null, "Your own client reaches this sandbox with ", keyAdvice(name)),
    disclosure("Make a sandbox with another speed, dialect or seed", sandboxForm(scenario, name)),
  );
}

function yamlBlock() {
  const { scenarioText, route } = state;
  if (!scenarioText || scenarioText.scenario !== route.params.scenario) return loading();
  return codeBlock(highlighted(scenarioText.yaml), { class: "yaml", "aria-label": "YAML" });
}

function keyAdvice(sandbox) {
  if (sandbox === DEFAULT_SANDBOX) return "an API key that has no suffix.";
  return ["the suffix ", code(`~${sandbox}`), " on its API key."];
}

function scrollToChosen(list) {
  const chosen = list.querySelector("[aria-current]");
  if (chosen) list.scrollTop = chosen.offsetTop - list.offsetTop - list.clientHeight / 3;
}

function detail({ name, description }) {
  const { server, route } = state;
  // The sandbox named "default" holds whatever is being served.
  const sandbox = name === DEFAULT_SANDBOX && server.served !== name ? `${name}~inspector` : name;
  return h(
    "div.stack",
    { key: name, onmount: route.params.scenario && revealIfStacked },
    h(
      "div.row",
      null,
      h("h2.question.grow", null, name),
      h("a.button.primary", { href: linkTo("runs", {}, sandbox) }, "Use this scenario"),
    ),
    h("p", null, description),
    yamlBlock(),
    h("p.muted", null, "That opens the sandbox ", code(sandbox), ", which a client reaches with ", keyAdvice(sandbox)),
    disclosure("Make a sandbox with another speed, dialect or seed", sandboxForm(name)),
  );
}

/** Sets the keys that begin a line apart from the rest. */
function highlighted(yaml) {
  return yaml
    .split(/(?<=^[ -]*)([a-z_]+:)(?=\s)/m)
    .map((piece, index) => (index % 2 ? h("span.key", null, piece) : piece));
}

function sandboxForm(scenario, like) {
  const make = ({ name, speed, dialect, seed }) => {
    if (!/^\s*(-?\d+)?\s*$/.test(seed)) return complain("A seed is a whole number, such as 7.");
    const recipe = {
      ...(!like && { scenario }),
      ...(speed && { speed: Number(speed) || speed }),
      ...(dialect && { dialect }),
      ...(seed.trim() && { seed: BigInt(seed) }),
    };
    makeSandbox(name.trim(), recipe, like);
  };
  return h(
    "form.filters",
    { onsubmit: onSubmit(make) },
    field("Name", h("input", { name: "name", value: `my-${scenario}`, required: true, autocomplete: "off" })),
    field("Speed", select({ name: "speed" }, SPEEDS)),
    field("Dialect", select({ name: "dialect" }, DIALECTS)),
    field("Seed", h("input", { name: "seed", inputmode: "numeric", autocomplete: "off", placeholder: "inherited" })),
    h("button", { "aria-disabled": state.session.busy.has("make") }, "Make sandbox"),
  );
}
