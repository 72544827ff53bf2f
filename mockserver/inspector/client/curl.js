// A recorded request as a shell command. The journal masks credentials, so the sandbox's own take their place.

import { LONGEST_BODY } from "./journal.js";

// Set by curl itself, or by a browser and of no effect here.
const NOISE = /^(host|connection|(content|transfer)-(length|encoding)|accept-(encoding|language)|sec-.*)$/;
const BROWSER_NOISE = ["user-agent", "referer", "cookie", "cache-control", "pragma"];
const MASK = /(rfs)?\*\*\*[0-9a-f]{6}/;
const CONTROL_CHARACTER = /[\x00-\x09\x0b-\x1f\x7f]/g;

export const isCutShort = (text) => text !== null && text.length >= LONGEST_BODY && [...text].length >= LONGEST_BODY;

export function curlCommand(request, sandbox) {
  const { method, headers, body } = request;
  const [key, token] = [sandbox.api_key ?? "YOUR_API_KEY", sandbox.token ?? "YOUR_TOKEN"];
  // A key that was sent as a token stays a key, so that the command repeats the mistake.
  const bearer = (mask) => (mask.startsWith("rfs") ? key : token);
  const unmasked = (name, value) => {
    if (name === "x-api-key") return value.replace(MASK, () => key);
    return name === "authorization" ? value.replace(MASK, bearer) : value;
  };
  const target = request.url.replace(/(?<=[?&]token=)[^&]+/, (mask) => encodeURIComponent(bearer(mask)));
  const url = location.origin + target.replace(/^\/?/, "/");

  const verb = { GET: body ? ["-X", "GET"] : [], HEAD: ["--head"] }[method] ?? ["-X", method];
  const flags = [request.path.endsWith("/stream") && "--no-buffer", /[[\]{}]/.test(url) && "--globoff"];
  const lines = [["curl", ...flags.filter(Boolean), ...verb, url]];
  for (const [name, value] of Object.entries(headers)) {
    if (NOISE.test(name) || BROWSER_NOISE.includes(name) || (name === "accept" && value === "*/*")) continue;
    lines.push(["-H", value ? `${name}: ${unmasked(name, value)}` : `${name};`]);
  }
  // Or curl would call the body a form.
  if (body && !headers["content-type"]) lines.push(["-H", "content-type:"]);
  if (body) lines.push(isCutShort(body) ? ["--data-binary", "@body.json"] : ["--data-raw", body]);
  return lines.map((words) => words.map(shellWord).join(" ")).join(" \\\n  ");
}

function shellWord(text) {
  if (/^[\w@%+:,./-]+$/.test(text)) return text;
  if (text.search(CONTROL_CHARACTER) < 0) return `'${text.replaceAll("'", "'\\''")}'`;
  // Pasted as it is, a control character would act on the terminal.
  const escape = (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return `$'${text.replace(/[\\'!]/g, escape).replace(CONTROL_CHARACTER, escape)}'`;
}
