import { test } from "robosystems-mockserver/playwright";

test("asks a question", ({ hunt }) =>
  hunt(async ({ page, mock }) => {
    await page.goto("./");
    await page.getByLabel("API").fill(mock.url);
    await page.getByLabel("Password").fill(mock.password);
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.getByLabel("Question").fill("How are we doing?");
    await page.getByRole("button", { name: "Ask" }).click();
  }));
