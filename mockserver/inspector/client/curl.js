// A recorded request as a shell command. The server says which bytes to send, and with which credential.

import { hexEscape, shellWord } from "../core/bytes.js";
import { BASE_URL } from "./http.js";

// Set by curl itself, or by a browser and of no effect here.
const NOISE = /^(host|connection|(content|transfer)-(length|encoding)|accept-(encoding|language)|sec-.*)$/;
const BROWSER_NOISE = ["user-agent", "referer", "cookie", "cache-control", "pragma", "priority"];
const PAGE_NOISE = ["x-mock-life", "x-inspector-call"];

export function curlCommand(request) {
  const { method } = request;
  const { target, headers, body, is_whole } = request.replay;
  const url = BASE_URL + target.replace(/^\/?/, "/");

  const verb = { GET: body ? ["-X", "GET"] : [], HEAD: ["--head"] }[method] ?? ["-X", method];
  const flags = [
    request.path.endsWith("/stream") && "--no-buffer",
    /[[\]{}]/.test(url) && "--globoff",
    /\/\.\.?(\/|\?|$)/.test(target) && "--path-as-is",
  ];
  const lines = [["curl", ...flags.filter(Boolean), ...verb, url]];
  for (const [name, value] of Object.entries(headers)) {
    if (PAGE_NOISE.includes(name)) continue;
    if (NOISE.test(name) || BROWSER_NOISE.includes(name) || (name === "accept" && value === "*/*")) continue;
    lines.push(["-H", value ? `${name}: ${value}` : `${name};`]);
  }
  // Or curl would call the body a form.
  if (body && !headers["content-type"]) lines.push(["-H", "content-type:"]);
  // No argument of a command can hold a NUL, as UTF-16 has.
  const isPiped = is_whole && body?.includes("\0");
  if (!is_whole) lines.push(["--data-binary", "@body.json"]);
  else if (body) lines.push(isPiped ? ["--data-binary", "@-"] : ["--data-raw", body]);
  const command = lines.map((words) => words.map(shellWord).join(" ")).join(" \\\n  ");
  if (!isPiped) return command;
  return `printf '${body.replace(/[^\w ]/g, (byte) => hexEscape(byte.charCodeAt(0)))}' |\n${command}`;
}
