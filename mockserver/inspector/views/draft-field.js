// A text field on a run, whose half-typed text nothing takes away.

/** @import { Session } from "../client/session.js" */
import { h } from "../core/dom.js";
import { linkTo } from "../core/route.js";
import { update } from "../core/state.js";

/**
 * @param {Session} session
 * @param {string} runId
 * @param {string} name
 * @param {string | number} turn Tells apart the times that a run asks.
 */
export function draftField(session, runId, name, turn = "") {
  const key = [runId, name, turn].join();
  // With no run in the address the view shows the newest, and would switch when another arrives.
  const stayOnRun = () => location.replace(linkTo("runs", { run: runId }));
  /** @param {{target: HTMLInputElement}} event */
  const keep = ({ target }) => {
    session.drafts.set(key, target.value);
    update();
  };
  const props = { name, value: session.drafts.get(key) ?? "", autocomplete: "off", onfocus: stayOnRun, oninput: keep };
  return { input: h("input", props), clear: () => session.drafts.delete(key) };
}
