// The Traffic view: every client's requests, newest first, with findings beside those that caused them.

import { downloadHar } from "../client/actions.js";
import { standingFindings } from "../client/journal.js";
import { h } from "../core/dom.js";
import { number, plural, timeOfDay } from "../core/format.js";
import { linkTo, linkWith } from "../core/route.js";
import { state } from "../core/state.js";
import { badge, button, callout, code, empty, facts, loading } from "./parts.js";
import { findingTone, requestDetail } from "./request-detail.js";

const MOST_OTHER_SANDBOXES = 8;

export function trafficView() {
  const { journal, sandbox, route } = state;
  if (!journal?.hasBodies) return loading();
  const { run, only, request: chosen } = route.params;
  const findings = standingFindings();
  const findingsOf = (request) => findings.filter(({ exchanges }) => exchanges.includes(request.number));
  const shown = journal.requests
    .filter((request) => (!run || request.operation_id === run) && (!only || findingsOf(request).length))
    .reverse();
  const outOfSight = findings.filter(
    (finding) => !finding.exchanges.some((number) => number >= journal.requests[0]?.number),
  );
  const isChosenGone = chosen && !journal.requests.some((request) => String(request.number) === chosen);
  return h(
    "div.stack",
    null,
    isChosenGone &&
      callout(
        "warning",
        `Request ${chosen} is not among the latest`,
        h("p", null, "It is too old to list, or from before a reset."),
      ),
    h(
      "section.card.flush",
      { "aria-label": "Requests" },
      toolbar(findings),
      shown.length
        ? h(
            "ol.requests",
            null,
            shown.map((request) => row(request, findingsOf(request))),
          )
        : nothingToShow(),
      sandbox.requests > journal.requests.length &&
        h(
          "p.card-foot.muted",
          null,
          `The latest ${number(journal.requests.length)} of ${number(sandbox.requests)} requests are listed. Download the HAR for more.`,
        ),
    ),
    outOfSight.map(olderFinding),
    otherSandboxes(),
  );
}

function toolbar(findings) {
  const { run, only } = state.route.params;
  const filter = (label, href, isCurrent) => h("a.chip", { href, "aria-current": isCurrent }, label);
  return h(
    "div.card-head.row",
    null,
    h("h2", null, "Traffic"),
    filter("All", linkTo("traffic"), !run && !only),
    filter("With findings", linkTo("traffic", { only: "findings" }), Boolean(only)),
    run && filter("Of one run", linkTo("traffic", { run }), true),
    h("span.grow", null, state.sandbox.requests > 0 && !findings.length && badge("good", "No findings")),
    button("Download HAR", downloadHar),
  );
}

function row(request, findings) {
  const isOpen = String(request.number) === state.route.params.request;
  const summary = h(
    "a.request",
    { href: linkWith({ request: isOpen ? null : request.number }), "aria-expanded": isOpen },
    h("span.number", null, request.number),
    h("span.time", null, timeOfDay(request.time)),
    statusBadge(request),
    h("code.target", null, h("strong", null, request.method), " ", request.url),
    h(
      "span.row.marks",
      null,
      request.is_open && request.status && badge("busy", "open"),
      request.fault && badge("fault", `fault: ${request.fault}`),
      findings.map((finding) => badge(findingTone(finding), finding.rule)),
    ),
    !isOpen && findings.map((finding) => h("span.finding-line", { class: findingTone(finding) }, finding.message)),
  );
  return h("li", { key: request.number }, summary, isOpen && requestDetail(request, findings));
}

function statusBadge({ status, is_open }) {
  if (!status) return is_open ? badge("busy", "waits") : badge("bad", "none");
  return badge(status < 400 ? "good" : status < 500 ? "warning" : "bad", status);
}

function nothingToShow() {
  const { sandbox } = state;
  if (sandbox.requests) return empty("No request matches", h("a", { href: linkTo("traffic") }, "Show all requests"));
  const access = facts({
    URL: code(location.origin),
    "API key": code(sandbox.api_key ?? "none"),
    Graph: code(sandbox.graph_id ?? "none"),
  });
  return [
    empty("No requests yet", "Point any client here, and its requests show as they arrive."),
    h("div.card-foot", null, access),
  ];
}

function olderFinding(finding) {
  const title = `${finding.rule}, in older requests: ${finding.message}`;
  return callout(findingTone(finding), title, h("p", null, code(finding.request)), h("p", null, finding.remedy));
}

function otherSandboxes() {
  const busy = state.server.sandboxes.filter(({ name, requests }) => requests && name !== state.sandbox.name);
  const link = ({ name, requests }) =>
    h("a.chip", { key: name, href: linkTo("traffic", {}, name) }, `${name} · ${plural(requests, "request")}`);
  const more = busy.length - MOST_OTHER_SANDBOXES;
  return (
    busy.length > 0 &&
    h(
      "p.row.muted",
      null,
      "Traffic in other sandboxes:",
      busy.slice(0, MOST_OTHER_SANDBOXES).map(link),
      more > 0 && `and ${number(more)} more`,
    )
  );
}
