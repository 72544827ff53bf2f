// Starts and stops the mock, or joins one that is running.

import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { body, type Control, controlClient, MockError, type Schemas } from "./control.js";
import { Sandbox } from "./sandbox.js";

const START_MS = 60_000;

export interface ServerOptions {
  /** A mock that is running. Default: `MOCKSERVER_URL`, and without that one is started. */
  url?: string;
  /** Its `--control-token`. Default: `MOCKSERVER_CONTROL_TOKEN`. */
  token?: string;
  /** What starts it. Default: `["mockserver"]`, from the PATH. */
  command?: string[];
  /** More arguments of `mockserver serve`, such as a scenario file or `--port 8000`. */
  args?: string[];
}

export class MockServer {
  readonly control: Control;
  readonly #child: ChildProcess | undefined;

  private constructor(
    readonly url: string,
    token: string | undefined,
    child?: ChildProcess,
  ) {
    this.control = controlClient(url, token);
    this.#child = child;
  }

  static async start(options: ServerOptions = {}): Promise<MockServer> {
    const { url = process.env.MOCKSERVER_URL, token = process.env.MOCKSERVER_CONTROL_TOKEN } = options;
    if (url) {
      if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
        throw new MockError(`"${url}" is not a mock's URL. Write one such as http://localhost:8000.`);
      }
      const server = new MockServer(url.replace(/\/+$/, ""), token);
      await server.control.GET("/health");
      return server;
    }
    const [program = "mockserver", ...words] = options.command ?? [];
    const child = spawn(program, [...words, "serve", "--quiet", "--port", "0", ...(options.args ?? [])], {
      env: { ...process.env, MOCKSERVER_CONTROL_TOKEN: token },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const end = () => child.kill();
    process.once("exit", end);
    child.once("close", () => process.off("exit", end));
    return new MockServer(await announcedUrl(child, program), token, child);
  }

  /** A fresh sandbox, with its own credentials, runs and journal. */
  async sandbox(settings: Schemas["SandboxSettings"] = {}): Promise<Sandbox> {
    const params = { path: { name: `test-${randomUUID()}` } };
    const state = await body(this.control.PUT("/sandboxes/{name}", { params, body: settings }));
    return new Sandbox(this, state, settings);
  }

  /** Ends the mock, if `start` started it. */
  async stop(): Promise<void> {
    if (this.#child?.kill()) await once(this.#child, "exit");
  }
}

function announcedUrl(child: ChildProcess, program: string): Promise<string> {
  let printed = "";
  const watchdog = setTimeout(() => child.kill("SIGKILL"), START_MS);
  return new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding("utf8").on("data", (text) => {
        printed += text;
        const url = /mockserver listening on (\S+)\s/.exec(printed)?.[1];
        if (!url) return;
        // What it says from now on is about its own failures.
        child.stderr?.removeAllListeners("data").on("data", (more) => process.stderr.write(more));
        resolve(url);
      });
    }
    child.once("error", (error) => {
      const remedy = "Install mockserver and put it on the PATH, or set MOCKSERVER_URL to one that is running.";
      reject(new MockError(`Can't start "${program}" (${error.message}). ${remedy}`, { cause: error }));
    });
    child.once("close", () => reject(new MockError(`"${program}" did not start.\n${printed.trim()}`)));
  }).finally(() => clearTimeout(watchdog));
}
