import { expect, test, vi } from "vitest";
import { MockError, MockServer } from "../src/index.js";

vi.setConfig({ testTimeout: 60_000 });

test("starts a mock, lets others join it, and stops it", async () => {
  const server = await MockServer.start({ args: ["--seed", "7"], token: "secret" });
  const guest = await MockServer.start({ url: `${server.url}/`, token: "secret" });
  await guest.stop();
  const params = { path: { name: "default" } };
  expect((await guest.control.GET("/sandboxes/{name}", { params })).data?.seed).toBe(7);
  await expect((await MockServer.start({ url: server.url })).sandbox()).rejects.toThrow(/--control-token/);
  await server.stop();
  await server.stop();
  await expect(MockServer.start({ url: server.url })).rejects.toThrow(`No mockserver answers at ${server.url}.`);
});

test.for([
  [{ command: ["no-such-mockserver"] }, /put it on the PATH, or set MOCKSERVER_URL/],
  [{ args: ["slow-rnu"] }, /did not start[\s\S]*slow-run/],
  [{ url: "localhost:8000" }, /is not a mock's URL/],
] as const)("says why %j gives no mock", async ([options, words]) => {
  const error = await MockServer.start(JSON.parse(JSON.stringify(options))).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(MockError);
  expect(error.message).toMatch(words);
});
