// Reads a sandbox's requests and findings. The server filters them, as only it has the whole journal.

import { DEFAULT_SANDBOX, queryString } from "../core/route.js";
import { control, inspectorPath } from "./control.js";
import { isFinal } from "./runs.js";

export const USUAL_REQUESTS = 200;
const STALE_MS = 5000;

/** Checking a long journal is work for the server, so it is read again only when it may have changed. */
export async function loadJournal(state) {
  const { route, sandbox, journal: known } = state;
  const chosen = route.view === "traffic" && wholeNumber(route.params.request);
  // While a request is open the list takes no newer ones, which would push it off the screen.
  const upTo = route.view === "traffic" && ((chosen && known?.upTo) || sandbox.requests);
  const query = queryString({ ...filtersFor(state), up_to: upTo, following: runsInHand(state).join() });
  const preflightsVersion = route.view === "traffic" && state.server.sandboxes.find(isDefault).requests;
  const version = [sandbox.life, query, sandbox.requests, sandbox.open_requests, preflightsVersion].join();
  const isGrowing = route.view === "traffic" && sandbox.open_requests > 0;
  if (known?.version === version && !isGrowing && Date.now() - known.readAt < STALE_MS) return known;

  const path = inspectorPath(sandbox.name);
  const traffic = await control("GET", `${path}/traffic${query}`);
  const detail = chosen ? (await control("GET", `${path}/request?number=${chosen}`)).request : null;
  const preflights = route.view === "traffic" ? await control("GET", "/inspector/preflights") : null;
  return { ...traffic, detail, preflights, upTo, version, readAt: Date.now(), route };
}

const isDefault = ({ name }) => name === DEFAULT_SANDBOX;
const wholeNumber = (text) => /^[1-9]\d{0,8}$/.test(text) && Number(text);

function filtersFor({ route, run, session }) {
  const { params } = route;
  if (route.view === "traffic") {
    const last = wholeNumber(params.last) || USUAL_REQUESTS;
    return { run: params.run, only: params.only && "findings", last, include: wholeNumber(params.request) };
  }
  const shown = route.view === "runs" && { run: run?.operation_id, call: session.askProblem?.call };
  return shown.run || shown.call ? { ...shown, only: "trouble", last: USUAL_REQUESTS } : { last: 1 };
}

/** The check calls a run abandoned until its end was seen. One that this page is still seeing to is not. */
function runsInHand({ session, runs }) {
  const isOpen = (id) => runs.some((run) => run.operation_id === id && !isFinal(run.status) && !run.is_expired);
  return [...session.followers].filter(([id, follower]) => follower.way || isOpen(id)).map(([id]) => id);
}
