// The emulated API, called as a sandbox's most privileged user. Each call shows in the journal.

import { headerValue, send, sendForJson } from "./http.js";

const TIMEOUT_MS = 15_000;

export const graphPath = (id) => `/v1/graphs/${encodeURIComponent(id)}`;
export const runPath = (id) => `/v1/operations/${encodeURIComponent(id)}`;

export function callApi(sandbox, method, path, { body, signal, timeout = TIMEOUT_MS } = {}) {
  const signals = [AbortSignal.timeout(timeout), ...(signal ? [signal] : [])];
  return sendForJson(method, path, { ...optionsFor(sandbox), body, signal: AbortSignal.any(signals) });
}

export function openStream(sandbox, path, signal) {
  return send("GET", path, { ...optionsFor(sandbox), signal });
}

function optionsFor(sandbox) {
  // The cookies of other apps on localhost have no business in the journal. And without `no-store`, the browser's
  // cache makes a request wait for an earlier one to the same URL.
  return { headers: credentialOf(sandbox), credentials: "omit", cache: "no-store" };
}

function credentialOf({ api_key, token, name }) {
  if (api_key) return { "X-API-Key": headerValue(api_key) };
  return token ? { Authorization: `Bearer ${headerValue(token)}` } : { "X-Mock-Sandbox": name };
}
