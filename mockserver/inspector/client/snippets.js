// Ready-made clients for a sandbox, for the Connect dialog.

import { shellWord, utf8Bytes } from "../core/bytes.js";

/**
 * @typedef {object} Connection
 * @property {string} url
 * @property {string | null} key
 * @property {string | null} token
 * @property {string} graph
 * @property {Record<string, string>} headers Those that name the user and the sandbox.
 */

const QUESTION = "What is our cash runway?";

/** @param {string} text */
const word = (text) => shellWord(utf8Bytes(text));

/** @param {Connection} connection */
const runUrl = ({ url, graph }) => `${url}/v1/graphs/${encodeURIComponent(graph)}/operator?mode=sync`;

/**
 * A literal that Python and TypeScript read alike.
 * @param {Record<string, string>} headers
 */
function literal(headers) {
  const pairs = Object.entries(headers).map((pair) => pair.map((text) => JSON.stringify(text)).join(": "));
  return `{${pairs.join(", ")}}`;
}

/** @param {Connection} connection */
function curl(connection) {
  const headers = Object.entries({ ...connection.headers, "Content-Type": "application/json" });
  return [
    `curl ${word(runUrl(connection))}`,
    ...headers.map(([name, value]) => `-H ${word(`${name}: ${value}`)}`),
    `-d ${word(JSON.stringify({ message: QUESTION }))}`,
  ].join(" \\\n  ");
}

/**
 * The variables that `mockserver run` gives a command.
 * @param {Connection} connection
 */
function dotenv({ url, key, token, graph }) {
  const values = {
    ROBOSYSTEMS_API_URL: url,
    ROBOSYSTEMS_API_KEY: key,
    MOCKSERVER_TOKEN: token,
    MOCKSERVER_GRAPH_ID: graph,
  };
  return Object.entries(values)
    .flatMap(([name, value]) => (value ? [`${name}=${/^\w[\w~.:/-]*$/.test(value) ? value : word(value)}`] : []))
    .join("\n");
}

/** @param {Connection} connection */
function python({ url, graph, headers }) {
  return `# pip install robosystems-client
from robosystems_client.clients import RoboSystemsClientConfig, RoboSystemsClients
from robosystems_client.clients.operator_client import OperatorQueryRequest

headers = ${literal(headers)}
sdk = RoboSystemsClients(RoboSystemsClientConfig(${JSON.stringify(url)}, headers))
request = OperatorQueryRequest("${QUESTION}", enable_rag=True, force_extended_analysis=False)
print(sdk.operator.execute_query(${JSON.stringify(graph)}, request).content)`;
}

/** @param {Connection} connection */
function typescript(connection) {
  return `const response = await fetch(${JSON.stringify(runUrl(connection))}, {
  method: "POST",
  headers: ${literal({ ...connection.headers, "Content-Type": "application/json" })},
  body: JSON.stringify({ message: "${QUESTION}" }),
});
if (!response.ok) throw new Error(\`\${response.status}: \${await response.text()}\`);
const reply = await response.json();
// A run that takes over 50 seconds is answered with a 202, and links to follow.
console.log(response.status === 202 ? reply._links : reply.content);`;
}

/** @type {Record<string, (connection: Connection) => string>} */
export const SNIPPETS = { curl, ".env": dotenv, Python: python, TypeScript: typescript };
