// Keeps the state up to date through the control API alone, which moves no run and adds nothing to the journal.

import { forgetAudit } from "../client/audit.js";
import { control, sandboxPath } from "../client/control.js";
import { forgetFollowers } from "../client/follower.js";
import { loadJournal } from "../client/journal.js";
import { isFinal, loadRuns } from "../client/runs.js";
import { loadScenarioText, loadScenarios } from "../client/scenarios.js";
import { NOTHING_LOADED, state, update } from "./state.js";

const BUSY_MS = 250;
const IDLE_MS = 1000;
const TROUBLE_MS = 2000;

let queue = Promise.resolve();
let waiting = null;

/** Runs a task between refreshes, so that none sees half of a reset. */
export function betweenRefreshes(task) {
  const result = queue.then(task);
  queue = result.catch(() => {});
  return result;
}

export function refresh() {
  waiting ??= betweenRefreshes(async () => {
    waiting = null;
    const { route } = state;
    const changes = await load(route).catch((error) => ({ trouble: { status: error.status, message: error.message } }));
    if (route === state.route) update({ trouble: null, ...changes });
  });
  return waiting;
}

export async function keepRefreshing() {
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  for (;;) {
    const isBusy = state.asking || (state.run && !isFinal(state.run.status));
    await new Promise((resolve) => setTimeout(resolve, state.trouble ? TROUBLE_MS : isBusy ? BUSY_MS : IDLE_MS));
    // Asking again is of no use until someone types the token.
    if (!document.hidden && state.trouble?.status !== 401) await refresh();
  }
}

/** Ids repeat after a reset, so what the page remembers by id has to go. */
export function forgetSandbox(name) {
  forgetFollowers(name);
  forgetAudit();
}

async function load(route) {
  const server = await control("GET", "/sandboxes");
  const isCatalogueStale = state.trouble || server.reloads !== state.server?.reloads;
  const scenarios = isCatalogueStale ? await loadScenarios() : state.scenarios;
  const exists =
    server.sandboxes.some(({ name }) => name === route.sandbox) ||
    scenarios.some(({ name }) => name === route.sandbox.split("~")[0]);
  if (!exists) return { server, scenarios, ...NOTHING_LOADED, isSandboxMissing: true };

  let sandbox;
  try {
    sandbox = await control("GET", sandboxPath(route.sandbox));
  } catch (error) {
    // Such as a scenario with a mistake in it. The picker is still needed, to get away.
    const trouble = { status: error.status, message: error.message };
    return { server, scenarios, trouble };
  }
  if (sandbox.name === state.sandbox?.name && sandbox.requests < state.sandbox.requests) forgetSandbox(sandbox.name);
  const [runs, journal, scenarioText] = await Promise.all([
    loadRuns(route),
    loadJournal(route, sandbox),
    loadScenarioText(route, sandbox, scenarios, isCatalogueStale),
  ]);
  return { server, scenarios, sandbox, isSandboxMissing: false, ...runs, journal, scenarioText };
}
