// The driver of a function in this process. What it returns is its output, and it gives up by throwing.

import { inspect } from "node:util";
import { crashOf, isAssertion, plainText } from "./crashes.js";
import type { Case, Driver, Ending } from "./hunt.js";
import type { Sandbox } from "./sandbox.js";

/** `signal` is aborted when the case has hung. Return what a user would be shown. */
export type Hunted = (given: { mock: Sandbox; signal: AbortSignal }) => unknown;

// Nobody throws these to give up, but fetch says with a TypeError that the network failed.
const SLIP = /^(ReferenceError|RangeError|SyntaxError|TypeError(?!: (fetch failed|terminated)))/;

export function functionDriver(hunted: Hunted, timeout = 60): Driver {
  async function run({ mock, is_first }: Case, signal: AbortSignal): Promise<Ending> {
    try {
      return { outputs: { result: shown(await hunted({ mock, signal })) } };
    } catch (error) {
      if (is_first) throw error;
      const isCrash = isAssertion(error) || SLIP.test(String(error));
      return { exit_code: 1, outputs: { stderr: plainText(error) }, crash: isCrash ? await crashOf(error) : null };
    }
  }

  async function play(each: Case): Promise<Ending> {
    const [started, ended] = [performance.now(), new AbortController()];
    let stop = () => {};
    const hung = new Promise<Ending>((resolve) => {
      stop = () => resolve({ stopped_for: "timeout" });
    });
    const timer = setTimeout(stop, timeout * 1000);
    each.signal.addEventListener("abort", stop, { signal: ended.signal });
    try {
      const ending = await Promise.race([run(each, ended.signal), hung]);
      return { ...ending, seconds: (performance.now() - started) / 1000 };
    } finally {
      clearTimeout(timer);
      ended.abort();
    }
  }

  return {
    play,
    jobs: 32,
    terms: {
      client: "test",
      succeeds: "It returns",
      give_up: "To give up, throw an Error.",
      on_crash: "Handle this failure. To give up, throw an Error that says why.",
      name_output: "Return from the test what a user would be shown.",
      keep_state: "Make the client inside the test, so that no case sees another's state.",
      ends_well: "it returns",
      ends_badly: "it throws",
    },
  };
}

function shown(result: unknown): string {
  if (typeof result === "string" || result === undefined) return plainText(result ?? "");
  const plain = (_: string, value: unknown) => (value instanceof Map || value instanceof Set ? [...value] : value);
  try {
    return JSON.stringify(result, plain, 1) ?? "";
  } catch {
    return inspect(result, { depth: null, maxArrayLength: null, maxStringLength: null });
  }
}
