// Small pages, written in other ways than examples/web. APP_URL serves this folder.

import type { Page } from "@playwright/test";
import type { HuntOptions } from "robosystems-mockserver";
import { expect, test } from "robosystems-mockserver/playwright";

const small: HuntOptions = { dialects: ["reference"], onlyRoutes: ["getGraphs"], pairs: false, requireComplete: true };
test.use({ huntOptions: small });

/** Opens the page, and runs a script that has `url`, `headers` and `show`. */
async function open(page: Page, mock: { url: string; apiKey: string }, script: string) {
  await page.goto("./");
  await page.evaluate(`{
    const [url, headers] = ["${mock.url}/v1/graphs", { "X-API-Key": "${mock.apiKey}" }];
    const show = (text) => { document.getElementById("shown").textContent = text; };
    ${script};
    undefined;
  }`);
}

const XHR = `
  const request = new XMLHttpRequest();
  request.open("GET", url);
  request.setRequestHeader("X-API-Key", headers["X-API-Key"]);
  request.responseType = "json";
  request.onloadend = () => show(request.response?.graphs ? "Loaded" : "That went wrong");
  request.send()`;

test("the mock fixture checks a page's traffic", async ({ page, mock }) => {
  test.fail();
  await open(page, mock, `fetch(url + "/nowhere/at/all", { headers }).then(() => show("Done"))`);
  await page.getByText("Done").waitFor();
});

test("an XMLHttpRequest's timeout is skipped", ({ hunt }) =>
  hunt(({ page, mock }) => open(page, mock, XHR.replace("request.send", "request.timeout = 90000; request.send"))));

test("without a timeout, it hangs", async ({ hunt }) => {
  await expect(hunt(({ page, mock }) => open(page, mock, XHR))).rejects.toThrow("hang-waiting-for-get");
});

test("a toast counts after it has gone, and a clock and a background poll are no hang", ({ hunt }) =>
  hunt(({ page, mock }) =>
    open(
      page,
      mock,
      `setInterval(() => { document.title = new Date(); }, 1000);
      async function load() {
        const reply = await fetch(url, { headers, signal: AbortSignal.timeout(20000) });
        if ([401, 403, 404].includes(reply.status)) clearInterval(polling);
        let text = "";
        for await (const part of reply.body.pipeThrough(new TextDecoderStream())) text += part;
        return JSON.parse(text).graphs.length;
      }
      const poll = () => load().catch(() => { show("That went wrong"); setTimeout(() => show(""), 4000); });
      const polling = setInterval(poll, 30000);
      poll()`,
    ),
  ));

test("a key that is built in is hunted too, and a silent failure is a bug", async ({ hunt }) => {
  const silent = `fetch(url, { headers, signal: AbortSignal.timeout(20000) }).catch(() => {}).then(() => show("Done"))`;
  const hunting = hunt(({ page, mock }) => open(page, { url: mock.url, apiKey: "rfs_mock_admin" }, silent));
  await expect(hunting).rejects.toThrow("false-success");
});

test("no case sees what another has stored", async ({ hunt }) => {
  const found = new Set<string>();
  const { cases } = await hunt(async ({ page, mock }) => {
    await open(page, mock, XHR.replace("request.send", "request.timeout = 9000; request.send"));
    const stored = await page.evaluate(async () => {
      const before = [localStorage.length, sessionStorage.length, document.cookie, await indexedDB.databases()];
      for (const storage of [localStorage, sessionStorage]) storage.setItem("key", "value");
      await cookieStore.set("key", "value");
      await new Promise((resolve) => indexedDB.open("base").addEventListener("success", resolve));
      return JSON.stringify(before);
    });
    found.add(stored);
  });
  expect([...found]).toEqual(['[0,0,"",[]]']);
  expect(cases).toBeGreaterThan(10);
});

test("a step that is impossible with no fault is the test's own error", async ({ hunt }) => {
  const hunting = hunt(async ({ page }) => {
    await page.goto("./");
    await page.getByRole("button", { name: "Missing" }).click();
  });
  await expect(hunting).rejects.toThrow(/has settled, and getByRole.*Missing.* is not there to click/);
});

test("a failed assertion is a bug", async ({ hunt }) => {
  const hunting = hunt(
    async ({ page, mock }) => {
      await open(page, mock, XHR.replace("request.send", "request.timeout = 9000; request.send"));
      await expect(page.locator("#shown")).toHaveText("Loaded", { timeout: 2000 });
    },
    { failFast: true },
  );
  await expect(hunting).rejects.toThrow(/The test fails at .*driver.spec.ts:\d+/);
});
