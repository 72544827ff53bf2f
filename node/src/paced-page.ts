// A page whose test goes at a patient user's pace: each step waits until the page has settled.

import { setTimeout } from "node:timers/promises";
import type { Locator, Page } from "@playwright/test";
import type { Tab } from "./tab.js";

// Playwright would wait for these to become possible, which on a settled page they never do.
const NEEDS_CONTROL = /^(click|dblclick|tap|fill|clear|check|uncheck|setChecked|selectOption)$/;
const NEEDS_ELEMENT = /^(press|pressSequentially|hover|focus|innerText|textContent|inputValue|getAttribute)$/;
// A test calls these before the step that they listen to, so they must not be held back.
const LISTENS = /^waitFor(Event|Request|Response)$/;
const GRACE_MS = 1000;

/** Ends a test whose page can't take its next step. */
export class Stopped extends Error {
  constructor(
    message: string,
    readonly isHang = false,
  ) {
    super(message);
  }
}

export function pacedPage(tab: Tab, timeout: number): Page {
  const { page } = tab;

  async function settle(isBeforeStep: boolean) {
    if (!(await tab.settle(timeout, isBeforeStep)).is_settled) throw new Stopped("The page never settled.", true);
  }

  async function step(owner: object, name: string, act: () => Promise<unknown>) {
    await settle(true);
    const acting = act();
    const isOver = Promise.allSettled([acting]);
    if (isLocator(owner) && (NEEDS_CONTROL.test(name) || NEEDS_ELEMENT.test(name))) {
      if (!(await Promise.race([isOver, setTimeout(GRACE_MS, false)]))) {
        await settle(false);
        const isPossible = NEEDS_CONTROL.test(name) ? await isUsable(owner) : (await owner.count()) > 0;
        if (!isPossible && (await tab.isUntouched())) {
          throw new Stopped(`The page has settled, and ${owner} is not there to ${name}, or is hidden or disabled.`);
        }
      }
    }
    return paced(await acting);
  }

  function paced<Value>(value: Value): Value {
    if (Array.isArray(value) && value.some(isLocator)) return value.map(paced) as Value;
    if (!(isLocator(value) || value === page || value === page.keyboard || value === page.mouse)) return value;
    return new Proxy(value as Value & object, {
      get(owner, name) {
        if (Object.is(owner, page)) tab.noteUse(String(name));
        const member = Reflect.get(owner, name);
        if (typeof member !== "function" || name === "constructor") return paced(member);
        return (...given: unknown[]) => {
          const act = () => member.apply(owner, given);
          if (member.constructor.name !== "AsyncFunction") return paced(act());
          const promise = LISTENS.test(String(name)) ? act() : step(owner, String(name), act);
          promise.catch(() => {}); // a test that is stopped may never await it
          return promise;
        };
      },
    });
  }

  return paced(page);
}

function isLocator(value: unknown): value is Locator {
  return typeof value === "object" && value !== null && "nth" in value && "click" in value;
}

async function isUsable(locator: Locator): Promise<boolean> {
  // If it goes between the two questions, the page has not settled after all.
  return (await locator.isVisible()) && (await locator.isEnabled({ timeout: 10 * GRACE_MS }).catch(() => true));
}
