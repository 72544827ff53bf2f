// The whole page: the header, whatever is wrong, and the chosen view.

import { actingUser } from "../client/api.js";
import { hasToken, keepToken } from "../client/control.js";
import { h } from "../core/dom.js";
import { refresh } from "../core/refresh.js";
import { DEFAULT_SANDBOX, VIEWS, linkTo } from "../core/route.js";
import { state, update } from "../core/state.js";
import { auditView } from "./audit.js";
import { chosenGraph } from "./ask-form.js";
import { connectDialog } from "./connect.js";
import { faultsView } from "./faults.js";
import { header } from "./header.js";
import { button, callout, code, codeBlock, empty, field, loading, onSubmit } from "./parts.js";
import { runsView } from "./runs.js";
import { scenariosView } from "./scenarios.js";
import { trafficView } from "./traffic.js";

const CONTENT = {
  runs: runsView,
  traffic: trafficView,
  audit: auditView,
  faults: faultsView,
  scenarios: scenariosView,
};

export const pageTitle = () => `${VIEWS[state.route.view]} · ${state.route.sandbox} · mockserver`;

export function page() {
  const isLocked = state.trouble?.status === 401;
  const toasts = h("div.toasts", { role: "status" }, state.toast && toast(state.toast));
  const isConnecting = state.isConnectOpen && state.sandbox && !isLocked;
  return [
    button("Skip to the content", () => document.querySelector("main").focus(), { class: "skip" }),
    header(isLocked),
    h("main", { tabindex: -1 }, isLocked ? tokenPrompt() : [troubleBanner(), reloadBanner(), content()]),
    isConnecting ? connectDialog(state.sandbox, actingUser(state), chosenGraph()?.id ?? null, toasts) : toasts,
  ];
}

function content() {
  const { route, sandbox, isSandboxMissing, trouble } = state;
  if (sandbox) return h("div", { key: `${route.view}/${sandbox.name}` }, CONTENT[route.view]());
  if (!isSandboxMissing) return !trouble && loading();
  const wayOut = h("a", { href: linkTo(route.view, {}, DEFAULT_SANDBOX) }, "Open the default sandbox");
  const reason = "It may have been deleted, or the server started again.";
  return h("section.card", null, empty(`There is no sandbox named “${route.sandbox}”`, reason, wayOut));
}

function troubleBanner() {
  const { trouble, sandbox } = state;
  if (!trouble) return null;
  if (trouble.status) return callout("bad", `The control API answered ${trouble.status}`, codeBlock(trouble.message));
  const advice = ["Start it with ", code("mockserver demo"), ". This page connects again by itself."];
  return callout("bad", "The server is not answering", h("p", null, advice, sandbox && " What follows may be stale."));
}

function reloadBanner() {
  const error = state.server?.reload_error;
  const advice = "The last good scenario goes on. Mend the file and save it again.";
  return error && callout("bad", "The scenario was not reloaded", h("p", null, advice), codeBlock(error));
}

function tokenPrompt() {
  const unlock = onSubmit(({ token }) => {
    keepToken(token.trim());
    refresh();
  });
  const input = { name: "token", type: "password", required: true, autocomplete: "off" };
  return h(
    "form.card.stack.token-prompt",
    { onsubmit: unlock },
    h("h2", null, "This server needs its control token"),
    h("p.muted", null, "It was started with ", code("--control-token"), ". The token is kept in this tab alone."),
    field("Control token", h("input", { ...input, onmount: (element) => element.focus() })),
    hasToken() && callout("bad", "The server refused that token"),
    h("button.primary", null, "Unlock"),
  );
}

function toast({ text, isError }) {
  const dismiss = isError && button("Dismiss", () => update({ toast: null }));
  return h("div.toast", { class: isError && "bad" }, h("span", null, text), dismiss);
}
