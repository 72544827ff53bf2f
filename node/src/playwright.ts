// For Playwright: `test` with a sandbox for each test, and the `hunt` fixture.

import { writeFile } from "node:fs/promises";
import { test as base } from "@playwright/test";
import { type MockOptions, withSandbox, withServer } from "./fixtures.js";
import { conclude, type HuntOptions, type HuntReport, runHunt } from "./hunt.js";
import { type HuntedPage, PageDriver } from "./page-driver.js";
import type { Sandbox } from "./sandbox.js";
import type { MockServer, ServerOptions } from "./server.js";

export { expect } from "@playwright/test";
export type { MockOptions };

/** What `use` takes, in a config or a test file. */
export interface MockSettings {
  mockOptions: MockOptions;
  huntOptions: HuntOptions;
  mockServerOptions: ServerOptions;
}

interface TestFixtures extends Omit<MockSettings, "mockServerOptions"> {
  /** The test's own sandbox. The test fails if its traffic breaks the contract. */
  mock: Sandbox;
  /** Takes these steps again under each failure, each time on a fresh page. It lifts the test's timeout. */
  hunt(steps: HuntedPage, options?: HuntOptions): Promise<HuntReport>;
}

export const test = base.extend<TestFixtures, { mockServer: MockServer; mockServerOptions: ServerOptions }>({
  mockOptions: [{}, { option: true }],
  huntOptions: [{}, { option: true }],
  mockServerOptions: [{}, { option: true, scope: "worker" }],
  mockServer: [({ mockServerOptions }, use) => withServer(mockServerOptions, use), { scope: "worker" }],

  mock: ({ mockServer, mockOptions }, use, info) =>
    withSandbox(mockServer, mockOptions, async (mock) => {
      await use(mock);
      return info.status === "passed";
    }),

  hunt: ({ browser, mockServer, huntOptions }, use, info) =>
    use(async (steps, given) => {
      info.setTimeout(0);
      const options = { ...huntOptions, ...given };
      const driver = new PageDriver(browser, mockServer.control, steps, options.timeout);
      const title = [info.project.name, ...info.titlePath].filter(Boolean).join(" > ").replaceAll("\\", "/");
      const found = await runHunt(mockServer, title, driver, options).finally(() => driver.close());
      for (const [bug, shownBy] of Object.entries(found.report.shown_by)) {
        for (const [moment, picture] of driver.screenshots.get(shownBy) ?? []) {
          const path = info.outputPath(`${bug}.${moment}.png`);
          await writeFile(path, picture);
          info.attachments.push({ name: `${bug} (${moment})`, path, contentType: "image/png" });
        }
      }
      return conclude(found);
    }),
});
