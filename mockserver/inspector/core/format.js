// Numbers, times and JSON as people read them.

export const number = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 2 });
export const plural = (count, noun, nouns = `${noun}s`) => `${number(count)} ${count === 1 ? noun : nouns}`;
export const seconds = (value) => (value > 0 && value < 0.1 ? `${number(value * 1000)} ms` : `${number(value)} s`);
export const prettyJson = (value) => exactJson(value, 2);

/** Writes a BigInt digit for digit. */
export const exactJson = (value, indent) =>
  JSON.stringify(value, (_, each) => (typeof each === "bigint" ? JSON.rawJSON(String(each)) : each), indent);

/** Lays valid JSON out and changes nothing else, where parsing it would round numbers and drop repeated keys. */
export function indented(json) {
  let depth = 0;
  const lineBreak = (step) => `\n${"  ".repeat(Math.min((depth += step), 20))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[[\]{},:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return token + lineBreak(1);
    if (token === "}" || token === "]") return lineBreak(-1) + token;
    if (token === ",") return token + lineBreak(0);
    return token === ":" ? ": " : token.trim();
  });
}

/** A simulated moment, which is always in UTC, to the second. */
export const moment = (text) => text.slice(0, 19).replace("T", " ");

/** The journal's times are real, so they show in the reader's own zone. */
export const timeOfDay = (epochSeconds) => new Date(epochSeconds * 1000).toLocaleTimeString("en-GB");

export function secondsBetween(from, to) {
  const parse = (text) => Date.parse(/(Z|[+-]\d\d:\d\d)$/.test(text) ? text : `${text}Z`);
  return (parse(to) - parse(from)) / 1000;
}

/** A whole number that a double would round becomes a BigInt. */
export function parsedOrNull(text) {
  const exact = (_, value, { source } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value;
  try {
    return JSON.parse(text, /\d{16}/.test(text) ? exact : undefined);
  } catch {
    return null;
  }
}
