// The Scenarios view: the catalogue, each file's YAML, and ways to start from one.

import { makeSandbox } from "../client/actions.js";
import { chosenScenario } from "../client/scenarios.js";
import { h } from "../core/dom.js";
import { DEFAULT_SANDBOX, linkTo } from "../core/route.js";
import { state } from "../core/state.js";
import { code, codeBlock, disclosure, empty, field, loading, onSubmit, revealIfStacked, select } from "./parts.js";

const SPEEDS = [["", "inherited"], "instant", "manual", ["1", "real time"], ["10", "10×"]];
const DIALECTS = [["", "inherited"], "reference", "service"];

export function scenariosView() {
  const { route, sandbox, scenarios } = state;
  const chosen = chosenScenario(route, sandbox, scenarios);
  const item = ({ name, description }) => {
    const props = { href: linkTo("scenarios", { scenario: name }), "aria-current": name === chosen?.name };
    const link = h("a.choice", props, h("strong", null, name), h("span.muted.small.clipped", null, description));
    return h("li", { key: name }, link);
  };
  return h(
    "div.side-layout.catalogue",
    null,
    h(
      "section.card.flush",
      { "aria-label": "Catalogue" },
      h("h2.card-head", null, "Catalogue"),
      h("ul.choices", { onmount: scrollToChosen }, scenarios.map(item)),
    ),
    h(
      "section.card",
      { "aria-label": "Scenario" },
      chosen
        ? detail(chosen)
        : empty(`There is no scenario named “${route.params.scenario}”`, "Pick one from the catalogue."),
    ),
  );
}

function scrollToChosen(list) {
  const chosen = list.querySelector("[aria-current]");
  if (chosen) list.scrollTop = chosen.offsetTop - list.offsetTop - list.clientHeight / 3;
}

function detail({ name, description }) {
  const { scenarioText, server, route } = state;
  // The sandbox named "default" holds whatever is being served.
  const sandbox = name === DEFAULT_SANDBOX && server.served !== name ? `${name}~inspector` : name;
  const key =
    sandbox === DEFAULT_SANDBOX
      ? "any API key with no suffix."
      : ["the suffix ", code(`~${sandbox}`), " on its API key."];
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
    scenarioText?.name === name
      ? codeBlock(highlighted(scenarioText.yaml), { class: "yaml", "aria-label": "YAML" })
      : loading(),
    h("p.muted", null, "Your own client reaches the same sandbox with ", key),
    disclosure("Make a sandbox with another speed, dialect or seed", sandboxForm(name)),
  );
}

/** Sets the keys that begin a line apart from the rest. */
function highlighted(yaml) {
  return yaml
    .split(/(?<=^[ -]*)([a-z_]+:)(?=\s)/m)
    .map((piece, index) => (index % 2 ? h("span.key", null, piece) : piece));
}

function sandboxForm(scenario) {
  const make = ({ name, speed, dialect, seed }) =>
    makeSandbox(name.trim(), {
      scenario,
      ...(speed && { speed: Number(speed) || speed }),
      ...(dialect && { dialect }),
      ...(seed && { seed: Number(seed) }),
    });
  return h(
    "form.filters",
    { onsubmit: onSubmit(make) },
    field("Name", h("input", { name: "name", value: `my-${scenario}`, required: true, autocomplete: "off" })),
    field("Speed", select({ name: "speed" }, SPEEDS)),
    field("Dialect", select({ name: "dialect" }, DIALECTS)),
    field("Seed", h("input", { name: "seed", type: "number", min: 0, placeholder: "inherited" })),
    h("button", null, "Make sandbox"),
  );
}
