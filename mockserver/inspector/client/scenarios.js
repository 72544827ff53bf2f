// Reads the catalogue and its files.

import { state } from "../core/state.js";
import { control } from "./control.js";

export const loadScenarios = async () => (await control("GET", "/scenarios")).scenarios;

/** The scenario that the route names, or else the sandbox's own, or the first if that is a file of the user's. */
export function chosenScenario(route, sandbox, scenarios) {
  const named = (wanted) => scenarios.find(({ name }) => name === wanted);
  return route.params.scenario ? named(route.params.scenario) : (named(sandbox.scenario) ?? scenarios[0]);
}

/** {name, yaml}, or null where the view needs none. */
export function loadScenarioText(route, sandbox, scenarios, isStale) {
  const name = route.view === "scenarios" && chosenScenario(route, sandbox, scenarios)?.name;
  if (!name) return null;
  if (name === state.scenarioText?.name && !isStale) return state.scenarioText;
  return control("GET", `/scenarios/${encodeURIComponent(name)}`);
}
