// The driver of a page. The mock's own script keeps the page's clock, and says when it has settled.

import { availableParallelism } from "node:os";
import type { Browser, Page } from "@playwright/test";
import { body, type Control } from "./control.js";
import { crashOf, isAssertion } from "./crashes.js";
import type { Case, Driver, Ending } from "./hunt.js";
import { pacedPage, Stopped } from "./paced-page.js";
import type { Sandbox } from "./sandbox.js";
import { Frozen, Tab, type View } from "./tab.js";

export type HuntedPage = (given: { page: Page; mock: Sandbox }) => Promise<unknown>;

export class PageDriver implements Driver {
  readonly jobs = 2 * availableParallelism();
  readonly hasShortcuts = true;
  readonly terms = {
    client: "page",
    succeeds: "It shows no failure",
    give_up: "Say on the page what went wrong.",
    on_crash: "Handle this failure, and say on the page what went wrong.",
    name_output: "End the test where the page shows the answer.",
    keep_state: "Each case has a fresh browser context, so look for state in the page's own server.",
    ends_well: "the page settles",
    ends_badly: "the test can't go on",
  };
  /** By case, and then by moment. */
  readonly screenshots = new Map<string, Map<string, Buffer>>();
  readonly #idle: Tab[] = [];
  readonly #script: Promise<string>;

  /** `timeout` is in seconds, on the page's own clock. */
  constructor(
    private readonly browser: Browser,
    control: Control,
    private readonly hunted: HuntedPage,
    private readonly timeout = 600,
  ) {
    this.#script = body(control.GET("/hunts/page.js", { parseAs: "text" }));
  }

  async play(each: Case): Promise<Ending> {
    const tab = (!each.is_plain && this.#idle.pop()) || (await Tab.open(this.browser, await this.#script));
    const close = () => tab.close();
    each.signal.addEventListener("abort", close);
    try {
      each.signal.throwIfAborted();
      tab.skip = each.skip;
      const ending = await this.#visit(tab, each);
      if (this.#idle.length < this.jobs && (await tab.wipe().catch(() => false))) this.#idle.push(tab);
      return ending;
    } catch (error) {
      if (!(error instanceof Frozen)) throw error;
      return { exit_code: null, stopped_for: "timeout", seconds: this.timeout };
    } finally {
      each.signal.removeEventListener("abort", close);
      if (!this.#idle.includes(tab)) await close();
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#idle.splice(0).map((tab) => tab.close()));
  }

  async #visit(tab: Tab, each: Case): Promise<Ending> {
    const { page, errors } = tab;
    const started = performance.now();
    let stopped: Stopped | undefined;
    try {
      await this.hunted({ page: pacedPage(tab, this.timeout), mock: each.mock });
    } catch (error) {
      if (error instanceof Frozen) throw error;
      const isHang = error instanceof Stopped && error.isHang;
      if (each.is_first && !isHang) throw error;
      if (error instanceof Stopped) stopped = error;
      else if (isAssertion(error)) errors.push(error);
      else stopped = new Stopped(String(error));
    }
    const end = await this.#view(tab, each, "end", stopped?.isHang ? 0 : this.timeout);
    const seconds = (performance.now() - started) / 1000 + end.skipped;
    const views = [end.view];
    if (end.view.is_settled) {
      const moment = await goOn(page, each, end.view);
      views.push((await this.#view(tab, each, moment, this.timeout)).view);
    }
    const download = async (url: string) => (await page.request.get(url)).text();
    return {
      exit_code: null,
      outputs: { page: end.view.text, stderr: end.gone },
      stopped_for: end.view.is_settled ? null : "timeout",
      gave_up: Boolean(stopped),
      crash: errors.length ? await crashOf(errors[0], download) : null,
      seconds,
      views,
    };
  }

  async #view(tab: Tab, each: Case, moment: View["moment"], timeout: number) {
    const { gone, ...shown } = await tab.settle(timeout);
    const { skipped, requests } = await each.skip(0);
    if (each.may_be_reported) {
      const taken = this.screenshots.get(each.id) ?? new Map();
      this.screenshots.set(each.id, taken.set(moment, await tab.page.screenshot({ fullPage: true })));
    }
    return { view: { ...shown, moment, requests }, gone, skipped };
  }
}

/** Where a session has ended, another user signs in. Any other page is reloaded. */
async function goOn(page: Page, { other_user, mock }: Case, end: View): Promise<View["moment"]> {
  const password = page.locator("input[type=password]:visible:enabled");
  const form = page.locator("form", { has: password });
  const email = form.locator("input:visible:enabled:is([type=email], [autocomplete=username], [name*=mail i])");
  const isSignIn = (request: { operation: string | null; status: number | null }) =>
    request.operation === "loginUser" && request.status === 200;
  if (other_user && end.asks_for_password && (await email.count()) === 1 && (await mock.requests()).some(isSignIn)) {
    await email.fill(other_user.email);
    await password.fill(other_user.password);
    await password.press("Enter");
    return "other-user";
  }
  await page.reload();
  return "reload";
}
