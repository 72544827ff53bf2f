// One request to the API, tried again only where that can do no harm.

const TIMEOUT_MS = 20_000;
const PAUSES_MS = [500, 2000, 5000];
const LONGEST_PAUSE_MS = 60_000;
// After one of these the service has done nothing, and may do better in a moment.
const PASSING = [429, 500, 502, 503];

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status Of a refusal. With 0 no usable reply came, so the request may have been carried out.
   * @param {number} retryAfterMs
   */
  constructor(message, status = 0, retryAfterMs = 0) {
    super(message);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * @typedef {object} Options
 * @property {string} [token]
 * @property {object} [body]
 * @property {boolean} [isPaid] Such a request is never sent again if it may have been carried out.
 * @property {AbortSignal} [signal] Stops the retries.
 */

/**
 * @param {string} method
 * @param {string} url
 * @param {Options} options
 */
export async function send(method, url, options) {
  for (let tries = 0; ; tries += 1) {
    options.signal?.throwIfAborted();
    try {
      return await sendOnce(method, url, options);
    } catch (error) {
      const { status, retryAfterMs } = /** @type {ApiError} */ (error);
      const mayRetry = status ? PASSING.includes(status) : !options.isPaid;
      if (!mayRetry || tries === PAUSES_MS.length || retryAfterMs > LONGEST_PAUSE_MS) throw error;
      await pause(Math.max(retryAfterMs, PAUSES_MS[tries]));
    }
  }
}

/**
 * @param {string} method
 * @param {string} url
 * @param {Options} options
 */
async function sendOnce(method, url, { token, body }) {
  const response = await fetch(url, {
    method,
    headers: {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(body && { "Content-Type": "application/json" }),
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => null);
  // A 504 says only that a gateway stopped waiting.
  if (!response || response.status > 503) throw new ApiError("No reply came from the service.");
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  if (response.ok) throw new ApiError("The service's reply was unreadable.");
  const retryAfterMs = 1000 * (Number(response.headers.get("Retry-After")) || 0);
  throw new ApiError(
    explain(reply?.detail) ?? `The service answered ${response.status}.`,
    response.status,
    retryAfterMs,
  );
}

/** @param {any} detail The service sends a text, a list of invalid fields, or an object with a message. */
function explain(detail) {
  if (detail?.required_credits) {
    return `It needs ${detail.required_credits} credits, and the graph has ${detail.available_credits}.`;
  }
  return typeof detail === "string" ? detail : (detail?.[0]?.msg ?? detail?.message ?? detail?.detail);
}
