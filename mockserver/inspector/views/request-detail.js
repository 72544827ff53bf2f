// One request in full: its findings, what was sent, what came back, and how to send it again.

import { copy } from "../client/actions.js";
import { curlCommand } from "../client/curl.js";
import { hexEscape, readable } from "../core/bytes.js";
import { h } from "../core/dom.js";
import { indented, number, parsedOrNull, plural, prettyJson } from "../core/format.js";
import { linkTo } from "../core/route.js";
import { button, callout, code, codeBlock, disclosure, facts } from "./parts.js";

export const findingTone = ({ severity }) => (severity === "error" ? "bad" : "warning");

export function requestDetail(request, findings) {
  const { operation_id: run, nearest_miss: miss, replay } = request;
  const command = curlCommand(request);
  const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${readable(value)}`);
  const curlNote = [
    replay.has_stand_in && "The client's own credential is kept secret. Its stand-in has the same rights.",
    replay.is_body_masked && " A secret in the body is masked.",
    !replay.is_whole && " Put the whole body in body.json.",
  ];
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
        replay.body ? sentBody(replay) : h("p.muted", null, "No body."),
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
  const { rule, message, remedy, location, pointer, value } = finding;
  const place = pointer && ["At ", code(`${location} ${pointer}`), value && [": ", code(value)]];
  return callout(
    findingTone(finding),
    `${rule}: ${message}`,
    place && h("p", null, place),
    h("p", null, remedy),
  );
}

function reply({ status, is_open, reply: text, is_reply_whole, events }) {
  if (events.length) {
    return events.map(({ event, data }) =>
      disclosure(code(event), codeBlock(typeof data === "string" ? data : prettyJson(data))),
    );
  }
  if (text) return [codeBlock(parsedOrNull(text) === null ? text : indented(text)), !is_reply_whole && cutNote()];
  return h("p.muted", null, is_open ? "Nothing yet." : status ? "No body." : "The connection ended without a reply.");
}

const cutNote = () => h("p.muted.small", null, "Only the start is shown. The HAR has the rest.");

function sentBody({ body, body_size, is_whole }) {
  let hasEscapes = false;
  const text = readable(body, (byte) => {
    if (byte === 9) return "\t";
    hasEscapes = true;
    return hexEscape(byte);
  });
  const escapes = hasEscapes && [" ", code("\\xNN"), " stands for a byte that is invisible or not UTF-8."];
  return [
    codeBlock(text, { "aria-label": "Request body" }),
    h("p.muted.small", null, `${number(body_size)} bytes.`, escapes),
    !is_whole && cutNote(),
  ];
}
