// The Traffic view: every client's requests, newest first, with findings beside those that caused them.

import { downloadHar } from "../client/actions.js";
import { USUAL_REQUESTS } from "../client/journal.js";
import { h } from "../core/dom.js";
import { number, plural, timeOfDay } from "../core/format.js";
import { linkTo, linkWith } from "../core/route.js";
import { state } from "../core/state.js";
import { connectButton } from "./connect.js";
import { badge, button, callout, code, empty, loading } from "./parts.js";
import { findingTone, requestDetail } from "./request-detail.js";

const MOST_OTHER_SANDBOXES = 8;
const REMARKS = { preflight_refused: ["bad", "CORS preflight refused"], hung_up: ["warning", "client hung up"] };

export function trafficView() {
  const { journal, route } = state;
  if (journal?.route.view !== "traffic") return loading();
  const { requests, findings, matched, dropped } = journal;
  const { request: chosen } = journal.route.params;
  const outOfSight = findings.filter((finding) => finding.exchanges.every((number) => number <= dropped));
  const showMore = h("a", { href: linkWith({ last: requests.length + USUAL_REQUESTS }) }, "Show older ones");
  return h(
    "div.stack",
    null,
    preflightNotice(journal.preflights),
    chosen &&
      chosen === route.params.request &&
      !journal.detail &&
      callout(
        "warning",
        `The journal has no request ${chosen}`,
        h("p", null, "It is too old to be kept, or from before a reset."),
      ),
    h(
      "section.card.flush",
      { "aria-label": "Requests" },
      toolbar(findings),
      requests.length ? h("ol.requests", null, requests.map(row).reverse()) : nothingToShow(),
      matched > requests.length &&
        h("p.card-foot.muted", null, `${number(requests.length)} of ${number(matched)} requests are listed. `, showMore),
      dropped > 0 && h("p.card-foot.muted", null, `The journal has dropped its oldest ${plural(dropped, "request")}.`),
    ),
    outOfSight.map(olderFinding),
    otherSandboxes(),
  );
}

function toolbar(findings) {
  const { run, only } = state.route.params;
  const { upTo, checked, unchecked } = state.journal;
  const newer = state.route.params.request ? state.sandbox.requests - upTo : 0;
  const filter = (label, href, isCurrent) => h("a.chip", { href, "aria-current": isCurrent }, label);
  return h(
    "div.card-head.row",
    null,
    h("h2", null, "Traffic"),
    filter("All", linkTo("traffic"), !run && !only),
    filter("With findings", linkTo("traffic", { only: "findings" }), Boolean(only)),
    run && filter("Of one run", linkTo("traffic", { run }), true),
    h("span.grow", null, checked > 0 && !findings.length && badge("good", "No findings")),
    newer > 0 && h("a", { href: linkWith({ request: null }) }, `Show ${plural(newer, "newer request")}`),
    unchecked > 0 && h("span.muted.small", null, `${plural(unchecked, "request")} not checked`),
    button("Download HAR", downloadHar),
  );
}

function row(request) {
  const { findings } = request;
  const { detail } = state.journal;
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
      request.resend_of && badge("fault", `browser's resend of ${request.resend_of}`),
      request.remark in REMARKS && badge(...REMARKS[request.remark]),
      findings.map((finding) => badge(findingTone(finding), finding.rule)),
    ),
    !isOpen && findings.map((finding) => h("span.finding-line", { class: findingTone(finding) }, finding.message)),
  );
  return h("li", { key: request.number }, summary, isOpen && detail?.number === request.number && requestDetail(detail, findings));
}

function statusBadge({ status, is_open }) {
  if (!status) return is_open ? badge("busy", "waits") : badge("bad", "none");
  return badge(status < 400 ? "good" : status < 500 ? "warning" : "bad", status);
}

function nothingToShow() {
  const { sandbox } = state;
  if (sandbox.requests) return empty("No request matches", h("a", { href: linkTo("traffic") }, "Show all requests"));
  const connect = connectButton({ "aria-label": "Connect a client" });
  return empty("No requests yet", "Point any client here, and its requests show as they arrive.", connect);
}

function olderFinding(finding) {
  const title = `${finding.rule}, in older requests: ${finding.message}`;
  return callout(findingTone(finding), title, h("p", null, code(finding.request)), h("p", null, finding.remedy));
}

function preflightNotice({ sandbox, refused }) {
  const line = ({ number, reason }) =>
    h("p", null, h("a", { href: linkTo("traffic", { request: number }, sandbox) }, `Request ${number}`), `: ${reason}`);
  const advice = `So the browser never sent the request itself. A preflight has no credential, so it is listed in ${sandbox}, whichever sandbox it was for.`;
  return refused.length > 0 && callout("bad", "A browser's CORS preflight was refused", h("p", null, advice), refused.map(line));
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
