// Pages through the audit log. That is a call to the emulated API, so it is made only when someone asks for a page.

import { refresh } from "../core/refresh.js";
import { queryString } from "../core/route.js";
import { state, update } from "../core/state.js";
import { callApi, graphPath } from "./api.js";

export const AUDIT_FILTERS = ["surface", "operation_name", "user_id", "operation_id", "since", "until"];
const PAGE_SIZE = 25;

// Pages are kept while the view is open: to the checks, asking for a cursor again and again is paging in a circle.
const pages = new Map();
// Cursors only lead to older pages. By URL, this holds the way back: {newerCursor, number}.
const trail = new Map();

export function forgetAudit() {
  pages.clear();
  trail.clear();
}

export async function showAuditPage({ afresh = false } = {}) {
  if (afresh) pages.clear();
  const { route } = state;
  const show = (audit) => route === state.route && update({ audit });
  show({ ...(afresh ? null : state.audit), error: null, isLoading: true });
  if (!state.sandbox) await refresh();
  const { sandbox } = state;
  // The view asks again once there is a sandbox.
  if (!sandbox || route !== state.route) return show(null);

  const { graph = sandbox.graph_id, cursor } = route.params;
  const filters = Object.fromEntries(AUDIT_FILTERS.map((name) => [name, route.params[name]]));
  const urlOf = (cursor) =>
    `${graphPath(graph)}/audit/mutations${queryString({ ...filters, limit: PAGE_SIZE, cursor })}`;
  const read = async (url) => {
    const key = sandbox.name + url;
    if (!pages.has(key)) pages.set(key, await callApi(sandbox, "GET", url));
    return pages.get(key);
  };
  try {
    // A walk starts at the first page, also when a link leads into the middle of it.
    await read(urlOf(null));
    const page = await read(urlOf(cursor));
    const place = cursor ? trail.get(urlOf(cursor)) : { number: 1 };
    const number = place?.number && place.number + 1;
    if (page.next_cursor) trail.set(urlOf(page.next_cursor), { newerCursor: cursor, number });
    show({ page, place });
  } catch (error) {
    show({ error });
  }
}
