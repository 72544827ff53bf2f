// A page in a browser context of its own. Opening one is much of a case's work, so one that can be wiped is used again.

import type { Browser, Page } from "@playwright/test";
import type { Case } from "./hunt.js";

const STEP_MS = 30_000;
// These leave nothing on a page that would outlast its document, as a route, a listener or a viewport does.
const LEAVES_NOTHING = /^(getBy|waitFor|(locator|goto|reload|url|title|click|fill|press|evaluate|keyboard|then)$)/;

export class Tab {
  /** Those that its scripts have left uncaught. */
  readonly errors: unknown[] = [];
  /** That of the case that it plays. */
  skip: Case["skip"] | undefined;
  readonly #origins = new Set<string>();
  #isAltered = false;

  private constructor(readonly page: Page) {
    page.on("pageerror", (error) => this.errors.push(error));
    page.on("framenavigated", (frame) => this.#origins.add(new URL(frame.url() || "about:blank").origin));
  }

  static async open(browser: Browser, script: string): Promise<Tab> {
    const context = await browser.newContext();
    context.setDefaultTimeout(STEP_MS);
    // A fresh context that has cookies or storage was given them, and a wipe would lose them.
    const { cookies, origins } = await context.storageState();
    let tab: Tab;
    const skip = async (seconds: number, unanswered: number) => (await tab.skip?.(seconds, unanswered))?.skipped;
    await context.exposeFunction("mockserverSkip", skip);
    await context.addInitScript(script);
    tab = new Tab(await context.newPage());
    tab.#isAltered = cookies.length + origins.length > 0 || browser.browserType().name() !== "chromium";
    return tab;
  }

  noteUse(member: string): void {
    this.#isAltered ||= !LEAVES_NOTHING.test(member);
  }

  /** Makes it as new. Resolves to false if that can't be done. */
  async wipe(): Promise<boolean> {
    const { page } = this;
    const [origin, ...others] = [...this.#origins].filter((each) => each !== "null");
    if (this.#isAltered || others.length || page.context().pages().length > 1 || !page.url().startsWith(origin)) {
      return false;
    }
    await page.evaluate(() => addEventListener("pagehide", () => sessionStorage.clear()));
    await page.goto("about:blank");
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Storage.clearDataForOrigin", { origin, storageTypes: "all" });
    await devtools.send("Network.clearBrowserCookies");
    await devtools.detach();
    this.errors.length = 0;
    return true;
  }

  async close(): Promise<void> {
    await this.page.context().close();
  }
}
