// A page with the mock's script, in a context of its own. Opening one is dear, so one that can be wiped is used again.

import type { Browser, CDPSession, Page } from "@playwright/test";
import type { Case, Ending } from "./hunt.js";

export type View = NonNullable<Ending["views"]>[number];
type Look = Omit<View, "moment" | "requests"> & { gone: string };

/** What the mock's script adds to a page, unless that is blank. */
interface Watched {
  mockserverPage?: { settle(seconds: number): Promise<boolean>; look(): Look; isUntouched: boolean };
}

export class Frozen extends Error {}

const BLANK: Look = { text: "", controls: 0, gone: "", is_settled: true };
const STEP_MS = 30_000;
// The script gives up on a page after a real minute, unless the page keeps it from running.
const FROZEN_MS = 120_000;
// These leave nothing on a page that would outlast its document, as a route, a listener or a viewport does.
const LEAVES_NOTHING = /^(getBy|waitFor|(locator|goto|reload|url|title|click|fill|press|evaluate|keyboard|then)$)/;

export class Tab {
  /** Those that its scripts have left uncaught. */
  readonly errors: unknown[] = [];
  /** That of the case that it plays. */
  skip: Case["skip"] | undefined;
  readonly #origins = new Set<string>();
  #isAltered = false;
  #devtools: CDPSession | undefined;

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

  /** Lets the page go on until it has settled, or for so long on its own clock. Resolves to what it then shows. */
  async settle(seconds: number, isBeforeStep = false): Promise<Look> {
    if (this.page.url() === "about:blank") return BLANK;
    const inPage = async ([seconds, isBeforeStep]: [number, boolean]) => {
      const script = (globalThis as Watched).mockserverPage;
      if (!script) return null;
      const is_settled = await script.settle(seconds);
      script.isUntouched ||= isBeforeStep;
      return { ...script.look(), is_settled };
    };
    return (
      (await inAnyDocument(() => this.page.evaluate(inPage, [seconds, isBeforeStep] as [number, boolean]))) ?? BLANK
    );
  }

  /** Whether no click or key has reached the page since the step began. */
  isUntouched(): Promise<boolean> {
    return inAnyDocument(() => this.page.evaluate(() => (globalThis as Watched).mockserverPage?.isUntouched ?? true));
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
    this.#devtools ??= await page.context().newCDPSession(page);
    await this.#devtools.send("Storage.clearDataForOrigin", { origin, storageTypes: "all" });
    await this.#devtools.send("Network.clearBrowserCookies");
    this.errors.length = 0;
    return true;
  }

  async close(): Promise<void> {
    await this.page.context().close();
  }
}

/** A page may load another document at any moment. */
async function inAnyDocument<Result>(evaluate: () => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries += 1) {
    let timer: NodeJS.Timeout | undefined;
    const frozen = new Promise<never>((_, reject) => {
      timer = setTimeout(reject, FROZEN_MS, new Frozen());
    });
    try {
      return await Promise.race([evaluate(), frozen]);
    } catch (error) {
      if (tries === 20 || !String(error).includes("context was destroyed")) throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}
