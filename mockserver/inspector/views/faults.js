// The Faults view: inject one, and see those that are armed.

import { injectFault } from "../client/actions.js";
import { h } from "../core/dom.js";
import { number, plural, seconds } from "../core/format.js";
import { state, update } from "../core/state.js";
import { badge, code, empty, field, onSubmit, select, table } from "./parts.js";

const ROUTES = ["run", "stream", "status", "cancel", "resume", "audit", "credits", "operators", "any"];
const EFFECTS = {
  status: "Refuse with a status",
  delay: "Answer late",
  drop: "Cut the connection",
  hang: "Go silent",
  lose_reply: "Do the work, lose the reply",
  garble: "Send broken JSON",
  html: "Send a gateway's error page",
  close: "Close the stream early",
  duplicate: "Send each event twice",
  split: "Split each frame",
};
const STREAM_ONLY = ["close", "duplicate", "split"];
const COUNTING_EVENTS = ["drop", "hang", "garble", ...STREAM_ONLY];

const draft = { route: "stream", effect: "drop" };

export function faultsView() {
  const { faults } = state.sandbox;
  const armed = faults.length
    ? [
        table("Armed faults", ["Route", "Effect", "Hits", "State"], faults.map(row)),
        h(
          "p.card-foot.muted",
          null,
          "The first that matches a request wins. Reset the sandbox to remove those you injected.",
        ),
      ]
    : empty("No faults", "Inject one, and the next matching request from any client meets it.");
  return h(
    "div.side-layout",
    null,
    faultForm(),
    h("section.card.flush", null, h("h2.card-head", null, "Armed faults"), armed),
  );
}

function faultForm() {
  const isStream = draft.route === "stream";
  const effects = Object.entries(EFFECTS).filter(([effect]) => isStream || !STREAM_ONLY.includes(effect));
  const { effect } = draft;
  const choose = ({ target }) => {
    draft[target.name] = target.value;
    if (draft.route !== "stream" && STREAM_ONLY.includes(draft.effect)) draft.effect = "status";
    update();
  };
  const count = (label, name, props) => field(label, h("input", { name, type: "number", min: 0, ...props }));
  return h(
    "form.card.stack",
    { "aria-label": "Inject a fault", onsubmit: onSubmit((values) => injectFault(faultFrom(values))) },
    h("h2", null, "Inject a fault"),
    field("Route", select({ name: "route", value: draft.route, onchange: choose }, ROUTES)),
    field("Effect", select({ name: "effect", value: effect, onchange: choose }, effects)),
    h(
      "div.pairs",
      null,
      effect === "status" && count("Status", "status", { value: 503, min: 400, max: 599, required: true }),
      effect === "status" && count("Retry-After (s)", "retry_after", { placeholder: "none" }),
      effect === "delay" && count("Delay (s)", "delay", { value: 3, step: "any", required: true }),
      isStream && COUNTING_EVENTS.includes(effect) && count("After events", "after_events", { value: 2 }),
      count("Times", "times", { value: 1, min: 1, placeholder: "always" }),
    ),
    h("button.primary", null, "Inject"),
  );
}

function faultFrom({ route, effect, ...counts }) {
  const given = Object.entries(counts).filter(([, value]) => value !== "");
  const fault = { route, ...Object.fromEntries(given.map(([name, value]) => [name, Number(value)])) };
  return effect === "status" || effect === "delay" ? fault : { ...fault, do: effect };
}

function row(fault) {
  const effect = [
    fault.delay && `Wait ${seconds(fault.delay)}`,
    fault.do ? EFFECTS[fault.do] : fault.status && `Refuse with a ${fault.status}`,
    fault.after_events && `after ${plural(fault.after_events, "event")}`,
    fault.retry_after && `Retry-After ${fault.retry_after}`,
    fault.skip && `sparing the first ${number(fault.skip)}`,
    fault.rate && `${number(fault.rate * 100)}% of the time`,
  ];
  const hits = number(fault.hits) + (fault.times ? ` of ${number(fault.times)}` : "");
  const standing = fault.hits === fault.times ? badge("plain", "Spent") : badge("fault", "Armed");
  return { cells: [code(fault.route), effect.filter(Boolean).join(", "), hits, standing] };
}
