// Follows a run through the emulated API as a careful client would: by its stream, and by status polls if that fails.

import { parsedOrNull, plural } from "../core/format.js";
import { refresh } from "../core/refresh.js";
import { update } from "../core/state.js";
import { callApi, openStream, runPath } from "./api.js";
import { isSettled } from "./runs.js";
import { readEvents } from "./sse.js";

// A browser has six connections for each origin, and a held run keeps one for as long as it is held.
const MOST_STREAMS = 2;
// A healthy stream sends a keepalive every ten seconds.
const SILENCE_SECONDS = 15;
const POLL_MS = { first: 400, longest: 5000, growth: 1.2 };
const MOST_FAILED_POLLS = 5;
const LAST_EVENTS = ["operation_completed", "operation_error", "operation_cancelled", "operation_awaiting_input"];

let openStreams = 0;

/** `firstEvent` is the sequence number to stream from. */
export function follow(caller, runId, firstEvent = 1) {
  const { followers } = caller.session;
  if (!followers.has(runId)) followers.set(runId, new Follower(runId));
  followers.get(runId).start(caller, firstEvent);
}

/** Something has happened that may have moved the runs, so polling need not wait. */
export function hurryFollowers(session) {
  for (const follower of session.followers.values()) follower.hurry();
}

class Follower {
  way = null; // "stream" or "polls" while it is at work
  notes = []; // {tone, text}: what went wrong on the way, and how that ended
  #caller = null;
  #pollMs = POLL_MS.first;
  #wake = null;
  #next = Promise.resolve();

  constructor(runId) {
    this.path = runPath(runId);
  }

  /** A resume can come before the stream that asked the question has closed, so turns are taken in order. */
  start(caller, firstEvent) {
    this.#caller = caller;
    this.way ??= "stream";
    this.#next = this.#next.then(() => this.#follow(firstEvent));
  }

  hurry() {
    this.#pollMs = POLL_MS.first;
    this.#wake?.();
  }

  async #follow(firstEvent) {
    this.#setWay("stream");
    const failure =
      openStreams < MOST_STREAMS ? await this.#stream(firstEvent) : `${MOST_STREAMS} streams were open already.`;
    if (failure) {
      this.notes.push({ tone: "warning", text: `${failure} The inspector fell back to polling the status route.` });
      this.#setWay("polls");
      await this.#poll();
    }
    this.#setWay(null);
    refresh();
  }

  #setWay(way) {
    this.way = way;
    update();
  }

  /** Returns why the stream gave no outcome, or null if it gave one. */
  async #stream(firstEvent) {
    const closer = new AbortController();
    const seen = new Set();
    let [timer, repeats, hasOutcome, failure] = [null, 0, false, "The stream closed before the run ended."];
    const restartTimer = () => {
      clearTimeout(timer);
      timer = setTimeout(() => closer.abort(), SILENCE_SECONDS * 1000);
    };
    openStreams += 1;
    try {
      restartTimer();
      const response = await openStream(this.#caller, `${this.path}/stream?from_sequence=${firstEvent}`, closer.signal);
      for await (const { name, data } of readEvents(response, restartTimer)) {
        const fields = parsedOrNull(data);
        if (fields === null || name === "error") {
          failure = fields ? `The stream sent an error: ${fields.error}.` : "The stream sent broken JSON.";
          closer.abort();
          break;
        }
        if (seen.has(fields.sequence_number)) repeats += 1;
        else if (fields.sequence_number) seen.add(fields.sequence_number);
        hasOutcome ||= LAST_EVENTS.includes(name);
      }
    } catch (error) {
      if (closer.signal.aborted) failure = `The stream was silent for ${SILENCE_SECONDS} seconds.`;
      else if (error.isRefusal) failure = `The stream was refused with a ${error.status}.`;
      else failure = error.status ? `The stream got a ${error.status}.` : "The stream was cut.";
    } finally {
      clearTimeout(timer);
      openStreams -= 1;
    }
    if (repeats) this.notes.push({ tone: "warning", text: `Dropped ${plural(repeats, "event")} that came twice.` });
    return hasOutcome ? null : failure;
  }

  async #poll() {
    const { signal } = this.#caller.session;
    for (let polls = 1, failures = 0; !signal.aborted; polls += 1) {
      try {
        const { status } = await callApi(this.#caller, "GET", `${this.path}/status`);
        if (isSettled(status)) {
          this.notes.push({ tone: "good", text: `Status said “${status}” after ${plural(polls, "poll")}.` });
          return;
        }
        failures = 0;
      } catch (error) {
        const isLasting = error.status >= 400 && error.status < 500 && error.status !== 429;
        if (isLasting || ++failures === MOST_FAILED_POLLS) {
          this.notes.push({ tone: "bad", text: `Gave up polling. ${error.status || ""} ${error.message}` });
          return;
        }
        await new Promise((resolve) => setTimeout(resolve, (error.retryAfter ?? 0.1) * 1000));
      }
      await this.#pause();
    }
  }

  #pause() {
    const wait = this.#pollMs;
    this.#pollMs = Math.min(wait * POLL_MS.growth, POLL_MS.longest);
    return new Promise((resolve) => {
      this.#wake = resolve;
      setTimeout(resolve, wait);
    });
  }
}
