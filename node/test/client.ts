import type { Sandbox } from "../src/index.js";

export function call(mock: Sandbox, path: string, body?: object) {
  return fetch(`${mock.url}/v1/graphs${path}`, {
    method: body ? "POST" : "GET",
    headers: { "X-API-Key": mock.apiKey, "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(1500),
  });
}

export const ask = (mock: Sandbox, body: object = { message: "How are we doing?" }) =>
  call(mock, `/${mock.graphId}/operator?mode=sync`, body);
