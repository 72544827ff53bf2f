// What the fixtures of vitest and Playwright share.

import type { Schemas } from "./control.js";
import type { CheckOptions, Sandbox } from "./sandbox.js";
import { MockServer, type ServerOptions } from "./server.js";
import { flag } from "./variables.js";

/** The sandbox of each test, and how its traffic is checked. `strict` defaults to `MOCKSERVER_STRICT`. */
export type MockOptions = Schemas["SandboxSettings"] & CheckOptions;

export async function withServer<Result>(options: ServerOptions, use: (server: MockServer) => Promise<Result>) {
  const server = await MockServer.start(options);
  try {
    return await use(server);
  } finally {
    await server.stop();
  }
}

/** Lends a sandbox to a test, and then checks its traffic. `use` resolves to whether the test ran to its end. */
export async function withSandbox(server: MockServer, options: MockOptions, use: (mock: Sandbox) => Promise<boolean>) {
  const { strict = flag("MOCKSERVER_STRICT"), enable, ignore, ...settings } = options;
  const mock = await server.sandbox(settings);
  try {
    // What a failed test sent may explain its failure, but that it sent nothing is no news.
    if ((await use(mock)) || (await mock.requests()).length) await mock.check({ strict, enable, ignore });
  } finally {
    await mock.delete();
  }
}
