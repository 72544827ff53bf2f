// One sandbox of the mock: its credentials, and the commands that steer and check it.

import { body, type Control, type Schemas } from "./control.js";
import type { operations } from "./schema.js";

type Sent<Id extends "addRun" | "addFault"> = operations[Id]["requestBody"]["content"]["application/json"];

/** A scenario's name, or its keys. */
export type Scenario = NonNullable<Schemas["SandboxSettings"]["scenario"]>;

export interface CheckOptions {
  /** Fails on warnings too. */
  strict?: boolean;
  /** Rules to switch on. */
  enable?: string[];
  /** Rules to switch off. */
  ignore?: string[];
}

/** The client's traffic broke the contract. */
export class FindingsError extends Error {
  override name = "FindingsError";
}

export class Sandbox {
  /** The base URL to give a client. */
  readonly url: string;
  /** For all other commands: pass `params` with each. */
  readonly control: Control;
  readonly params: { path: { name: string } };
  #state: Schemas["SandboxState"];
  readonly #settings: Schemas["SandboxSettings"];

  constructor(server: { url: string; control: Control }, state: Schemas["SandboxState"], settings = {}) {
    this.#settings = settings;
    this.url = server.url;
    this.control = server.control;
    this.params = { path: { name: state.name } };
    this.#state = state;
  }

  get apiKey(): string {
    return this.#access("api_key");
  }

  get token(): string {
    return this.#access("token");
  }

  get email(): string {
    return this.#access("email");
  }

  get password(): string {
    return this.#access("password");
  }

  get graphId(): string {
    return this.#access("graph_id");
  }

  #access(key: "api_key" | "token" | "email" | "password" | "graph_id"): string {
    const value = this.#state[key];
    if (value === null) throw new Error(`The scenario has no ${key} to offer. Add users and graphs to it.`);
    return value;
  }

  /** Another user's key, token or password, with the suffix that leads to this sandbox. */
  credential(text: string): string {
    return `${text}~${this.#state.name}`;
  }

  /** Starts afresh in another scenario. */
  async use(scenario: Scenario): Promise<void> {
    const settings = { ...this.#settings, scenario };
    this.#state = await body(this.control.PUT("/sandboxes/{name}", { params: this.params, body: settings }));
  }

  async addRun(rule: Sent<"addRun">): Promise<void> {
    await this.control.POST("/sandboxes/{name}/runs", { params: this.params, body: rule });
  }

  async addFault(fault: Sent<"addFault">): Promise<void> {
    await this.control.POST("/sandboxes/{name}/faults", { params: this.params, body: fault });
  }

  /** Moves the clock, by seconds or by a text such as "5m". */
  async advance(duration: string | number): Promise<void> {
    await this.control.POST("/sandboxes/{name}/clock", { params: this.params, body: { advance: duration } });
  }

  /** Lets runs past a hold, or past any. */
  async release(hold?: string): Promise<void> {
    await this.control.POST("/sandboxes/{name}/release", { params: this.params, body: { hold } });
  }

  async requests(): Promise<Schemas["RecordedRequest"][]> {
    return (await body(this.control.GET("/sandboxes/{name}/requests", { params: this.params }))).requests;
  }

  /** Throws a FindingsError if the traffic so far breaks the contract, or if there was none to check. */
  async check(options: CheckOptions = {}): Promise<void> {
    const route = "/sandboxes/{name}/findings";
    const report = await body(this.control.GET(route, { params: { ...this.params, query: options } }));
    if (typeof report !== "string" && report.passed) return;
    const params = { ...this.params, query: { ...options, format: "text" as const } };
    throw new FindingsError((await body(this.control.GET(route, { params, parseAs: "text" }))).trim());
  }

  async delete(): Promise<void> {
    await this.control.DELETE("/sandboxes/{name}", { params: this.params });
  }
}
