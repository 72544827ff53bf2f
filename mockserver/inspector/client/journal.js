// Reads a sandbox's requests and findings.

import { state } from "../core/state.js";
import { control, sandboxPath } from "./control.js";
import { followerOf } from "./follower.js";
import { isFinal } from "./runs.js";

export const LONGEST_BODY = 20_000;
const USUAL_REQUESTS = 200;
const MOST_REQUESTS = 1000;
const STALE_MS = 5000;

/** Checking a long journal is work for the server, so it is read again only when it may have changed. */
export async function loadJournal(route, sandbox) {
  const hasBodies = route.view === "traffic";
  // Far enough back to keep the open request in sight while others arrive.
  const reach = sandbox.requests - (Number.parseInt(route.params.request) || Infinity) + USUAL_REQUESTS / 4;
  const last = Math.min(Math.max(USUAL_REQUESTS, reach), MOST_REQUESTS);
  const query = `last=${last}&body_limit=${hasBodies ? LONGEST_BODY : 1}`;
  const version = [query, sandbox.requests, sandbox.open_requests].join();
  const known = state.journal;
  const isGrowing = hasBodies && sandbox.open_requests > 0;
  if (known?.version === version && !isGrowing && Date.now() - known.readAt < STALE_MS) return known;

  const path = sandboxPath(sandbox.name);
  // Findings first, so that the requests which they name are among those read.
  const { findings } = await control("GET", `${path}/findings`);
  const { requests } = await control("GET", `${path}/requests?${query}`);
  return { version, readAt: Date.now(), hasBodies, requests, findings };
}

/** The check calls a run abandoned until its end was seen. One that this page is still seeing to is not. */
export function standingFindings() {
  const { sandbox, runs, journal } = state;
  if (!journal) return [];
  const isInHand = (number) => {
    const id = journal.requests.find((request) => request.number === number)?.operation_id;
    const follower = followerOf(sandbox, id);
    return follower && (follower.way || runs.some((run) => run.operation_id === id && !isFinal(run.status)));
  };
  return journal.findings.flatMap((finding) => {
    if (finding.rule !== "abandoned-run") return [finding];
    const exchanges = finding.exchanges.filter((number) => !isInHand(number));
    const count = finding.count - (finding.exchanges.length - exchanges.length);
    return count ? [{ ...finding, exchanges, count }] : [];
  });
}
