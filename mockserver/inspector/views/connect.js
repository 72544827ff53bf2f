// The Connect dialog: what a client of your own needs to reach this sandbox as the acting user.

/** @import { Sandbox, User } from "../client/types.js" */
import { copy } from "../client/actions.js";
import { credentialOf } from "../client/api.js";
import { BASE_URL } from "../client/http.js";
import { SNIPPETS } from "../client/snippets.js";
import { h } from "../core/dom.js";
import { state, update } from "../core/state.js";
import { button, codeBlock } from "./parts.js";

const language = () => state.drafts.language ?? "curl";

/** @param {object} [props] */
export const connectButton = (props) => button("Connect", () => update({ isConnectOpen: true }), props);

/**
 * @param {Sandbox} sandbox
 * @param {User | undefined} user
 * @param {string | null} graph
 * @param {unknown} toasts The page's messages, which a modal dialog would otherwise cover.
 */
export function connectDialog(sandbox, user, graph, toasts) {
  const [key, token] = [user?.api_key ?? null, user?.token ?? null];
  const headers = /** @type {Record<string, string>} */ (/** @type {object} */ (credentialOf(user, sandbox.name)));
  const snippet = SNIPPETS[language()]({ url: BASE_URL, key, token, graph: graph ?? "GRAPH_ID", headers });
  const close = () => update({ isConnectOpen: false });
  return h(
    "dialog.card",
    { "aria-label": "Connect", onclose: close, onmount: (/** @type {HTMLDialogElement} */ own) => own.showModal() },
    h(
      "div.stack",
      null,
      h(
        "form.dialog-head",
        { method: "dialog" },
        h("h2.question.grow", null, `Connect to ${sandbox.name}`),
        h("button", null, "Close"),
      ),
      h("p.muted", null, user ? `As ${user.id}, in` : "In", ` the ${sandbox.dialect} dialect.`),
      h(
        "dl.settings-list",
        null,
        Object.entries({ URL: BASE_URL, "API key": key, Token: token, Graph: graph }).map(setting),
      ),
      h(
        "div.row",
        null,
        h("div.row.grow", { role: "group", "aria-label": "Language" }, Object.keys(SNIPPETS).map(languageChip)),
        button("Copy snippet", () => copy(snippet), { class: "primary" }),
      ),
      codeBlock(snippet, { "aria-label": "Snippet" }),
    ),
    toasts,
  );
}

/** @param {[string, string | null]} pair */
function setting([name, value]) {
  const copyButton = value && button("Copy", () => copy(value), { class: "chip", "aria-label": `Copy the ${name}` });
  // A token is some 400 characters, and is for copying, not reading.
  const shown = value ? h("code", { class: name === "Token" && "clipped" }, value) : "none";
  return h("div", null, h("dt", null, name), h("dd", null, shown, copyButton));
}

/** @param {string} name */
function languageChip(name) {
  const choose = () => {
    state.drafts.language = name;
    update();
  };
  return button(name, choose, { class: "chip", "aria-current": name === language() });
}
