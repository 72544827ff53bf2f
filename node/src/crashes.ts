// Tells a hunt where an error was thrown.

import { readFile } from "node:fs/promises";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import type { Ending } from "./hunt.js";

const FRAME = /(?:^\s*at (?:async )?(?:.*?\()?|@)((?:https?:\/\/|file:\/\/|\/|[A-Z]:[\\/]).*?):(\d+):(\d+)\)?$/gm;
const LONGEST_CODE = 160;

export const plainText = (error: unknown) => stripVTControlCharacters(String(error)).toWellFormed();

export function isAssertion(error: unknown): boolean {
  return error instanceof Error && (error.name === "AssertionError" || "matcherResult" in error);
}

/** `download` gives the text of a page's script. */
export async function crashOf(error: unknown, download?: (url: string) => Promise<string>) {
  const crash: NonNullable<Ending["crash"]> = { error: plainText(error), is_assertion: isAssertion(error) };
  const frames = [...String((error as Error)?.stack).matchAll(FRAME)];
  const [, where, line, column] = frames.find(([, file]) => !file.includes("node_modules")) ?? [];
  if (!where) return crash;
  const isServed = where.startsWith("http");
  const path = where.startsWith("file:") ? fileURLToPath(where) : where;
  const source = await (isServed ? download?.(path) : readFile(path, "utf8"))?.catch(() => "");
  const code = source?.split("\n")[Number(line) - 1] ?? "";
  const file = isServed ? new URL(path).pathname.slice(1) : relative(".", path).replaceAll("\\", "/");
  // A bundle's line is the whole program.
  const start = code.length > LONGEST_CODE ? Number(column) - 1 : 0;
  return { ...crash, place: `${file}:${line}`, code: plainText(code.slice(start, start + LONGEST_CODE).trim()) };
}
