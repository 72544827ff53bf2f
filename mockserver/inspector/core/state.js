// All that the page shows. Views read `state`; `update` changes it and draws the page again.

/** What belongs to one sandbox, before anything is known of it. */
export const NOTHING_LOADED = Object.freeze({
  sandbox: null,
  session: null,
  isSandboxMissing: false,
  runs: [],
  run: null,
  record: null,
  missingRunId: null,
  journal: null,
  audit: null,
  scenarioText: null,
  isConnectOpen: false,
});

export const state = {
  route: null,
  trouble: null, // {status, message} of the last refresh, if it failed
  server: null,
  scenarios: [],
  faultKinds: null,
  catalogueVersion: null,
  toast: null,
  drafts: /** @type {Record<string, any>} */ ({}), // input that belongs to no sandbox, and outlives its form
  ...NOTHING_LOADED,
};

let draw = null;
let isDrawDue = false;

export function onUpdate(listener) {
  draw = listener;
}

export function update(changes = {}) {
  Object.assign(state, changes);
  if (isDrawDue) return;
  isDrawDue = true;
  queueMicrotask(() => {
    isDrawDue = false;
    draw();
  });
}
