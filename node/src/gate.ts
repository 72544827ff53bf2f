// The files of a hunt: its accepted bugs, and its reports.

import { createHash } from "node:crypto";
import { appendFile, mkdir, open, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Schemas } from "./control.js";

type AcceptedFile = Schemas["AcceptedFile"];
const LOCK_MS = 30_000;

export async function readAccepted(name: string, mayBeMissing = false): Promise<AcceptedFile> {
  const bytes = await readFile(name).catch((error) => {
    if (mayBeMissing && error.code === "ENOENT") return Buffer.alloc(0);
    throw new Error(`${name} can't be read (${error.code}). Check the path, or let updateAccepted make the file.`);
  });
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  try {
    return { name, text: new TextDecoder(encoding, { fatal: true }).decode(bytes) };
  } catch {
    throw new Error(`${name} is not ${encoding.toUpperCase()} text. Save it as UTF-8.`);
  }
}

/** Workers that share the file take turns: each makes its next version, which only one can at a time. */
export async function updateAccepted(name: string, update: (file: AcceptedFile) => Promise<AcceptedFile>) {
  await mkdir(dirname(name), { recursive: true });
  const next = `${name}.next`;
  const file = await createAlone(next);
  try {
    await file.writeFile((await update(await readAccepted(name, true))).text).finally(() => file.close());
    await rename(next, name);
  } catch (error) {
    await file.close();
    await rm(next);
    throw error;
  }
}

async function createAlone(name: string) {
  for (let waited = 0; waited < LOCK_MS; waited += 50) {
    const file = await open(name, "wx").catch((error) => (error.code === "EEXIST" ? null : Promise.reject(error)));
    if (file) return file;
    await setTimeout(50);
  }
  throw new Error(`${name} is in the way. If no other hunt is updating the accepted bugs, delete it.`);
}

export async function writeReports(
  test: string,
  { github, reports, shard }: { github?: boolean; reports?: string; shard?: string },
  read: (format: "json" | "junit" | "html" | "github" | "summary") => Promise<string>,
) {
  if (github) {
    // Not through the console, whose lines a runner may indent or hold back.
    process.stdout.write(`\n${await read("github")}`);
    if (process.env.GITHUB_STEP_SUMMARY) await appendFile(process.env.GITHUB_STEP_SUMMARY, await read("summary"));
  }
  if (reports) {
    const digest = createHash("sha256").update(`${test} ${shard}`).digest("hex").slice(0, 6);
    const stem = join(reports, `${test.replace(/[^A-Za-z0-9]+/g, "-").slice(-100)}-${digest}`);
    await mkdir(reports, { recursive: true });
    await writeFile(`${stem}.xml`, await read("junit"));
    await writeFile(`${stem}.json`, await read("json"));
    await writeFile(`${stem}.html`, await read("html"));
  }
}
