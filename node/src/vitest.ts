// For vitest: `test` with a sandbox for each test, and `hunt`.

import { test as base } from "vitest";
import { type MockOptions, withSandbox, withServer } from "./fixtures.js";
import { functionDriver, type Hunted } from "./function-driver.js";
import { conclude, type HuntOptions, runHunt } from "./hunt.js";
import type { Sandbox } from "./sandbox.js";
import type { MockServer, ServerOptions } from "./server.js";

export { expect } from "vitest";
export type { MockOptions };

export interface MockFixtures {
  /** One for each file. */
  mockServer: MockServer;
  mockOptions: MockOptions;
  /** The test's own sandbox. The test fails if its traffic breaks the contract. */
  mock: Sandbox;
}

/** Makes `test` and `hunt` with your own settings. */
export function setUp(defaults: { server?: ServerOptions; mock?: MockOptions; hunt?: HuntOptions } = {}) {
  const test = base.extend<MockFixtures>({
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
    mockServer: [({}, use) => withServer(defaults.server ?? {}, use), { scope: "file" }],
    mockOptions: defaults.mock ?? {},
    mock: ({ mockServer, mockOptions, task }, use) =>
      withSandbox(mockServer, mockOptions, async (mock) => {
        await use(mock);
        return task.result?.state === "pass";
      }),
  });

  /** A test that is run again under each failure. It has no timeout but the hunt's own `maxTime`. */
  function hunt(name: string, hunted: Hunted, given: HuntOptions = {}): void {
    const options = { ...defaults.hunt, ...given };
    test(name, { timeout: 0 }, async ({ mockServer, task }) => {
      const titles = [task.name];
      for (let suite = task.suite; suite; suite = suite.suite) titles.unshift(suite.name);
      const title = [task.file.name, ...titles].join(" > ");
      conclude(await runHunt(mockServer, title, functionDriver(hunted, options.timeout), options));
    });
  }

  return { test, hunt };
}

export const { test, hunt } = setUp();
