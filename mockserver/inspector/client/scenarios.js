// Reads the catalogue and its files.

import { control, inspectorPath } from "./control.js";

export const loadScenarios = async () => (await control("GET", "/scenarios")).scenarios;

/** {name, yaml} of the scenario that the route names, or else of the sandbox's own. Null where the view needs none. */
export async function loadScenarioText({ route, sandbox, scenarios, scenarioText, catalogueVersion }) {
  const { scenario } = route.params;
  if (route.view !== "scenarios" || (scenario && !scenarios.some(({ name }) => name === scenario))) return null;
  const path = scenario ? `/scenarios/${encodeURIComponent(scenario)}` : `${inspectorPath(sandbox.name)}/scenario`;
  const version = [path, sandbox.life, catalogueVersion].join();
  return version === scenarioText?.version ? scenarioText : { ...(await control("GET", path)), scenario, version };
}
