// Skips a Node command's waits. Once it has only timers and the mock to wait for, both move their clocks on.

import { subscribe } from "node:diagnostics_channel";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";
import timers from "node:timers";
import promises from "node:timers/promises";
import { promisify } from "node:util";
import { setFlagsFromString } from "node:v8";

const LOOK_MS = 2;
const ONLY_WAITING = new Set(["Timeout", "TCPSocketWrap", "PipeWrap", "TTYWrap"]);
const real = { ...timers, now: performance.now.bind(performance) };

let skipped = 0;
let unanswered = 0;
/** @type {Set<Timer>} */
const pending = new Set();
const now = () => real.now() + skipped;

/** A timer on the shared clock, with the methods of Node's own. */
class Timer {
  static count = 0;
  #id = ++Timer.count;
  #isRef = true;
  /** @type {NodeJS.Timeout | undefined} */
  #real;
  due = 0;

  /**
   * @param {() => void} action
   * @param {unknown} delay
   * @param {boolean} repeats
   */
  constructor(action, delay, repeats) {
    this.action = action;
    this.delay = Number(delay) >= 1 && Number(delay) < 2 ** 31 ? Number(delay) : 1;
    this.repeats = repeats;
    this.refresh();
  }

  refresh() {
    this.due = now() + this.delay;
    pending.add(this);
    return this.arm();
  }

  arm() {
    real.clearTimeout(this.#real);
    this.#real = real.setTimeout(() => {
      if (this.repeats) this.refresh();
      else pending.delete(this);
      this.action();
    }, this.due - now());
    return this.#isRef ? this : this.unref();
  }

  close() {
    real.clearTimeout(this.#real);
    pending.delete(this);
    return this;
  }

  ref() {
    this.#isRef = true;
    this.#real?.ref();
    return this;
  }

  unref() {
    this.#isRef = false;
    this.#real?.unref();
    return this;
  }

  hasRef() {
    return this.#isRef;
  }

  [Symbol.toPrimitive]() {
    return this.#id;
  }
}

function replaceTimers() {
  /** @param {boolean} repeats */
  const starter =
    (repeats) =>
    (/** @type {Function} */ action, /** @type {unknown} */ delay, /** @type {unknown[]} */ ...given) =>
      new Timer(() => action(...given), delay, repeats);
  /** @param {any} timer */
  const clear = (timer) => {
    const own = timer instanceof Timer ? timer : [...pending].find((each) => Number(each) === timer);
    if (own) own.close();
    else real.clearTimeout(timer);
  };
  /** @type {(delay?: number, value?: unknown, options?: {signal?: AbortSignal, ref?: boolean}) => Promise<unknown>} */
  const sleep = (delay, value, { signal, ref = true } = {}) =>
    new Promise((resolve, reject) => {
      const timer = new Timer(() => resolve(value), delay, false);
      const abort = () => {
        timer.close();
        const error = new Error("The operation was aborted", { cause: signal?.reason });
        reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
      };
      if (!ref) timer.unref();
      if (signal?.aborted) abort();
      signal?.addEventListener("abort", abort, { once: true });
    });
  const setTimeout = Object.assign(starter(false), { [promisify.custom]: sleep });
  for (const owner of [globalThis, timers]) {
    Object.assign(owner, { setTimeout, setInterval: starter(true), clearTimeout: clear, clearInterval: clear });
  }
  Object.assign(promises, { setTimeout: sleep });
  syncBuiltinESMExports();
  AbortSignal.timeout = (delay) => {
    const controller = new AbortController();
    const abort = () => controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    new Timer(abort, delay, false).unref();
    return controller.signal;
  };
}

function replaceClocks() {
  const [RealDate, bigint] = [Date, process.hrtime.bigint];
  const today = () => Math.round(performance.timeOrigin + now());
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, given, made) => Reflect.construct(target, given.length ? given : [today()], made),
  });
  RealDate.now = today;
  performance.now = now;
  process.hrtime.bigint = () => bigint() + BigInt(Math.round(skipped * 1e6));
}

/** A socket's own timeout counts from its last byte. Returns what to call before each skip. */
function replaceSocketTimeouts() {
  /** @type {Map<net.Socket, {timer: Timer, bytes: number}>} */
  const watched = new Map();
  /** @param {net.Socket} socket */
  const hasMoved = (socket) => {
    const entry = watched.get(socket);
    const bytes = socket.bytesRead + socket.bytesWritten;
    if (!entry || entry.bytes === bytes) return false;
    entry.bytes = bytes;
    entry.timer.refresh();
    return true;
  };
  net.Socket.prototype.setTimeout = function (delay, listener) {
    watched.get(this)?.timer.close();
    watched.delete(this);
    Object.assign(this, { timeout: delay });
    if (listener) this[delay ? "once" : "removeListener"]("timeout", listener);
    const fire = () => this.destroyed || hasMoved(this) || this.emit("timeout");
    if (delay) watched.set(this, { timer: new Timer(fire, delay, false).unref(), bytes: 0 });
    return this;
  };
  return () => [...watched.keys()].map(hasMoved);
}

/** @param {number} port */
function skipWaits(port) {
  const beforeSkip = replaceSocketTimeouts();
  const mock = net.connect({ host: "127.0.0.1", port, noDelay: true }).unref();
  const apiPort = Number(new URL(process.env.ROBOSYSTEMS_API_URL ?? "").port);
  let mayAsk = true;
  mock.on("error", () => {});
  mock.on("data", (line) => {
    const before = skipped;
    skipped = Number(line.toString()) * 1000;
    if (skipped > before) for (const timer of pending) timer.arm();
    // Timers that have come due run first.
    real.setTimeout(look, LOOK_MS).unref();
  });
  // The mock can't tell how long another server takes.
  subscribe("net.client.socket", (message) => {
    const { socket } = /** @type {{socket: net.Socket}} */ (message);
    socket.once("connect", () => {
      mayAsk &&= socket.remotePort === apiPort;
    });
  });
  // Before its first request, fetch compiles a parser out of the event loop's sight.
  const realFetch = fetch;
  globalThis.fetch = (...given) => {
    unanswered++;
    return realFetch(...given).finally(() => unanswered--);
  };

  function look() {
    beforeSkip();
    const left = Math.min(1e9, ...[...pending].map((timer) => timer.due - now()));
    if (left > LOOK_MS && process.getActiveResourcesInfo().every((kind) => ONLY_WAITING.has(kind)) && mayAsk) {
      mock.write(`${left / 1000} ${unanswered}\n`);
    } else if (mayAsk) real.setTimeout(look, LOOK_MS).unref();
  }
  real.setTimeout(look, LOOK_MS).unref();
}

const settings = JSON.parse(process.env.MOCKSERVER_SHIM ?? "{}");
delete process.env.MOCKSERVER_SHIM;
for (const [name, value] of Object.entries(settings.before ?? {})) {
  if (value === null) delete process.env[name];
  else process.env[name] = value;
}
// Only the command itself: a process that it started can't speak for the others.
if (settings.parent === process.ppid) {
  // Optimising fetch's parser takes more work than a whole case, and Node waits for it before it exits.
  // It is loaded first, as a changed flag voids Node's cache of its own code.
  new Headers();
  setFlagsFromString("--liftoff-only");
  setFlagsFromString("--wasm-lazy-compilation");
  replaceTimers();
  replaceClocks();
  skipWaits(settings.clock);
}
