// The Python tests run this. They serve the page at APP_URL, and name the browser in CHROMIUM.

import { defineConfig } from "@playwright/test";

export default defineConfig({
  workers: 1,
  use: { baseURL: process.env.APP_URL, launchOptions: { executablePath: process.env.CHROMIUM } },
});
