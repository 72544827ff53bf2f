// Reads a sandbox's runs without moving them.

import { queryString } from "../core/route.js";
import { control, inspectorPath, sandboxPath } from "./control.js";

export const MOST_RUNS = 50;

export const isFinal = (status) => ["completed", "failed", "cancelled"].includes(status);
export const isSettled = (status) => isFinal(status) || status === "awaiting_input";

/** The latest runs, and in full the one that the route names, or else the newest. */
export async function loadRuns({ view, sandbox, params }) {
  const { runs } = await control("GET", `${sandboxPath(sandbox)}/runs?last=${MOST_RUNS}`);
  const id = view === "runs" && (params.run || runs[0]?.operation_id);
  if (!id) return { runs, run: null, record: null, missingRunId: null };
  const query = queryString({ id, graph: params.graph });
  const { run, record } = await control("GET", `${inspectorPath(sandbox)}/run${query}`);
  return { runs, run, record, missingRunId: run || record ? null : id };
}
