// The top of the page: which sandbox, its clock, and the tabs.

import { advanceClock, resetSandbox } from "../client/actions.js";
import { actingUser } from "../client/api.js";
import { h } from "../core/dom.js";
import { moment, number, plural } from "../core/format.js";
import { DEFAULT_SANDBOX, VIEWS, go, linkTo, linkWith } from "../core/route.js";
import { state } from "../core/state.js";
import { otherTheme, switchTheme } from "../core/theme.js";
import { connectButton } from "./connect.js";
import { isArmed } from "./faults.js";
import { badge, button, onSubmit, options } from "./parts.js";

export function header(isLocked) {
  const sandbox = !isLocked && state.sandbox;
  const hasServer = !isLocked && state.server;
  const theme = { class: "theme", "aria-label": `Use the ${otherTheme()} theme`, title: "Theme", "data-repeats": true };
  return h(
    "header",
    null,
    h(
      "div.top-bar",
      null,
      h("h1", null, h("img", { src: "static/favicon.svg", alt: "" }), "mockserver"),
      hasServer && h("div.sandbox-tools", null, sandboxPicker(), sandbox && resetButton()),
      sandbox && h("div.sandbox-tools", null, userPicker(sandbox), connectButton()),
      sandbox && clock(sandbox),
      button("◐", switchTheme, theme),
    ),
    hasServer && h("div.tab-bar", null, tabs(), sandbox && settings(sandbox)),
  );
}

function resetButton() {
  return button("Reset", resetSandbox, { title: "Start this sandbox again: its runs, traffic, faults and clock" });
}

function sandboxPicker() {
  const { server, scenarios, route } = state;
  const ofScenarios = scenarios.map(({ name }) => name).filter((name) => name !== DEFAULT_SANDBOX);
  const names = new Set([DEFAULT_SANDBOX, ...server.sandboxes.map(({ name }) => name), route.sandbox]);
  const others = [...names].filter((name) => !ofScenarios.includes(name));
  const labelled = (name) => [
    name,
    name === DEFAULT_SANDBOX && server.served !== name ? `${name} (${server.served})` : name,
  ];
  return h(
    "label.inline",
    null,
    h("span", null, "Sandbox"),
    h(
      "select",
      { value: route.sandbox, onchange: (event) => go(linkTo(route.view, {}, event.target.value)) },
      h("optgroup", { label: "Sandboxes" }, options(others.map(labelled))),
      h("optgroup", { label: "From a scenario" }, options(ofScenarios)),
    ),
  );
}

function userPicker({ users, user_id }) {
  const actAs = ({ target }) => go(linkWith({ as: target.value === user_id ? null : target.value }));
  const ids = users.map(({ id }) => id);
  const picker = h("select", { value: actingUser(state)?.id, onchange: actAs }, options(ids));
  return users.length > 0 && h("label.inline", null, h("span", null, "Act as"), picker);
}

function clock({ now }) {
  const input = { name: "duration", value: "5s", size: 4, autocomplete: "off" };
  return h(
    "form.clock",
    { onsubmit: onSubmit(({ duration }) => advanceClock(duration.trim())) },
    h("time", { datetime: now, title: "The sandbox's simulated clock" }, moment(now), h("span.muted", null, " UTC")),
    h("input", { ...input, "aria-label": "Time to advance by", title: "Such as 250ms, 5s, 10m, 1h or 7d" }),
    h("button", { "data-repeats": true }, "Advance"),
  );
}

function tabs() {
  const { route, sandbox } = state;
  const findings = state.journal?.findings ?? [];
  const tone = findings.some(({ severity }) => severity === "error") ? "bad" : "warning";
  const counts = { runs: sandbox?.runs, traffic: sandbox?.requests, faults: sandbox?.faults.filter(isArmed).length };
  const tab = ([view, label]) =>
    h(
      "a",
      { href: linkTo(view), "aria-current": view === route.view && "page" },
      label,
      counts[view] > 0 && h("span.count", null, number(counts[view])),
      view === "traffic" && findings.length > 0 && badge(tone, plural(findings.length, "finding")),
    );
  return h("nav", { "aria-label": "Views" }, Object.entries(VIEWS).map(tab));
}

function settings({ speed, dialect, seed, credits_spent }) {
  const pace = typeof speed === "number" ? `${number(speed)}×` : speed;
  return h(
    "p.settings",
    null,
    `speed ${pace} · ${dialect} dialect · seed ${seed} · ${plural(credits_spent, "credit")} spent`,
  );
}
