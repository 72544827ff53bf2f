// Pages through the audit log. Each page is asked for once through the emulated API, which may refuse the user or
// meet a fault. Its rows then come from the control API, so that they stay live and move no run.

import { queryString } from "../core/route.js";
import { actingUser, callApi, callerOf, graphPath } from "./api.js";
import { control, inspectorPath } from "./control.js";

export const AUDIT_FILTERS = ["surface", "operation_name", "user_id", "operation_id", "since", "until"];
const PAGE_SIZE = 25;

function pageOf(state, cursor) {
  const { graph = state.sandbox.graph_id, ...params } = state.route.params;
  const query = { ...Object.fromEntries(AUDIT_FILTERS.map((name) => [name, params[name]])), limit: PAGE_SIZE, cursor };
  const url = `${graphPath(graph)}/audit/mutations${queryString(query)}`;
  return { graph, query, url, key: [state.server.reloads, actingUser(state)?.id, url].join(" ") };
}

/** {page, place, hash}, {error} or {isLoading}. Calls `onReply` once the API has answered. */
export async function loadAudit(state, onReply) {
  const { route, sandbox, session } = state;
  if (route.view !== "audit") session.auditCalls.clear();
  if (route.view !== "audit" || !sandbox.graph_id) return null;
  const { cursor } = route.params;
  // A walk starts at the first page, also when a link leads into the middle of it.
  for (const { key, url } of [pageOf(state), pageOf(state, cursor)]) {
    // Once while the view is open: to the checks, asking for a cursor again and again is paging in a circle.
    if (!session.auditCalls.has(key)) {
      const call = { isPending: true };
      session.auditCalls.set(key, call);
      callApi(callerOf(state), "GET", url)
        .catch((error) => Object.assign(call, { error }))
        .then(() => onReply(Object.assign(call, { isPending: false })));
    }
    const { isPending, error } = session.auditCalls.get(key);
    if (error) return { error };
    if (isPending) return { ...state.audit, error: null, isLoading: true };
  }
  const { graph, query, key } = pageOf(state, cursor);
  const page = await control("GET", `${inspectorPath(sandbox.name)}/audit${queryString({ graph, ...query })}`);
  const place = cursor ? session.auditTrail.get(key) : { number: 1 };
  const older = { newerCursor: cursor, number: place?.number && place.number + 1 };
  if (page.next_cursor) session.auditTrail.set(pageOf(state, page.next_cursor).key, older);
  return { page, place, hash: route.hash };
}
