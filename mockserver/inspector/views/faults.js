// The Faults view: inject one, and see those that are armed.

import { injectFault, removeFault } from "../client/actions.js";
import { h } from "../core/dom.js";
import { number, plural, seconds } from "../core/format.js";
import { state, update } from "../core/state.js";
import { badge, button, code, empty, field, onSubmit, options, select, table } from "./parts.js";

const STREAM_ROUTES = ["stream", "streamOperationEvents"];
const RUN_ROUTES = ["run", "autoSelectOperator", "executeSpecificOperator"];

const mostHits = (fault) => fault.times ?? (fault.nth && !fault.for_good ? 1 : null);
export const isArmed = (fault) => fault.hits !== mostHits(fault);

export function faultsView() {
  const { faults } = state.sandbox;
  const armed = faults.length
    ? [
        table("Armed faults", ["Route", "Effect", "Hits", "State"], faults.map(row)),
        h("p.card-foot.muted", null, "The first that matches a request wins. Reset brings back the scenario's own."),
      ]
    : empty("No faults", "Inject one, and the next matching request from any client meets it.");
  return h(
    "div.side-layout.faults",
    null,
    faultForm(),
    h("section.card.flush", null, h("h2.card-head", null, "Armed faults"), armed),
  );
}

function faultForm() {
  const { routes, operations, kinds, outcomes } = state.faultKinds;
  const draft = (state.drafts.fault ??= { route: "stream", effect: "drop" });
  const isStream = STREAM_ROUTES.includes(draft.route);
  const effects = [
    ["status", "Refuse with a status"],
    ["delay", "Answer late"],
    ...kinds.filter((kind) => isStream || kind.on_any_route).map(({ name, title }) => [name, title]),
    ...(RUN_ROUTES.includes(draft.route) ? outcomes.map(({ name, title }) => [`outcome:${name}`, title]) : []),
  ];
  const effect = effects.some(([name]) => name === draft.effect) ? draft.effect : "status";
  const kind = kinds.find(({ name }) => name === effect);
  const choose = ({ target }) => {
    draft[target.name] = target.value;
    update();
  };
  const routeMenu = h(
    "select",
    { name: "route", value: draft.route, onchange: choose },
    h("optgroup", { label: "Groups of routes" }, options(routes)),
    h("optgroup", { label: "One route" }, options(operations)),
  );
  const count = (label, name, props) => field(label, h("input", { name, type: "number", min: 0, ...props }));
  return h(
    "form.card.stack",
    { "aria-label": "Inject a fault", onsubmit: onSubmit((values) => injectFault(faultFrom(values))) },
    h("h2", null, "Inject a fault"),
    field("Route", routeMenu),
    field("Effect", select({ name: "effect", value: effect, onchange: choose }, effects)),
    h(
      "div.pairs",
      null,
      effect === "status" && count("Status", "status", { value: 503, min: 400, max: 599, required: true }),
      effect === "status" && count("Retry-After (s)", "retry_after", { placeholder: "none" }),
      effect === "delay" && count("Delay (s)", "delay", { value: 3, step: "any", required: true }),
      isStream && kind?.counts_events && count("After events", "after_events", { value: 2 }),
      kind?.takes_fields && field("Fields", h("input", { name: "fields", placeholder: "all", autocomplete: "off" })),
      count("Times", "times", { value: 1, min: 1, placeholder: "always" }),
    ),
    h("button.primary", { "aria-disabled": state.session.busy.has("inject") }, "Inject"),
  );
}

function faultFrom({ route, effect, fields, ...counts }) {
  const given = Object.entries(counts).filter(([, value]) => value !== "");
  const fault = { route, ...Object.fromEntries(given.map(([name, value]) => [name, Number(value)])) };
  if (effect.startsWith("outcome:")) return { ...fault, outcome: effect.slice("outcome:".length) };
  fault.fields = fields?.match(/[^\s,]+/g) ?? undefined;
  return effect === "status" || effect === "delay" ? fault : { ...fault, do: effect };
}

function row(fault) {
  const { kinds, outcomes } = state.faultKinds;
  const titleIn = (menu) => (wanted) => menu.find(({ name }) => name === wanted).title;
  const effect = [
    fault.delay && `Wait ${seconds(fault.delay)}`,
    fault.do && titleIn(kinds)(fault.do),
    fault.status && (fault.do ? `with a ${fault.status}` : `Refuse with a ${fault.status}`),
    ...(fault.outcome ?? []).map(titleIn(outcomes)),
    fault.fields?.length && `in ${fault.fields.join(", ")}`,
    fault.operator && `for the ${fault.operator} operator`,
    fault.nth && `${fault.for_good || fault.times > 1 ? "from" : "on"} request ${number(fault.nth)}`,
    fault.after_events && `after ${plural(fault.after_events, "event")}`,
    fault.retry_after && `Retry-After ${fault.retry_after}`,
    fault.skip && `sparing the first ${number(fault.skip)}`,
    fault.rate && `${number(fault.rate * 100)}% of the time`,
  ];
  const times = mostHits(fault);
  const hits = number(fault.hits) + (times ? ` of ${number(times)}` : "");
  const standing = isArmed(fault) ? badge("fault", "Armed") : badge("plain", "Spent");
  const remove = button("", () => removeFault(fault), { class: "chip remove", "aria-label": "Remove", title: "Remove" });
  const cells = [code(fault.route), effect.filter(Boolean).join(", "), hits, h("div.row", null, standing, remove)];
  return { key: fault.id, cells };
}
