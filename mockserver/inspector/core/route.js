// The view lives in the address, as #/VIEW?sandbox=NAME&..., so that a link reopens it.

import { state } from "./state.js";

export const VIEWS = { runs: "Runs", traffic: "Traffic", audit: "Audit log", faults: "Faults", scenarios: "Scenarios" };
export const DEFAULT_SANDBOX = "default";

export function readRoute() {
  const [, view, query] = /^(?:#\/?)?([^?]*)\??(.*)$/s.exec(location.hash);
  const { sandbox, as: user, ...params } = Object.fromEntries(new URLSearchParams(query));
  const { hash } = location;
  return { hash, view: Object.hasOwn(VIEWS, view) ? view : "runs", sandbox: sandbox || DEFAULT_SANDBOX, user, params };
}

/** Leaves out empty values. */
export function queryString(params) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return query && `?${query}`;
}

export function linkTo(view, params = {}, sandbox = state.route.sandbox) {
  const as = sandbox === state.route.sandbox && state.route.user;
  return `#/${view}${queryString({ sandbox: sandbox === DEFAULT_SANDBOX ? null : sandbox, as, ...params })}`;
}

/** The present view with some parameters changed. */
export function linkWith(changes) {
  return linkTo(state.route.view, { ...state.route.params, ...changes });
}

export function go(link) {
  location.hash = link;
}
