// Numbers, times and JSON as people read them.

export const number = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 2 });
export const plural = (count, noun, nouns = `${noun}s`) => `${number(count)} ${count === 1 ? noun : nouns}`;
export const seconds = (value) => `${number(value)} s`;
export const prettyJson = (value) => JSON.stringify(value, null, 2);

/** A simulated moment, which is always in UTC, to the second. */
export const moment = (text) => text.slice(0, 19).replace("T", " ");

/** The journal's times are real, so they show in the reader's own zone. */
export const timeOfDay = (epochSeconds) => new Date(epochSeconds * 1000).toLocaleTimeString("en-GB");

export function secondsBetween(from, to) {
  const parse = (text) => Date.parse(/(Z|[+-]\d\d:\d\d)$/.test(text) ? text : `${text}Z`);
  return (parse(to) - parse(from)) / 1000;
}

export function parsedOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
