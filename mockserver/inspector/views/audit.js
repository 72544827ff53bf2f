// The Audit log view: a graph's writes, filtered and a page at a time.

import { AUDIT_FILTERS } from "../client/audit.js";
import { h } from "../core/dom.js";
import { moment, plural } from "../core/format.js";
import { refresh } from "../core/refresh.js";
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
// Leaving a filter changes the address, a moment before the click that took the focus away.
const isCurrent = (audit) => audit?.hash === location.hash && !audit.isLoading;
const unfiltered = () => linkTo("audit", { graph: state.route.params.graph });

export function auditView() {
  const { audit, sandbox } = state;
  if (!sandbox.graph_id) return h("section.card", null, empty("This scenario has no graph"));
  return h(
    "div.stack",
    null,
    filterForm(),
    h(
      "section.card.flush",
      { "aria-label": "Audit log", "aria-busy": !audit?.error && !isCurrent(audit), tabindex: -1 },
      pager(audit),
      entries(audit ?? {}),
    ),
  );
}

function askAgain() {
  state.session.auditCalls.clear();
  refresh();
}

function filterForm() {
  const { sandbox, route } = state;
  const { params } = route;
  // Each control applies as it is changed, so none can differ from the rows.
  const applied = (name, convert = (value) => value.trim()) => ({
    name,
    value: params[name] ?? "",
    onchange: ({ target }) => go(linkWith({ [name]: convert(target.value), cursor: null })),
  });
  const text = (name, placeholder) => h("input", { ...applied(name), placeholder, autocomplete: "off" });
  const inUtc = (value) => value && `${value.length === 16 ? `${value}:00` : value}Z`;
  const time = (name) => {
    const value = params[name] ?? "";
    // The picker can't hold all that a link can, such as an offset.
    const fitsPicker = !value || (/^[\d-]{10}T[\d:]{8}Z$/.test(value) && new Date(value).toJSON() === value.replace("Z", ".000Z"));
    if (!fitsPicker) return text(name);
    return h("input", { key: "picker", ...applied(name, inUtc), type: "datetime-local", step: 1, value: value.slice(0, -1) });
  };
  const menu = (name, value, choices) => {
    const isListed = choices.some((choice) => [choice].flat()[0] === value);
    return select({ ...applied(name), value }, isListed ? choices : [...choices, value]);
  };
  return h(
    "form.card.filters",
    { "aria-label": "Filters", tabindex: -1, onsubmit: onSubmit(refresh) },
    field("Graph", menu("graph", params.graph ?? sandbox.graph_id, graphChoices(sandbox))),
    field("Surface", menu("surface", params.surface ?? "", SURFACES)),
    field("Operation", text("operation_name", "any")),
    field("User", text("user_id", "any")),
    field("Run", text("operation_id", "any")),
    field("Since (UTC)", time("since")),
    field("Until (UTC)", time("until")),
    h(
      "div.row",
      null,
      h("button.primary.grow", null, "Filter"),
      button("Clear", clear),
    ),
  );
}

function clear({ target }) {
  // A half-typed time is in no link, so going to another would leave it.
  for (const input of target.form.querySelectorAll("input")) input.value = "";
  go(unfiltered());
}

function pager(audit) {
  const { page, place } = audit ?? {};
  const { cursor } = state.route.params;
  // Not `disabled`, which would drop the keyboard's focus on reaching the last page.
  const turn = (label, isPossible, to) =>
    button(label, () => isPossible && (audit?.error || isCurrent(audit)) && go(linkWith({ cursor: to })), {
      "aria-disabled": !isPossible,
      "data-repeats": true,
    });
  const position =
    page &&
    `${place?.number ? `Page ${place.number}` : "A later page"} · ${plural(page.entries.length, "entry", "entries")}`;
  return h(
    "div.card-head.row",
    null,
    h("h2", null, "Audit log"),
    h("span.muted.grow", { "aria-live": "polite" }, position),
    button("Refresh", askAgain, { title: "Ask the API for this page again" }),
    turn(cursor && !place ? "Newest" : "Newer", Boolean(cursor), place?.newerCursor),
    turn("Older", Boolean(page?.next_cursor), page?.next_cursor),
  );
}

function entries({ page, error }) {
  if (error) {
    const title = error.isRefusal ? `The audit log was refused with a ${error.status}` : "The audit log did not arrive";
    return h("div.card-foot", null, callout("bad", title, h("p", null, error.message)));
  }
  if (!page) return loading();
  if (page.entries.length) return table("Audit entries", COLUMNS, page.entries.map((entry) => row(entry, page)));
  if (isFiltered()) return empty("No entry matches", h("a", { href: unfiltered() }, "Clear the filters"));
  return empty("Nothing has been written to this graph", "The writes of an author or mapping run show here.");
}

function row(entry, { graph_id: graph, known_runs }) {
  const cells = [
    h("time", { datetime: entry.occurred_at }, moment(entry.occurred_at)),
    jsonDisclosure(entry.operation_name, entry),
    [badge(TONES[entry.status] ?? "plain", entry.status), " ", entry.error_code && code(entry.error_code)],
    entry.surface,
    entry.user_id,
    entry.operation_id && runLink(entry.operation_id, graph, known_runs.includes(entry.operation_id)),
  ];
  return { key: entry.id, cells };
}

function runLink(id, graph, isKnown) {
  if (isKnown) return h("a", { href: linkTo("runs", { run: id, graph }), title: id }, "Open the run");
  // A write through the API has an operation id too, but no run.
  const href = linkTo("audit", { graph, operation_id: id });
  return h("a.muted", { href, title: `Show only the writes of ${id}` }, code(`…${id.slice(-8)}`));
}
