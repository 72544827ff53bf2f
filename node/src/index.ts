export { type Control, MockError, type Schemas } from "./control.js";
export { functionDriver, type Hunted } from "./function-driver.js";
export { type Case, type Driver, type Ending, HuntError, type HuntOptions, type HuntReport, runHunt } from "./hunt.js";
export { type CheckOptions, FindingsError, Sandbox, type Scenario } from "./sandbox.js";
export { MockServer, type ServerOptions } from "./server.js";
