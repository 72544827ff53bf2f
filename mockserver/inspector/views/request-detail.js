// One request in full: its findings, what was sent, what came back, and how to send it again.

import { copy } from "../client/actions.js";
import { curlCommand, isCutShort } from "../client/curl.js";
import { h } from "../core/dom.js";
import { parsedOrNull, plural, prettyJson } from "../core/format.js";
import { linkTo } from "../core/route.js";
import { state } from "../core/state.js";
import { button, callout, code, codeBlock, disclosure, facts } from "./parts.js";

export const findingTone = ({ severity }) => (severity === "error" ? "bad" : "warning");

export function requestDetail(request, findings) {
  const { operation_id: run, nearest_miss: miss, body } = request;
  const command = curlCommand(request, state.sandbox);
  const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}`);
  const curlNote = `It carries this sandbox's own credential.${isCutShort(body) ? " Put the whole body in body.json." : ""}`;
  return h(
    "div.stack.request-detail",
    { onmount: (element) => element.parentElement.scrollIntoView({ block: "nearest" }) },
    findings.map(findingCallout),
    facts({
      Operation: request.operation,
      Run: run && h("a", { href: linkTo("runs", { run }) }, code(run)),
      Rule: request.rule,
      "Nearest rule": miss && `${miss.rule}: ${miss.reasons.join("; ")}`,
      Note: request.note,
    }),
    h(
      "div.halves",
      null,
      h(
        "div.stack.tight",
        null,
        h("h3", null, "Request"),
        body ? bodyBlock(body) : h("p.muted", null, "No body."),
        disclosure(plural(headers.length, "header"), codeBlock(headers.join("\n"))),
        h(
          "div.row",
          null,
          button("Copy as curl", () => copy(command)),
          h("span.muted.small", null, curlNote),
        ),
        codeBlock(command, { "aria-label": "curl command" }),
      ),
      h("div.stack.tight", null, h("h3", null, "Reply"), reply(request)),
    ),
  );
}

function findingCallout(finding) {
  const { rule, message, remedy, location, pointer, value, count } = finding;
  // A finding keeps the place and value of the first time only.
  const place = pointer && [
    count > 1 ? "First seen at " : "At ",
    code(`${location} ${pointer}`),
    value && [": ", code(value)],
  ];
  return callout(
    findingTone(finding),
    [`${rule}: ${message}`, count > 1 && ` (${plural(count, "time")})`],
    place && h("p", null, place),
    h("p", null, remedy),
  );
}

function reply({ status, is_open, reply: text, events }) {
  if (events.length) {
    return events.map(({ event, data }) =>
      disclosure(code(event), codeBlock(typeof data === "string" ? data : prettyJson(data))),
    );
  }
  if (text) return bodyBlock(text);
  return h("p.muted", null, is_open ? "Nothing yet." : status ? "No body." : "The connection ended without a reply.");
}

function bodyBlock(text) {
  const parsed = parsedOrNull(text);
  return [
    codeBlock(parsed === null ? text : prettyJson(parsed)),
    isCutShort(text) && h("p.muted.small", null, "Only the start is shown. The HAR has the rest."),
  ];
}
