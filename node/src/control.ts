// The client of the control API, typed by its OpenAPI document.

import createClient, { type Client } from "openapi-fetch";
import type { components, paths } from "./schema.js";

export type Control = Client<paths>;
export type Schemas = components["schemas"];

// Tests often replace the global one.
const realFetch = fetch;

/** The mock could not be started or reached, or refused a command. */
export class MockError extends Error {
  override name = "MockError";
}

/** Each call resolves with a reply that succeeded, or throws a MockError. */
export function controlClient(url: string, token?: string): Control {
  const client = createClient<paths>({
    baseUrl: `${url}/_mock`,
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    fetch: (request) => realFetch(request),
  });
  client.use({
    async onResponse({ response }) {
      if (response.ok) return;
      const refusal = await response.json().catch(() => null);
      throw new MockError(refusal?.detail ?? `${url} answered ${response.status}, and may not be a mockserver.`);
    },
    onError: ({ error }) => new MockError(`No mockserver answers at ${url}.`, { cause: error }),
  });
  return client;
}

/** The body of a call's reply. */
export async function body<Data>(call: Promise<{ data?: Data }>): Promise<Data> {
  return (await call).data as Data;
}
