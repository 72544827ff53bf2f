// Runs in a hunted page before its own scripts. It tells when the page has settled, and skips its waits until then.
// The driver exposes `mockserverSkip(seconds, unanswered)`, which resolves to all the seconds that its case has skipped.

(() => {
  const LOOK_MS = 4;
  // A page is given this long to go on by itself: a little after any step, and longer after a failure or news of a run.
  const AFTER_STEP_MS = 2000;
  const AFTER_WORK_MS = 61_000;
  // One that only keeps failing, as a dashboard does while it is offline, has settled after this long.
  const FAILING_MS = 240_000;
  const LONGEST_REAL_MS = 60_000;
  const STORM = { repeats: 30, shortestPauseMs: 50 };
  const IS_API = /\/(v1|extensions)\//;
  const IS_ABOUT_A_RUN = /\/operat(or|ions)\b/;
  const CONTROLS =
    "a[href], button, input, select, textarea, summary, [onclick], [tabindex], [role], [contenteditable]";
  const IS_CONTROL_ROLE = /^(button|link|menuitem.*|tab|textbox|searchbox|combobox|checkbox|radio|switch|option)$/;
  const CLOCK_KEY = "mockserver-skipped";

  const page = /** @type {any} */ (globalThis);
  if (page !== page.top || page.origin === "null") return;
  const real = {
    setTimeout: page.setTimeout.bind(page),
    clearTimeout: page.clearTimeout.bind(page),
    now: performance.now.bind(performance),
  };

  // The clock goes on in the tab's next document.
  let skipped = Number(sessionStorage.getItem(CLOCK_KEY));
  sessionStorage.removeItem(CLOCK_KEY);
  addEventListener("pagehide", () => sessionStorage.setItem(CLOCK_KEY, String(skipped)));
  const now = () => real.now() + skipped;

  /** @type {Map<number, {due: number, arm: () => void, handle?: number}>} */
  const timers = new Map();
  /** @type {Set<{url: string}>} What the page waits for. */
  const open = new Set();
  /** @type {Map<string, number>} How often each request was sent since the page last paused. */
  const repeats = new Map();
  /** @type {Set<string>} The lines that it showed at rest, such as a toast that a timer then took away. */
  const seen = new Set();
  const last = { timer: 0, news: 0, run: -Infinity, failure: -Infinity };
  let storm = "";

  function replaceTimers() {
    /** @param {boolean} isInterval */
    const starter =
      (isInterval) =>
      (/** @type {Function | string} */ action, /** @type {unknown} */ wait, /** @type {unknown[]} */ ...given) => {
        const id = ++last.timer;
        const delay = Math.max(0, Number(wait) | 0);
        const fire = () => {
          timer.due = now() + delay;
          if (isInterval) timer.arm();
          else timers.delete(id);
          if (!isInterval && delay >= STORM.shortestPauseMs) repeats.clear();
          (typeof action === "function" ? action : new Function(action)).apply(page, given);
        };
        const timer = {
          due: now() + delay,
          handle: 0,
          arm() {
            real.clearTimeout(timer.handle);
            timer.handle = real.setTimeout(fire, timer.due - now());
          },
        };
        timers.set(id, timer);
        timer.arm();
        return id;
      };
    page.setTimeout = starter(false);
    page.setInterval = starter(true);
    page.clearTimeout = page.clearInterval = (/** @type {number} */ id) => {
      real.clearTimeout(timers.get(Number(id))?.handle);
      timers.delete(Number(id));
    };
    const start = page.setTimeout;
    AbortSignal.timeout = (delay) => {
      const controller = new AbortController();
      start(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), delay);
      return controller.signal;
    };
  }

  function replaceClocks() {
    const realToday = Date.now;
    const today = () => Math.round(realToday() + skipped);
    Date.now = today;
    page.Date = new Proxy(Date, {
      construct: (target, given, made) => Reflect.construct(target, given.length ? given : [today()], made),
    });
    performance.now = now;
  }

  /**
   * Notes that the page waits for a URL. Returns what to call when it no longer does.
   * @param {string} url
   */
  function waitFor(url) {
    const wait = { url };
    open.add(wait);
    return (hasFailed = false) => {
      if (!open.delete(wait)) return;
      last.news += 1;
      if (IS_API.test(url) && IS_ABOUT_A_RUN.test(url)) last.run = now();
      if (hasFailed) last.failure = now();
    };
  }

  /**
   * @template T
   * @param {string} url
   * @param {Promise<T>} promise
   */
  async function awaiting(url, promise) {
    const end = waitFor(url);
    try {
      const value = await promise;
      end(value instanceof Response && !value.ok);
      return value;
    } finally {
      end(true);
    }
  }

  /**
   * @param {string} method
   * @param {string} url
   * @param {unknown} [body]
   */
  function count(method, url, body) {
    const key = `${method} ${url} ${typeof body === "string" ? body : ""}`;
    repeats.set(key, (repeats.get(key) ?? 0) + 1);
    if (IS_API.test(url) && Number(repeats.get(key)) >= STORM.repeats) storm ||= new URL(url, location.href).pathname;
  }

  function watchFetch() {
    const realFetch = fetch;
    page.fetch = (/** @type {any} */ input, /** @type {RequestInit} */ options) => {
      const url = String(input?.url ?? input);
      count(options?.method ?? input?.method ?? "GET", url, options?.body);
      return awaiting(url, realFetch(input, options));
    };
    const responses = /** @type {any} */ (Response.prototype);
    for (const name of ["json", "text", "blob", "arrayBuffer", "bytes"].filter((each) => each in responses)) {
      const read = responses[name];
      responses[name] = function () {
        return awaiting(this.url, read.call(this));
      };
    }
    const realBody = /** @type {() => ReadableStream | null} */ (
      Object.getOwnPropertyDescriptor(responses, "body")?.get
    );
    const bodies = new WeakMap();
    Object.defineProperty(responses, "body", {
      get() {
        const body = realBody.call(this);
        if (body && IS_API.test(this.url) && !bodies.has(this)) bodies.set(this, watchedBody(this.url, body));
        return bodies.get(this) ?? body;
      },
    });
  }

  /**
   * @param {string} url
   * @param {ReadableStream} body
   */
  function watchedBody(url, body) {
    /** @type {ReadableStreamDefaultReader | undefined} */
    let reader;
    /** @type {UnderlyingDefaultSource} */
    const source = {
      async pull(controller) {
        reader ??= body.getReader();
        const { done, value } = await awaiting(url, reader.read());
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: (reason) => (reader ?? body).cancel(reason),
    };
    return new ReadableStream(source, { highWaterMark: 0 });
  }

  function watchOtherRequests() {
    page.XMLHttpRequest = class extends XMLHttpRequest {
      #method = "";
      #url = "";
      /** @param {[string, string | URL]} given */
      open(...given) {
        [this.#method, this.#url] = [given[0], String(given[1])];
        super.open(...given);
      }
      /** @param {XMLHttpRequestBodyInit} [body] */
      send(body) {
        super.send(body);
        count(this.#method, this.#url, body);
        const end = this.readyState === this.DONE ? () => {} : waitFor(this.#url);
        // The browser's own timer is on the real clock.
        const timeOut = () => {
          this.dispatchEvent(new ProgressEvent("timeout"));
          this.abort();
        };
        const timer = this.timeout && setTimeout(timeOut, this.timeout);
        const onEnd = () => {
          clearTimeout(timer);
          end(this.status < 200 || this.status >= 400);
        };
        this.addEventListener("loadend", onEnd, { once: true });
      }
    };
    page.EventSource = class extends EventSource {
      #end = IS_API.test(this.url) ? waitFor(this.url) : () => {};
      /** @param {[string | URL, EventSourceInit?]} given */
      constructor(...given) {
        super(...given);
        count("GET", this.url);
        this.addEventListener("error", () => this.readyState === this.CLOSED && this.#end(true));
      }
      close() {
        super.close();
        this.#end();
      }
    };
  }

  /** @param {string} selector */
  const visible = (selector) =>
    /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll(selector)]).filter((each) =>
      each.checkVisibility({ visibilityProperty: true }),
    );

  /** What a user can read, with what they have typed. */
  function text() {
    const typed = visible("textarea, input:not([type]), input[type=text], input[type=search]");
    // biome-ignore lint/performance/useDomNodeTextContent: only what is rendered counts
    const lines = [document.body?.innerText ?? "", ...typed.map((each) => each.value)].join("\n").split("\n");
    return lines.map((line) => line.trim()).filter(Boolean);
  }

  /** @param {HTMLElement} element */
  function isUsable(element) {
    const isControl = IS_CONTROL_ROLE.test(element.role ?? "") || element.tabIndex >= 0 || element.onclick;
    return isControl && !element.matches(":disabled") && !element.closest("[inert], [aria-disabled=true]");
  }

  /**
   * Lets the page go on until it has settled, or for so long on its own clock. Resolves to whether it settled.
   * @param {number} seconds
   */
  async function settle(seconds) {
    const [start, realStart] = [now(), real.now()];
    const deadline = start + seconds * 1000;
    for (;;) {
      const news = last.news;
      await new Promise((resolve) => real.setTimeout(resolve, LOOK_MS));
      if (storm || now() >= deadline || real.now() - realStart > LONGEST_REAL_MS) return false;
      if (news !== last.news || document.readyState !== "complete") continue;
      const due = Math.min(...[...timers.values()].map((timer) => timer.due));
      const isWaiting = open.size > 0 || (due < deadline && visible("[aria-busy=true]").length > 0);
      const work = Math.max(last.run, Math.min(last.failure, start + FAILING_MS));
      if (!isWaiting && due > Math.max(start + AFTER_STEP_MS, work + AFTER_WORK_MS)) return true;
      // Most requests are answered at once, and the mock can't tell how long another server takes.
      const isEarly = open.size > 0 && real.now() - lastChange() < 10 * LOOK_MS;
      if (isEarly || due - now() < LOOK_MS || [...open].some(({ url }) => !IS_API.test(url))) continue;
      if (!isWaiting) for (const line of text()) seen.add(line);
      const before = skipped;
      const wanted = Math.max(0, Math.min(due, deadline) - now());
      skipped = 1000 * (await page.mockserverSkip(wanted / 1000, open.size));
      if (skipped > before) for (const timer of [...timers.values()].sort((a, b) => a.due - b.due)) timer.arm();
    }
  }

  const change = { state: "", at: 0 };
  /** When a request last began or ended, on the real clock. */
  function lastChange() {
    const state = `${last.news} ${open.size}`;
    if (state !== change.state) Object.assign(change, { state, at: real.now() });
    return change.at;
  }

  /** What the page shows now. */
  function look() {
    const lines = text();
    return {
      text: lines.join("\n"),
      gone: [...seen].filter((line) => !lines.includes(line)).join("\n"),
      controls: visible(CONTROLS).filter(isUsable).length,
      storm,
      asks_for_password: visible("input[type=password]").length === 1,
    };
  }

  replaceTimers();
  replaceClocks();
  watchFetch();
  watchOtherRequests();
  // A driver sets `isUntouched` before a step, to tell one that is impossible from one that is slow to report back.
  page.mockserverPage = { settle, look, isUntouched: false };
  for (const name of ["pointerdown", "keydown", "input", "change"]) {
    addEventListener(name, () => Object.assign(page.mockserverPage, { isUntouched: false }), true);
  }
})();
