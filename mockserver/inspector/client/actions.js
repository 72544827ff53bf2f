// What the buttons do.

import { plural } from "../core/format.js";
import { betweenRefreshes, refresh } from "../core/refresh.js";
import { DEFAULT_SANDBOX, go, linkTo, queryString } from "../core/route.js";
import { state, update } from "../core/state.js";
import { complain, tell } from "../core/toast.js";
import { callApi, callerOf, graphPath, runPath } from "./api.js";
import { control, sandboxPath } from "./control.js";
import { follow, hurryFollowers } from "./follower.js";
import { RequestError } from "./http.js";
import { openSessions, randomId } from "./session.js";

// With two streams, that leaves one of the browser's six connections to keep the page up to date.
const MOST_WAITING = 3;

/** Never tries again by itself: a run costs credits, so that is for a person to decide. Returns whether one began. */
export async function ask({ message, graph, operator, mode, reply, ceiling, thread, threading = "" }) {
  const caller = callerOf(state);
  const { session } = caller;
  if (session.asking) return false;
  if (!message.trim()) return complain("Type a question first. One of only spaces would be billed like any other.");
  const waiting = openSessions().flatMap(({ asking, name }) => (asking ? [name] : []));
  if (waiting.length >= MOST_WAITING) {
    return complain(`The browser has no connection to spare. Press Stop waiting in one of: ${waiting.join(", ")}.`);
  }
  const path = `${graphPath(graph)}/operator${operator ? `/${operator}` : ""}?mode=${reply}`;
  const body = {
    message,
    ...(mode && { mode }),
    ...(ceiling && { max_credits: Number(ceiling) }),
    ...((thread || threading) && { thread_id: thread ?? session.threadFor(message) }),
  };
  const call = randomId();
  Object.assign(session, { asking: new AbortController(), askProblem: null });
  update({ toast: null });
  // With no run named, the view shows the newest, and so this one while a sync call waits.
  if (reply === "sync") go(linkTo("runs"));
  const { hash } = location;
  try {
    // No timeout: a sync call waits by the sandbox's clock, which may stand still.
    const answer = await callApi(caller, "POST", path, { body, call, signal: session.asking.signal, timeout: null });
    if (answer._links) follow(caller, answer.operation_id);
    if (state.session !== session) return true;
    if (location.hash === hash) go(linkTo("runs", { run: answer.operation_id }));
    return true;
  } catch (error) {
    session.askProblem = { error, call, userId: caller.user?.id };
    return false;
  } finally {
    session.asking = null;
    update();
    refresh();
  }
}

export const cancelRun = (run) =>
  attempt(`cancel ${run.operation_id}`, "cancel", (caller) =>
    callApi(caller, "DELETE", runPath(run.operation_id)).catch(blameOwner(run, caller)),
  );

export const resumeRun = (run, answer) =>
  attempt(`resume ${run.operation_id}`, "resume", async (caller) => {
    const body = { input: { answer } };
    await callApi(caller, "POST", `${runPath(run.operation_id)}/resume`, { body }).catch(blameOwner(run, caller));
    follow(caller, run.operation_id, run.events.length + 1);
  });

const blameOwner = (run, caller) => (error) => {
  if (error.status === 403 && run.user_id !== caller.user?.id) {
    error.message += ` A run obeys only the user who started it. Act as ${run.user_id}.`;
  }
  throw error;
};

export const releaseRun = ({ operation_id, hold }) =>
  attempt(`release ${operation_id}`, "release", async ({ session }) => {
    const { released } = await steer(session, "POST", "/release", { hold, operation_id });
    tell(`Released ${plural(released.length, "run")}.`);
  });

export const releaseHold = (hold) =>
  attempt(`release ${hold}`, "release", async ({ session }) => {
    const { released } = await steer(session, "POST", "/release", { hold });
    tell(`Released ${plural(released.length, "run")}.`);
  });

// Each press counts, so each has a name of its own.
export const advanceClock = (duration) =>
  attempt(`advance ${randomId()}`, "advance the clock", async ({ session }) => {
    const isSeconds = /^\d+(\.\d+)?$/.test(duration);
    await steer(session, "POST", "/clock", { advance: isSeconds ? Number(duration) : duration });
    tell(`Advanced the clock by ${duration}${isSeconds ? " s" : ""}.`);
  });

export const injectFault = (fault) =>
  attempt("inject", "inject the fault", async ({ session }) => {
    if (fault.delay === 0) throw new Error("A delay of 0 would change nothing. Write more than 0 seconds.");
    await steer(session, "POST", "/faults", fault);
    tell("The fault is armed.");
  });

export const removeFault = ({ id }) =>
  attempt(`remove ${id}`, "remove the fault", async ({ session }) => {
    await steer(session, "DELETE", `/faults/${encodeURIComponent(id)}`);
    tell("The fault is removed.");
  });

export const resetSandbox = () =>
  attempt("reset", "reset", ({ session }) =>
    betweenRefreshes(async () => {
      if (session.signal.aborted) return;
      session.close();
      await control("POST", `${sandboxPath(session.name)}/reset`);
      tell(`Reset ${session.name}.`);
      if (state.route.sandbox === session.name) go(linkTo(state.route.view));
    }),
  );

export const deleteSandbox = () =>
  attempt("delete", "delete the sandbox", ({ session }) =>
    betweenRefreshes(async () => {
      await control("DELETE", sandboxPath(session.name));
      tell(`Deleted ${session.name}.`);
      if (state.route.sandbox === session.name) go(linkTo(state.route.view, {}, DEFAULT_SANDBOX));
    }),
  );

/** `recipe` is the body of a PUT. `like` names a sandbox to take the scenario of. */
export const makeSandbox = (name, recipe, like) =>
  attempt("make", "make the sandbox", async () => {
    await control("POST", `/inspector/sandboxes${queryString({ name, like })}`, recipe);
    go(linkTo("runs", {}, name));
  });

/** If some that they use are missing, the files wait in the session for those. */
export const openFiles = (files, speed) =>
  attempt("make", "open the file", async ({ session }) => {
    const { missing, sandbox } = await control("POST", "/inspector/files", { files, speed });
    session.upload = missing ? { files, missing } : null;
    if (sandbox) go(linkTo("runs", {}, sandbox));
  });

export const downloadHar = () =>
  attempt("export", "export", async ({ session: { name } }) => {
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

const steer = ({ name }, method, path, body) => control(method, sandboxPath(name) + path, body);

/** An action can't begin again under the same name until the page shows what came of it. */
async function attempt(name, deed, action) {
  const caller = callerOf(state);
  const { busy } = caller.session;
  if (busy.has(name)) return;
  busy.add(name);
  update(state.toast?.isError ? { toast: null } : {});
  try {
    await action(caller);
  } catch (error) {
    const place = state.route.sandbox === caller.session.name ? "" : ` in ${caller.session.name}`;
    if (error instanceof RequestError && !error.isRefusal) {
      complain(`The outcome is unknown: the request to ${deed}${place} may have been carried out. ${error.message}`);
    } else complain(`Could not ${deed}${place}${error.status ? ` (${error.status})` : ""}. ${error.message}`);
  }
  hurryFollowers(caller.session);
  await refresh();
  busy.delete(name);
  update();
}
