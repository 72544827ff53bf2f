// What the journal knows of faults on some requests. A page can't see for itself that the browser sent a call twice.

/** @import { RequestRow } from "../client/types.js" */
import { h } from "../core/dom.js";
import { seconds } from "../core/format.js";
import { linkTo } from "../core/route.js";
import { code } from "./parts.js";

const MOST_LINES = 5;

/**
 * A line for each request that met a fault, was a resend or has a remark.
 * @param {RequestRow[]} requests
 */
export function troubleLines(requests) {
  const troubled = requests.filter(({ fault, resend_of, remark }) => fault || resend_of || remark);
  const lines = troubled.slice(0, MOST_LINES).map(line);
  if (troubled.length > MOST_LINES) lines.push(h("p", null, `${troubled.length - MOST_LINES} more are under Traffic.`));
  return lines;
}

/** @param {RequestRow} request */
function line(request) {
  const { number, method, url, fault, resend_of: first } = request;
  const name = h("a", { href: linkTo("traffic", { request: number }) }, `Request ${number}`);
  return h(
    "p",
    { key: `request ${number}` },
    name,
    first
      ? ` is the browser's own resend of request ${first}, made as a kept-alive connection was cut. It `
      : [" (", code(`${method} …/${url.split("?")[0].split("/").at(-1)}`), ") "],
    fault && ["met the fault ", code(fault), " and "],
    outcome(request),
  );
}

/** @param {RequestRow} request */
function outcome({ status, is_open, remark, seconds: waited }) {
  if (remark === "hung_up") return `had no reply yet when its client hung up, after ${seconds(waited ?? 0)}.`;
  if (remark === "deduplicated") return "repeated one of the last 30 seconds, so the API gave back the first run.";
  if (remark === "sync_202") {
    return "got a 202, though it was a sync call: that waits at most 50 s, and not for a run that asks a question.";
  }
  if (status) return `got a ${status}.`;
  return is_open ? "has no reply yet." : "got no reply.";
}
