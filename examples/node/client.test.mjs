// Run with: mockserver run --dialect both -- node --experimental-eventsource examples/node/client.test.mjs

import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "./client.mjs";

const url = process.env.ROBOSYSTEMS_API_URL;
let sandboxes = 0;

// The token's suffix picks a scenario, and a sandbox of the test's own.
function sandbox(scenario) {
  const name = `${scenario}~${++sandboxes}`;
  return { name, client: new Client({ url, token: `mock-admin~${name}`, graphId: "kg1a2b3c4d5e6f7a8b" }) };
}

test("follows a run through the stream", async () => {
  const steps = [];
  const answer = await sandbox("default").client.ask("What was Apple's revenue in Q4 2023?", (step) => steps.push(step));
  assert.match(answer.content, /\$89\.5 billion/);
  assert.deepEqual(steps, ["Thinking...", "Working (step 2)...", "Working (step 3)...", "Done"]);
});

test("marks a partial answer", async () => {
  assert.equal((await sandbox("credit-ceiling").client.ask("Compare five quarters")).isPartial, true);
});

for (const scenario of ["stream-drop", "stream-refused"]) {
  test(`gets the answer despite ${scenario}`, async () => {
    assert.match((await sandbox(scenario).client.ask("How are we doing?")).content, /made up/);
  });
}

test("reports a failed run", async () => {
  await assert.rejects(sandbox("run-fails").client.ask("How are we doing?"), /The graph is unavailable/);
});

test("waits for a held run, which the test releases", async () => {
  const { name, client } = sandbox("stuck-run");
  const release = () => fetch(`${url}/_mock/sandboxes/${name}/release`, { method: "POST" });
  const answer = await client.ask("How are we doing?", (step) => step === "Thinking..." && release());
  assert.equal(answer.content, "The run got there in the end.");
});
