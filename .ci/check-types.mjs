// Runs `tsc --checkJs`, and reports its errors in all but the files and folders that biome.json exempts with a "!".
// Excluding them in tsconfig.json would not do: tsc also checks each file that another imports.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** @type {string[]} */
const patterns = JSON.parse(readFileSync("biome.json", "utf8")).files.includes;
const exempt = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1));

const tsc = spawnSync("node_modules/.bin/tsc", ["--checkJs", "--pretty", "false"], { encoding: "utf8" });
if (tsc.error) throw tsc.error;

// An error starts with "path(line,column)", and its further lines are indented.
const errors = tsc.stdout.split(/^(?=\S)/m).filter(Boolean);
const reported = errors.filter(
  (error) => !exempt.some((path) => error.startsWith(`${path}(`) || error.startsWith(`${path}/`)),
);
const crashed = tsc.status !== 0 && (errors.length === 0 || tsc.stderr !== "");
process.stdout.write(reported.join("") + tsc.stderr);
process.exitCode = crashed || reported.length > 0 ? 1 : 0;
