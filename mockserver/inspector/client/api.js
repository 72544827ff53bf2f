// The emulated API, called as the user whom the page acts as. Each call shows in the journal.

import { control, inspectorPath } from "./control.js";
import { RequestError, headerValue, send, sendForJson } from "./http.js";
import { randomId } from "./session.js";

const TIMEOUT_MS = 15_000;

export const graphPath = (id) => `/v1/graphs/${encodeURIComponent(id)}`;
export const runPath = (id) => `/v1/operations/${encodeURIComponent(id)}`;

/** The user that the route names, or else the most privileged. Undefined if the scenario has nobody to act as. */
export function actingUser({ sandbox, route }) {
  const named = (wanted) => sandbox.users.find(({ id }) => id === wanted);
  return named(route.user) ?? named(sandbox.user_id);
}

/** Who makes a call, and to which life of which sandbox. */
export const callerOf = (state) => ({ session: state.session, user: actingUser(state) });

export async function callApi(caller, method, path, { body, signal, call = randomId(), timeout = TIMEOUT_MS } = {}) {
  const signals = [signal, timeout && AbortSignal.timeout(timeout)];
  try {
    return await sendForJson(method, path, { ...optionsFor(caller, signals, call), body });
  } catch (error) {
    if (!(error.isRefusal && method !== "GET" && (await mayBeResent(caller.session, call)))) throw error;
    throw new RequestError(`The ${error.status} that came may be for the browser's own resend, after a cut connection.`);
  }
}

/** When a kept-alive connection is cut, a browser sends the request again, and shows the page only the second reply. */
function mayBeResent({ name }, call) {
  return control("GET", `${inspectorPath(name)}/traffic?call=${call}`).then(
    ({ matched }) => matched > 1,
    () => true,
  );
}

export function openStream(caller, path, signal) {
  return send("GET", path, optionsFor(caller, [signal]));
}

function optionsFor({ session, user }, signals, call = randomId()) {
  // The server refuses a call that was meant for an earlier life, and knows the browser's own resend by the call's id.
  const headers = { ...credentialOf(user, session.name), "X-Mock-Life": session.life, "X-Inspector-Call": call };
  // The cookies of other apps on localhost have no business in the journal. And without `no-store`, the browser's
  // cache makes a request wait for an earlier one to the same URL.
  return {
    headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, headerValue(String(value))])),
    signal: AbortSignal.any([session.signal, ...signals.filter(Boolean)]),
    credentials: "omit",
    cache: "no-store",
  };
}

export function credentialOf(user, sandboxName) {
  if (user?.api_key) return { "X-API-Key": user.api_key };
  return user?.token ? { Authorization: `Bearer ${user.token}` } : { "X-Mock-Sandbox": sandboxName };
}
