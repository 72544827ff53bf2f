// Requests to this server, with every way of failing turned into one kind of error.

import { exactJson, parsedOrNull } from "../core/format.js";

/** The page is at BASE_URL/_mock/, also when the mock is mounted under a prefix in another app. */
export const BASE_URL = new URL("..", location.href).href.slice(0, -1);

export class RequestError extends Error {
  /** `status` is 0 if no reply came. Unless it `isRefusal`, the request may have been carried out. */
  constructor(message, { status = 0, isRefusal = false, body = null, retryAfter = null } = {}) {
    super(message);
    Object.assign(this, { status, isRefusal, body, retryAfter });
  }
}

/** fetch sends one byte for each character of a header, and the server expects UTF-8. */
export const headerValue = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/** Resolves once the headers of a successful reply are in. */
export async function send(method, path, { body, headers = {}, ...options }) {
  if (body !== undefined) {
    [body, headers] = [exactJson(body), { ...headers, "Content-Type": "application/json" }];
  }
  const response = await fetch(BASE_URL + path, { method, headers, body, ...options }).catch(noReply);
  if (response.ok) return response;
  const refusal = parsedOrNull(await response.text().catch(noReply));
  const retryAfter = Number(response.headers.get("Retry-After")) || null;
  const { status } = response;
  // A 504, or a gateway's like of it, says only that the gateway stopped waiting.
  const isRefusal = status <= 503 || response.headers.has("X-Mock-Error");
  const reason = isRefusal ? reasonIn(refusal) : `A ${status} came in place of the API's reply.`;
  throw new RequestError(reason, { status, isRefusal, body: refusal, retryAfter });
}

export async function sendForJson(method, path, options) {
  const response = await send(method, path, options);
  const body = parsedOrNull(await response.text().catch(noReply));
  if (body === null) throw new RequestError("The reply is not valid JSON.", { status: response.status });
  return body;
}

function noReply(error) {
  const reasons = { TimeoutError: "No reply came in time.", AbortError: "The inspector stopped waiting." };
  throw new RequestError(reasons[error.name] ?? "The connection failed before a whole reply came.");
}

function reasonIn(refusal) {
  const detail = refusal?.detail;
  if (Array.isArray(detail)) return detail.map(({ loc, msg }) => `${loc.at(-1)}: ${msg}`).join("\n");
  return detail?.message ?? (typeof detail === "string" ? detail : "The reply is not the API's JSON.");
}
