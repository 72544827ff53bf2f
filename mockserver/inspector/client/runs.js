// Reads a sandbox's runs without moving them.

import { state } from "../core/state.js";
import { control, sandboxPath } from "./control.js";

export const MOST_RUNS = 50;

export const isFinal = (status) => ["completed", "failed", "cancelled"].includes(status);
export const isSettled = (status) => isFinal(status) || status === "awaiting_input";

const isListed = (runs, id) => runs.some((run) => run.operation_id === id);

/** Whether the sandbox can have this run, going by its latest `runs`. */
export const mayHaveRun = (runs, id) => runs.length === MOST_RUNS || isListed(runs, id);

/** The latest runs, and in full the one that the route names, or else the newest. */
export async function loadRuns({ view, sandbox, params }) {
  const path = `${sandboxPath(sandbox)}/runs`;
  const { runs } = await control("GET", `${path}?last=${MOST_RUNS}`);
  const id = view === "runs" && (params.run || runs[0]?.operation_id);
  if (!id) return { runs, run: null, missingRunId: null };
  try {
    // Once the server has said that it lacks a run, only the list can bring it back.
    if (id === state.missingRunId ? isListed(runs, id) : mayHaveRun(runs, id)) {
      return { runs, run: await control("GET", `${path}/${encodeURIComponent(id)}`), missingRunId: null };
    }
  } catch (error) {
    if (error.status !== 404) throw error;
  }
  return { runs, run: null, missingRunId: id };
}
