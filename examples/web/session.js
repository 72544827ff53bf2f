// A signed-in session: it sends the bearer token, and replaces the token before or soon after it expires.

/** @import { Options } from "./http.js" */
import { ApiError, send } from "./http.js";

const STORAGE_KEY = "session";
// However short a token's life, or however long: setTimeout fires at once if it is given more than 24 days.
const REFRESH_SECONDS = { soonest: 10, latest: 86_400 };
const FINAL_REFUSALS = [401, 403, 404];

/** @typedef {{url: string, email: string, token: string, refreshAt: number}} Saved */

export class Session {
  /** @type {Saved} */
  #saved;
  /** @type {Promise<void> | null} */
  #refreshing = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #closer = new AbortController();

  /**
   * @param {string} url
   * @param {string} email
   * @param {string} password
   */
  static async signIn(url, email, password) {
    const reply = await send("POST", `${url}/v1/auth/login`, { body: { email, password } });
    // A user with a passkey gets a 200 too, but no token.
    if (!reply.token) throw new Error(reply.message);
    return new Session(savedFrom(url, reply));
  }

  /** The session that this tab had before it was reloaded, if any. */
  static restore() {
    const saved = sessionStorage.getItem(STORAGE_KEY);
    return saved ? new Session(JSON.parse(saved)) : null;
  }

  /** @param {Saved} saved */
  constructor(saved) {
    this.#saved = saved;
    this.email = saved.email;
    /** Aborted once the session is closed. */
    this.signal = this.#closer.signal;
    this.#keep(saved);
  }

  /**
   * Repeats the call once after a 401, which is safe: the service refused it before doing anything.
   * @param {string} method
   * @param {string} path
   * @param {Options} [options]
   */
  async call(method, path, options) {
    const { url, token } = this.#saved;
    const sendNow = () => send(method, url + path, { ...options, token: this.#saved.token, signal: this.signal });
    try {
      return await sendNow();
    } catch (error) {
      if (!isSignedOut(error)) throw error;
      // Another call may have replaced the token meanwhile.
      if (token === this.#saved.token) await this.#refresh();
      return sendNow();
    }
  }

  /**
   * An EventSource can't send a header, so the token goes in the URL.
   * @param {string} path
   */
  stream(path) {
    const { url, token } = this.#saved;
    return new EventSource(`${url}${path}?${new URLSearchParams({ token })}`);
  }

  /** Forgets the session in this tab. */
  close() {
    this.#closer.abort();
    clearTimeout(this.#timer);
    sessionStorage.removeItem(STORAGE_KEY);
  }

  /** Ends the token at the service: the new one, if a refresh is under way. */
  async revoke() {
    await this.#refreshing?.catch(() => {});
    await send("POST", `${this.#saved.url}/v1/auth/logout`, { token: this.#saved.token });
  }

  /** Calls that need a refresh share one, as a refresh revokes the token that a second would send. */
  #refresh() {
    const { url, token } = this.#saved;
    this.#refreshing ??= send("POST", `${url}/v1/auth/refresh`, { token, signal: this.signal }).then(
      (reply) => {
        this.#refreshing = null;
        this.#keep(savedFrom(url, reply));
      },
      (error) => {
        if (!FINAL_REFUSALS.includes(error.status)) {
          this.#refreshing = null;
          throw error;
        }
        // Asking again would not help. So this refresh stays the answer, and a reload leads to signing in.
        if (!this.signal.aborted) sessionStorage.removeItem(STORAGE_KEY);
        throw new ApiError(error.message, 401);
      },
    );
    return this.#refreshing;
  }

  /** @param {Saved} saved */
  #keep(saved) {
    this.#saved = saved;
    if (this.signal.aborted) return;
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(saved));
    clearTimeout(this.#timer);
    // If this refresh fails, the next 401 leads back to it and reports it.
    this.#timer = setTimeout(() => this.#refresh().catch(() => {}), saved.refreshAt - Date.now());
  }
}

/** @param {unknown} error */
export const isSignedOut = (error) => error instanceof ApiError && error.status === 401;

/**
 * @param {string} url
 * @param {{user: {email: string}, token: string, expires_in?: number | null, refresh_threshold?: number | null}} reply
 * @returns {Saved}
 */
function savedFrom(url, { user, token, expires_in, refresh_threshold }) {
  const life = expires_in ?? 1800;
  // A token may last less than the threshold.
  const seconds = Math.max(life - (refresh_threshold ?? 300), life / 2, REFRESH_SECONDS.soonest);
  return { url, email: user.email, token, refreshAt: Date.now() + Math.min(seconds, REFRESH_SECONDS.latest) * 1000 };
}
