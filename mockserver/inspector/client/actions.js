// What the buttons do.

import { plural } from "../core/format.js";
import { betweenRefreshes, forgetSandbox, refresh } from "../core/refresh.js";
import { go, linkTo } from "../core/route.js";
import { NOTHING_LOADED, state, update } from "../core/state.js";
import { complain, tell } from "../core/toast.js";
import { callApi, graphPath, runPath } from "./api.js";
import { control, sandboxPath } from "./control.js";
import { follow, hurryFollowers } from "./follower.js";

// The service answers a sync call within 50 seconds.
const ASK_TIMEOUT_MS = 60_000;

/** Never tries again by itself: a run costs credits, so that is for a person to decide. */
export async function ask({ message, graph, operator, mode, reply, ceiling }) {
  const { sandbox } = state;
  const asking = new AbortController();
  const path = `${graphPath(graph)}/operator${operator && `/${operator}`}?mode=${reply}`;
  const body = { message, ...(mode && { mode }), ...(ceiling && { max_credits: Number(ceiling) }) };
  const isStillHere = () => state.route.sandbox === sandbox.name;
  update({ asking, askProblem: null });
  // With no run named, the view shows the newest, and so this one while a sync call waits.
  if (reply === "sync") go(linkTo("runs"));
  try {
    const answer = await callApi(sandbox, "POST", path, { body, signal: asking.signal, timeout: ASK_TIMEOUT_MS });
    if (answer._links) follow(sandbox, answer.operation_id);
    if (answer.deduplicated) tell("The same request came within 30 seconds, so the API gave back its first run.");
    else if (answer._links && reply === "sync") tell("The sync call answered 202, so the inspector follows the run.");
    if (isStillHere() && state.route.view === "runs") go(linkTo("runs", { run: answer.operation_id }));
  } catch (error) {
    if (isStillHere() && state.asking === asking) update({ askProblem: error });
  } finally {
    if (state.asking === asking) update({ asking: null });
    refresh();
  }
}

export const cancelRun = (run) =>
  attempt("Could not cancel", (sandbox) => callApi(sandbox, "DELETE", runPath(run.operation_id)));

export const resumeRun = (run, answer) =>
  attempt("Could not resume", async (sandbox) => {
    await callApi(sandbox, "POST", `${runPath(run.operation_id)}/resume`, { body: { input: { answer } } });
    follow(sandbox, run.operation_id, run.events.length + 1);
  });

export const releaseHold = (hold) =>
  attempt("Could not release", async ({ name }) => {
    const { released } = await control("POST", `${sandboxPath(name)}/release`, { hold });
    tell(`Released ${plural(released.length, "run")}.`);
  });

export const advanceClock = (duration) =>
  attempt("Could not advance the clock", async ({ name }) => {
    const advance = Number.isFinite(Number(duration)) ? Number(duration) : duration;
    await control("POST", `${sandboxPath(name)}/clock`, { advance });
    tell(`Advanced the clock by ${duration}.`);
  });

export const injectFault = (fault) =>
  attempt("Could not inject the fault", async ({ name }) => {
    await control("POST", `${sandboxPath(name)}/faults`, fault);
    tell("The fault is armed.");
  });

export const resetSandbox = () =>
  attempt("Could not reset", ({ name }) =>
    betweenRefreshes(async () => {
      state.asking?.abort();
      update({ asking: null });
      forgetSandbox(name);
      const sandbox = await control("POST", `${sandboxPath(name)}/reset`);
      tell(`Reset ${name}.`);
      if (state.route.sandbox !== name) return;
      update({ ...NOTHING_LOADED, sandbox });
      go(linkTo(state.route.view));
    }),
  );

export const makeSandbox = (name, recipe) =>
  attempt("Could not make the sandbox", async () => {
    if (state.server.sandboxes.some((each) => each.name === name)) throw new Error(`The name ${name} is taken.`);
    await control("PUT", sandboxPath(name), recipe);
    forgetSandbox(name);
    go(linkTo("runs", {}, name));
  });

export const downloadHar = () =>
  attempt("Could not export", async ({ name }) => {
    const har = new Blob([JSON.stringify(await control("GET", `${sandboxPath(name)}/har`))]);
    const link = Object.assign(document.createElement("a"), {
      href: URL.createObjectURL(har),
      download: `${name}.har`,
    });
    link.click();
    URL.revokeObjectURL(link.href);
  });

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    tell("Copied.");
  } catch {
    complain("The browser keeps the clipboard from this page. Select the text and copy it by hand.");
  }
}

async function attempt(complaint, action) {
  if (state.toast?.isError) update({ toast: null });
  try {
    await action(state.sandbox);
  } catch (error) {
    const hint = error.status === 403 ? " The inspector has one user's key, and a run obeys only its own user." : "";
    complain(`${complaint}${error.status ? ` (${error.status})` : ""}. ${error.message}${hint}`);
  }
  hurryFollowers();
  await refresh();
}
