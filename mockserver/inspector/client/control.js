// The control API under /_mock, and its token.

import { headerValue, sendForJson } from "./http.js";

const TOKEN_KEY = "mockserver.control-token";
const TIMEOUT_MS = 30_000;

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const keepToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);
export const sandboxPath = (name) => `/sandboxes/${encodeURIComponent(name)}`;
export const inspectorPath = (name) => `/inspector${sandboxPath(name)}`;

export function control(method, path, body) {
  const headers = hasToken() ? { Authorization: `Bearer ${headerValue(sessionStorage.getItem(TOKEN_KEY))}` } : {};
  return sendForJson(method, `/_mock${path}`, { body, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
}
