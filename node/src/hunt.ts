// Carries out a hunt over the control API, with any driver that can play one case.

import { setMaxListeners } from "node:events";
import { body, type Schemas } from "./control.js";
import { readAccepted, updateAccepted, writeReports } from "./gate.js";
import { Sandbox, type Scenario } from "./sandbox.js";
import type { MockServer } from "./server.js";
import { flag, list, text } from "./variables.js";

const PROGRESS_MS = 30_000;

export type Ending = Schemas["Ending"];
export type HuntReport = Schemas["HuntReport"];

/** The settings of `mockserver hunt`. Those with a variable can be set from outside, and the variable wins. */
export interface HuntOptions {
  /** Your own world, which each failure is layered over. */
  scenario?: Scenario;
  seed?: number;
  /** Default: both. */
  dialects?: ("reference" | "service")[];
  /** Seconds, or a text such as "5m", which is the default. `MOCKSERVER_HUNT_MAX_TIME` */
  maxTime?: string | number;
  /** Seconds after which one case has hung. */
  timeout?: number;
  /** How many cases are played at a time. `MOCKSERVER_HUNT_JOBS` */
  jobs?: number;
  /** false: single faults only. */
  pairs?: boolean;
  failFast?: boolean;
  enable?: string[];
  ignore?: string[];
  /** `MOCKSERVER_HUNT_ONLY_ROUTE`, with commas between names. */
  onlyRoutes?: string[];
  /** `MOCKSERVER_HUNT_SKIP_ROUTE` */
  skipRoutes?: string[];
  /** Such as "2/4". `MOCKSERVER_HUNT_SHARD` */
  shard?: string;
  /** The file of known bugs. `MOCKSERVER_HUNT_ACCEPTED` */
  accepted?: string;
  /** Writes this hunt's bugs to that file, and passes. `MOCKSERVER_HUNT_UPDATE_ACCEPTED` */
  updateAccepted?: boolean;
  /** Fails if cases were left untried. `MOCKSERVER_HUNT_REQUIRE_COMPLETE` */
  requireComplete?: boolean;
  /** Writes GitHub's annotations and step summary. `MOCKSERVER_HUNT_GITHUB` */
  github?: boolean;
  /** A folder that gets each hunt's report as JUnit XML, JSON and HTML. `MOCKSERVER_HUNT_REPORTS` */
  reports?: string;
  /** For a client whose key or password is built in: one case at a time takes every request. */
  inTurn?: boolean;
}

/** One run of the client. */
export interface Case extends Omit<Schemas["HuntCase"], "sandbox"> {
  mock: Sandbox;
  /** Aborted when the hunt no longer needs it. */
  signal: AbortSignal;
  /** For a driver that controls its client's clock. */
  skip(seconds: number, unanswered?: number): Promise<{ skipped: number; requests: number }>;
}

export interface Driver {
  /** Runs the client once, and resolves when it has stopped. */
  play(each: Case): Promise<Ending>;
  /** How many cases it can play at a time. */
  jobs: number;
  /** It has a quicker way to play a case that isn't plain. */
  hasShortcuts?: boolean;
  terms?: Schemas["HuntSettings"]["terms"];
}

/** Resolves to the report, as data and as text, whether or not the hunt passes. `test` names it in every file. */
export async function runHunt(server: MockServer, test: string, driver: Driver, given: HuntOptions = {}) {
  const { control } = server;
  const options = { ...given, ...fromVariables() };
  const jobs = options.jobs ?? driver.jobs;
  if (!Number.isInteger(jobs) || jobs < 1) throw new Error(`jobs: ${jobs} is not a whole number from 1.`);
  if (options.updateAccepted && !options.accepted) throw new Error("updateAccepted needs a file. Set accepted too.");
  const settings: Schemas["HuntSettings"] = {
    test,
    terms: { timeout: "timeout", max_time: "maxTime", ...driver.terms },
    overlaps: jobs > 1,
    has_shortcuts: driver.hasShortcuts,
    scenario: options.scenario,
    seed: options.seed,
    dialects: options.dialects,
    max_time: options.maxTime,
    pairs: options.pairs,
    fail_fast: options.failFast,
    enable: options.enable,
    ignore: options.ignore,
    only_routes: options.onlyRoutes,
    skip_routes: options.skipRoutes,
    shard: options.shard,
    accepted: options.accepted ? await readAccepted(options.accepted, options.updateAccepted) : undefined,
    update_accepted: options.updateAccepted,
    require_complete: options.requireComplete,
    in_turn: options.inTurn,
  };
  const path = await body(control.POST("/hunts", { body: settings }));
  const read = (format: "json" | "text" | "junit" | "github" | "summary" | "html") =>
    body(control.GET("/hunts/{id}/report", { params: { path, query: { format } }, parseAs: "text" }));
  try {
    await playCases(server, path.id, driver, jobs);
    const report: HuntReport = JSON.parse(await read("json"));
    if (options.accepted && options.updateAccepted && !report.no_verdict) {
      await updateAccepted(options.accepted, (file) =>
        body(control.POST("/hunts/{id}/accepted", { params: { path }, body: file })),
      );
    }
    await writeReports(test, options, read);
    return { report, text: await read("text") };
  } finally {
    // If the mock is gone, the error that says so is on its way already.
    await control.DELETE("/hunts/{id}", { params: { path } }).catch(() => {});
  }
}

/** A hunt found a new bug, had no verdict, or was incomplete where that is not allowed. */
export class HuntError extends Error {
  override name = "HuntError";

  constructor(text: string) {
    super(`\n${text}`);
    this.stack = `${this.name}: ${this.message}`;
  }
}

/** Shows the report of a hunt that passed, and throws that of one that didn't. */
export function conclude({ report, text }: Awaited<ReturnType<typeof runHunt>>): HuntReport {
  if (!report.passed) throw new HuntError(text);
  console.log(text);
  return report;
}

async function playCases(server: MockServer, id: string, driver: Driver, jobs: number): Promise<void> {
  const { control } = server;
  const running = new Set<Promise<void>>();
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);

  async function play({ sandbox, ...each }: Schemas["HuntCase"]) {
    const params = { path: { id, case: each.id } };
    const skip = (seconds: number, unanswered?: number) =>
      body(control.POST("/hunts/{id}/cases/{case}/skip", { params, body: { seconds, unanswered } }));
    const ending = await driver.play({ ...each, mock: new Sandbox(server, sandbox), signal: ended.signal, skip });
    if (!ended.signal.aborted) await control.POST("/hunts/{id}/cases/{case}/ending", { params, body: ending });
  }

  let told = performance.now();
  try {
    for (;;) {
      const before = [...running];
      const next = await body(control.POST("/hunts/{id}/cases", { params: { path: { id } } }));
      if (next.is_over || ended.signal.aborted) break;
      if (performance.now() - told > PROGRESS_MS) {
        told = performance.now();
        console.log(`Hunting: ${next.done} of ${next.planned} cases so far.`);
      }
      if (next.case) {
        const playing: Promise<void> = play(next.case)
          .catch((error) => ended.abort(error))
          .finally(() => running.delete(playing));
        running.add(playing);
      } else if (!before.length) throw new Error("Another driver is playing this hunt's cases.");
      if (!next.case) await Promise.race(before);
      else if (running.size >= jobs) await Promise.race(running);
    }
    ended.signal.throwIfAborted();
  } finally {
    ended.abort();
    await Promise.all(running);
  }
}

function fromVariables(): HuntOptions {
  const name = (setting: string) => `MOCKSERVER_HUNT_${setting}`;
  const [maxTime, jobs] = [text(name("MAX_TIME")), text(name("JOBS"))];
  const options: HuntOptions = {
    maxTime: Number(maxTime) || maxTime,
    jobs: jobs === undefined ? undefined : Number(jobs),
    onlyRoutes: list(name("ONLY_ROUTE")),
    skipRoutes: list(name("SKIP_ROUTE")),
    shard: text(name("SHARD")),
    accepted: text(name("ACCEPTED")),
    updateAccepted: flag(name("UPDATE_ACCEPTED")),
    requireComplete: flag(name("REQUIRE_COMPLETE")),
    github: flag(name("GITHUB")),
    reports: text(name("REPORTS")),
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}
