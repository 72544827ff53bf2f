// Small pieces that the views share. A tone is "good", "warning", "bad", "busy" or "plain".

import { h } from "../core/dom.js";
import { prettyJson } from "../core/format.js";

export const badge = (tone, text) => h("span.badge", { class: tone }, text);
export const code = (text) => h("code", null, text);
export const loading = () => h("p.empty.loading", { key: "loading" }, "Loading…");
export const button = (text, onclick, props) => h("button", { type: "button", onclick, ...props }, text);

/** Focusable, as it may scroll. */
export const codeBlock = (content, props) => h("pre", { tabindex: 0, ...props }, content);

export const empty = (title, ...explanation) =>
  h(
    "div.empty",
    { key: title },
    h("h3", null, title),
    explanation.map((line) => line && h("p", null, line)),
  );

export const callout = (tone, title, ...body) =>
  h("div.callout", { class: tone, role: tone === "bad" && "alert" }, h("strong.callout-title", null, title), body);

export const disclosure = (summary, content) => h("details", null, h("summary", null, summary), content);
export const jsonDisclosure = (summary, value) => disclosure(summary, codeBlock(prettyJson(value)));

/** Leaves out the facts that have no value. */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value || value === 0);
  const fact = ([name, value]) => h("div", { key: name }, h("dt", null, name), h("dd", null, value));
  return h("dl.facts", null, known.map(fact));
}

export const field = (label, input) => h("label.field", null, h("span", null, label), input);

/** `choices` are values, or [value, label] pairs. */
export const options = (choices) =>
  choices.map((choice) => {
    const [value, label] = Array.isArray(choice) ? choice : [choice, choice];
    return h("option", { key: value, value }, label);
  });

export const select = (props, choices) => h("select", props, options(choices));

export const graphChoices = (sandbox) => sandbox.graphs.map(({ id, name }) => [id, name || id]);

/** A submit handler that hands over the form's values by name. */
export const onSubmit = (handle) => (event) => {
  event.preventDefault();
  handle(Object.fromEntries(new FormData(event.currentTarget)));
};

/** On a narrow screen, the detail of a choice is out of sight of its list. */
export function revealIfStacked(element) {
  if (matchMedia("(max-width: 56rem)").matches) element.scrollIntoView({ block: "start" });
}

/** Cells carry their column's name, which labels them when a narrow screen stacks the rows. */
export function table(label, columns, rows) {
  const row = ({ key, cells }) =>
    h(
      "tr",
      { key },
      cells.map((cell, index) => h("td", { "data-column": columns[index] }, h("div", null, cell))),
    );
  const head = h(
    "tr",
    null,
    columns.map((name) => h("th", { scope: "col" }, name)),
  );
  return h("table.listing", { "aria-label": label }, h("thead", null, head), h("tbody", null, rows.map(row)));
}
