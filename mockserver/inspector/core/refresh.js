// Keeps the state up to date through the control API, which moves no run and adds nothing to the journal.

import { loadAudit } from "../client/audit.js";
import { control, inspectorPath } from "../client/control.js";
import { loadJournal } from "../client/journal.js";
import { isFinal, loadRuns } from "../client/runs.js";
import { loadScenarioText, loadScenarios } from "../client/scenarios.js";
import { closeEndedSessions, sessionOf } from "../client/session.js";
import { DEFAULT_SANDBOX, linkWith } from "./route.js";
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
    if (route !== state.route) return;
    const isComplaintOld = state.toast?.isError && state.session?.signal.aborted;
    // The next life gives the same ids to other runs and requests.
    if (state.session && changes.session && changes.session !== state.session) {
      location.replace(linkWith({ run: null, request: null, cursor: null, operation_id: null }));
    }
    update({ trouble: null, ...(isComplaintOld && { toast: null }), ...changes });
  });
  return waiting;
}

export async function keepRefreshing() {
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  for (;;) {
    const isBusy = state.session?.asking || state.runs.some(({ status, is_expired }) => !isFinal(status) && !is_expired);
    await new Promise((resolve) => setTimeout(resolve, state.trouble ? TROUBLE_MS : isBusy ? BUSY_MS : IDLE_MS));
    // Asking again is of no use until someone types the token.
    if (!document.hidden && state.trouble?.status !== 401) await refresh();
  }
}

async function load(route) {
  const catalogue = await loadCatalogue();
  const exists =
    catalogue.server.sandboxes.some(({ name }) => name === route.sandbox) ||
    catalogue.scenarios.some(({ name }) => name === route.sandbox.split("~")[0]);
  if (!exists) return { ...catalogue, ...NOTHING_LOADED, isSandboxMissing: true };

  let sandbox;
  try {
    sandbox = await control("GET", inspectorPath(route.sandbox));
  } catch (error) {
    // Such as a scenario with a mistake in it. The picker is still needed, to get away.
    const trouble = { status: error.status, message: error.message };
    return { ...catalogue, ...(error.status && NOTHING_LOADED), trouble };
  }
  const session = sessionOf(sandbox);
  const changes = { ...(session !== state.session && NOTHING_LOADED), ...catalogue, sandbox, session };
  Object.assign(changes, await loadRuns(route));
  const next = { ...state, ...changes, route };
  const [journal, audit, scenarioText] = await Promise.all([
    loadJournal(next),
    loadAudit(next, refresh),
    loadScenarioText(next),
  ]);
  return { ...changes, journal, audit, scenarioText };
}

async function loadCatalogue() {
  const server = await control("GET", "/sandboxes");
  closeEndedSessions(server.sandboxes);
  // The default sandbox has a new life whenever the server has, which may then serve other files.
  const catalogueVersion = [server.reloads, server.sandboxes.find(({ name }) => name === DEFAULT_SANDBOX).life].join();
  if (catalogueVersion === state.catalogueVersion) return { server, scenarios: state.scenarios };
  const [scenarios, faultKinds] = await Promise.all([loadScenarios(), control("GET", "/faults")]);
  return { server, scenarios, faultKinds, catalogueVersion };
}
