// The Audit log view: a graph's writes, filtered and a page at a time.

import { AUDIT_FILTERS, showAuditPage } from "../client/audit.js";
import { mayHaveRun } from "../client/runs.js";
import { h } from "../core/dom.js";
import { moment, plural } from "../core/format.js";
import { go, linkTo, linkWith } from "../core/route.js";
import { state } from "../core/state.js";
import {
  badge,
  button,
  callout,
  code,
  empty,
  field,
  graphChoices,
  jsonDisclosure,
  loading,
  onSubmit,
  select,
  table,
} from "./parts.js";

const COLUMNS = ["Time (UTC)", "Operation", "Status", "Surface", "User", "Run"];
const SURFACES = [["", "any"], "api", "mcp", "operator"];
const TONES = { completed: "good", failed: "bad" };

const isFiltered = () => AUDIT_FILTERS.some((name) => state.route.params[name]);
const unfiltered = () => linkTo("audit", { graph: state.route.params.graph });

export function auditView() {
  const { audit } = state;
  return h(
    "div.stack",
    null,
    filterForm(),
    h(
      "section.card.flush",
      { "aria-label": "Audit log", "aria-busy": !audit || Boolean(audit.isLoading), tabindex: -1 },
      pager(audit),
      // After a reset, or a server that was away, nothing has asked for a page yet.
      audit ? entries(audit) : h("div", { key: "unasked", onmount: () => showAuditPage({ afresh: true }) }, loading()),
    ),
  );
}

function showAfresh(link) {
  if (link === linkWith({})) showAuditPage({ afresh: true });
  else go(link);
}

function filterForm() {
  const { sandbox, route } = state;
  const { params } = route;
  const text = (name, placeholder) => h("input", { name, value: params[name] ?? "", placeholder, autocomplete: "off" });
  const time = (name) => h("input", { name, type: "datetime-local", value: params[name]?.replace(/Z$/, "") ?? "" });
  const inUtc = (value) => value && `${value.length === 16 ? `${value}:00` : value}Z`;
  const apply = ({ since, until, ...values }) => {
    const trimmed = Object.entries(values).map(([name, value]) => [name, value.trim()]);
    showAfresh(linkTo("audit", { ...Object.fromEntries(trimmed), since: inUtc(since), until: inUtc(until) }));
  };
  return h(
    "form.card.filters",
    { "aria-label": "Filters", tabindex: -1, onsubmit: onSubmit(apply) },
    field("Graph", select({ name: "graph", value: params.graph ?? sandbox.graph_id }, graphChoices(sandbox))),
    field("Surface", select({ name: "surface", value: params.surface ?? "" }, SURFACES)),
    field("Operation", text("operation_name", "any")),
    field("User", text("user_id", "any")),
    field("Run", text("operation_id", "any")),
    field("Since (UTC)", time("since")),
    field("Until (UTC)", time("until")),
    h(
      "div.row",
      null,
      h("button.primary.grow", null, "Filter"),
      isFiltered() && h("a.button", { href: unfiltered() }, "Clear"),
    ),
  );
}

function pager(audit) {
  const { page, place, isLoading } = audit ?? {};
  const { cursor } = state.route.params;
  // Not `disabled`, which would drop the keyboard's focus on reaching the last page.
  const turn = (label, isPossible, to) =>
    button(label, () => isPossible && !isLoading && go(linkWith({ cursor: to })), { "aria-disabled": !isPossible });
  const position =
    page &&
    `${place?.number ? `Page ${place.number}` : "A later page"} · ${plural(page.entries.length, "entry", "entries")}`;
  return h(
    "div.card-head.row",
    null,
    h("h2", null, "Audit log"),
    h("span.muted.grow", { "aria-live": "polite" }, position),
    button("Refresh", () => showAuditPage({ afresh: true })),
    turn(cursor && !place ? "Newest" : "Newer", Boolean(cursor), place?.newerCursor),
    turn("Older", Boolean(page?.next_cursor), page?.next_cursor),
  );
}

function entries({ page, error }) {
  if (error) {
    const title =
      error.status >= 400 ? `The audit log was refused with a ${error.status}` : "The audit log could not be read";
    return h("div.card-foot", null, callout("bad", title, h("p", null, error.message)));
  }
  if (!page) return loading();
  if (page.entries.length) return table("Audit entries", COLUMNS, page.entries.map(row));
  if (isFiltered()) return empty("No entry matches", h("a", { href: unfiltered() }, "Clear the filters"));
  return empty("Nothing has been written to this graph", "The writes of an author or mapping run show here.");
}

function row(entry) {
  const cells = [
    h("time", { datetime: entry.occurred_at }, moment(entry.occurred_at)),
    jsonDisclosure(entry.operation_name, entry),
    [badge(TONES[entry.status] ?? "plain", entry.status), " ", entry.error_code && code(entry.error_code)],
    entry.surface,
    entry.user_id,
    entry.operation_id && runLink(entry.operation_id),
  ];
  return { key: entry.id, cells };
}

function runLink(id) {
  if (mayHaveRun(state.runs, id)) return h("a", { href: linkTo("runs", { run: id }), title: id }, "Open the run");
  // Generated history names runs that never ran here.
  const href = linkTo("audit", { graph: state.route.params.graph, operation_id: id });
  return h("a.muted", { href, title: `Show only the writes of ${id}` }, code(`…${id.slice(-8)}`));
}
