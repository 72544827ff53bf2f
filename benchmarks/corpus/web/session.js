// A signed-in session: it sends the bearer token, and replaces the token before or soon after it expires.

const STORAGE_KEY = "session";
const TIMEOUT_MS = 30_000;

/** @typedef {{url: string, token: string, refreshAt: number}} Saved */

export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {any} detail The service sends a text, a list of invalid fields, or an object with a message.
   */
  constructor(status, detail) {
    super(typeof detail === "string" ? detail : (detail?.[0]?.msg ?? detail?.message ?? `HTTP ${status}`));
    this.status = status;
  }
}

export class Session {
  /** @type {Saved} */
  #saved;
  /** @type {Promise<void> | null} */
  #refreshing = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {string} url
   * @param {string} email
   * @param {string} password
   */
  static async signIn(url, email, password) {
    const reply = await send(url, null, "POST", "/v1/auth/login", { email, password });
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
    this.#keep(saved);
  }

  /**
   * Repeats the call once after a 401, which is safe: the service refused it before doing anything.
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   */
  async call(method, path, body) {
    const { url, token } = this.#saved;
    try {
      return await send(url, token, method, path, body);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 401)) throw error;
      // Another call may have replaced the token meanwhile.
      if (token === this.#saved.token) await this.#refresh();
      return send(url, this.#saved.token, method, path, body);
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

  async signOut() {
    clearTimeout(this.#timer);
    sessionStorage.removeItem(STORAGE_KEY);
    await send(this.#saved.url, this.#saved.token, "POST", "/v1/auth/logout");
  }

  /** Calls that need a refresh share one, as a refresh revokes the token that a second would send. */
  #refresh() {
    const { url, token } = this.#saved;
    this.#refreshing ??= send(url, token, "POST", "/v1/auth/refresh")
      .then((reply) => this.#keep(savedFrom(url, reply)))
      .finally(() => {
        this.#refreshing = null;
      });
    return this.#refreshing;
  }

  /** @param {Saved} saved */
  #keep(saved) {
    this.#saved = saved;
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(saved));
    clearTimeout(this.#timer);
    // If this refresh fails, the next 401 tries again and reports it.
    this.#timer = setTimeout(() => this.#refresh().catch(() => {}), saved.refreshAt - Date.now());
  }
}

/**
 * @param {string} url
 * @param {{token: string, expires_in: number | null, refresh_threshold: number | null}} reply
 * @returns {Saved}
 */
function savedFrom(url, { token, expires_in, refresh_threshold }) {
  return { url, token, refreshAt: Date.now() + ((expires_in ?? 1800) - (refresh_threshold ?? 300)) * 1000 };
}

/**
 * @param {string} url
 * @param {string | null} token
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
async function send(url, token, method, path, body) {
  const response = await fetch(url + path, {
    method,
    headers: {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(body && { "Content-Type": "application/json" }),
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => null);
  throw new ApiError(response.status, refusal?.detail);
}
