import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, describe, onTestFinished, vi } from "vitest";
import { withSandbox } from "../src/fixtures.js";
import { functionDriver, type Hunted, type HuntOptions, type MockServer, runHunt } from "../src/index.js";
import { expect, hunt, test } from "../src/vitest.js";
import { ask, call } from "./client.js";

vi.setConfig({ testTimeout: 60_000 });
afterEach(() => vi.unstubAllEnvs());

describe("the mock fixture", () => {
  test("takes a scenario and a scripted run", async ({ mock }) => {
    await mock.use({ graphs: [{ id: "*", credits: 0 }] });
    expect((await ask(mock)).status).toBe(402);
    await mock.use("default");
    await mock.addRun({ answer: { content: "Very well." } });
    expect((await (await ask(mock)).json()).content).toBe("Very well.");
    expect(await mock.requests()).toHaveLength(1);
  });

  test.fails("fails a test that breaks the contract", async ({ mock }) => {
    await ask(mock, { message: 5 });
  });

  test("fails on a warning only if it is strict, and on no traffic", async ({ mockServer }) => {
    const misspelt = (options = {}) =>
      withSandbox(mockServer, options, async (mock) => (await ask(mock, { message: "Hello", max_credit: 5 })).ok);
    await misspelt();
    await misspelt({ strict: true, ignore: ["unknown-field"] });
    vi.stubEnv("MOCKSERVER_STRICT", "1");
    await expect(misspelt()).rejects.toThrow(/unknown-field[\s\S]*max_credits/);
    await expect(withSandbox(mockServer, {}, async () => true)).rejects.toThrow(/no request/i);
    expect((await mockServer.control.GET("/sandboxes")).data?.sandboxes).toHaveLength(1);
  });
});

describe("a hunt", () => {
  const small: HuntOptions = { dialects: ["reference"], onlyRoutes: ["getGraphs"], pairs: false };
  const careful: Hunted = async ({ mock }) => {
    const reply = await call(mock, "");
    const listed = await reply.json().catch(() => null);
    if (!reply.ok || !listed?.graphs) throw new Error(`No list came: ${reply.status}`);
    return listed.graphs.map((graph: { graphId: string }) => graph.graphId);
  };
  const careless: Hunted = async ({ mock }) => {
    const { graphs } = await (await call(mock, "")).json().catch(() => ({}));
    return graphs.length;
  };
  const run = async (server: MockServer, hunted: Hunted, options: HuntOptions = {}, name = "lists") =>
    (await runHunt(server, name, functionDriver(hunted, options.timeout), { ...small, ...options })).report;

  async function folder() {
    const path = await mkdtemp(join(tmpdir(), "mockserver-"));
    onTestFinished(() => rm(path, { recursive: true }));
    return path;
  }

  hunt("passes a careful client", careful, { ...small, requireComplete: true });

  test("finds a crash with its line, and writes each report", async ({ mockServer }) => {
    const reports = await folder();
    vi.stubEnv("GITHUB_STEP_SUMMARY", join(reports, "summary.md"));
    const printed = vi.spyOn(process.stdout, "write").mockReturnValue(true);
    const report = await run(mockServer, careless, { reports, github: true });
    const annotations = printed.mock.calls.join();
    printed.mockRestore();
    expect(report).toMatchObject({ passed: false, complete: true, bugs: [{ rule: "crash" }] });
    const [{ id, user }] = report.bugs;
    expect(user).toMatch(/^It crashes at test\/vitest.test.ts:\d+: TypeError/);
    expect(annotations).toMatch(new RegExp(`^::error .*title=${id}::`, "m"));
    const files = await readdir(reports);
    expect(files.map((name) => name.split(".")[1])).toEqual(["html", "json", "xml", "md"]);
    for (const name of files) expect(await readFile(join(reports, name), "utf8")).toContain(id);
  });

  test("finds a hang", async ({ mockServer }) => {
    const patient: Hunted = async ({ mock, signal }) => {
      const reply = await fetch(`${mock.url}/v1/graphs`, { headers: { "X-API-Key": mock.apiKey }, signal });
      if (!(await reply.text()).includes("graphId")) throw new Error("No list came");
    };
    const { bugs } = await run(mockServer, patient, { timeout: 1.5 });
    expect(bugs.map((bug) => bug.rule)).toContain("hang");
  });

  test("shares an accepted file with other hunts, and keeps its reasons", async ({ mockServer }) => {
    const accepted = join(await folder(), "known.yaml");
    await expect(run(mockServer, careless, { accepted })).rejects.toThrow(/known.yaml can't be read/);
    await writeFile(accepted, "\ufeffbugs:\r\n- {id: old, test: other, reason: café}\r\n", "utf16le");
    vi.stubEnv("MOCKSERVER_HUNT_UPDATE_ACCEPTED", "1");
    await Promise.all(["one", "two"].map((name) => run(mockServer, careless, { accepted }, name)));
    vi.unstubAllEnvs();
    expect((await readFile(accepted, "utf8")).match(/test: \w+|café/g)).toEqual([
      "test: one",
      "test: other",
      "café",
      "test: two",
    ]);
    const reports = await Promise.all(["one", "new"].map((name) => run(mockServer, careless, { accepted }, name)));
    expect(reports.map((each) => each.passed)).toEqual([true, false]);
  });

  test("splits into shards", async ({ mockServer }) => {
    const reports = await Promise.all(["1/1", "1/2", "2/2"].map((shard) => run(mockServer, careful, { shard })));
    const [whole, first, second] = reports.map((each) => each.cases);
    expect([first + second, first > 0, second > 0]).toEqual([whole, true, true]);
  });

  test("throws the error of a client that fails with no fault, and leaves nothing behind", async ({ mockServer }) => {
    await expect(run(mockServer, () => Promise.reject(new Error("Not set up")))).rejects.toThrow("Not set up");
    expect((await mockServer.control.GET("/sandboxes")).data?.sandboxes).toHaveLength(1);
  });
});
