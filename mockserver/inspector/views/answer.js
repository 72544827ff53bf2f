// How a run ended: its answer, plainly marked if it is partial, or its error.

import { h } from "../core/dom.js";
import { number, plural, seconds } from "../core/format.js";
import { callout, code, jsonDisclosure } from "./parts.js";

// `is_partial` would be no guide: it is always false in the service dialect.
const LIMITS = { hit_credit_ceiling: "credit ceiling", hit_step_limit: "step limit" };

export function answer({ status, result, error, writes }) {
  const landed = writes > 0 && h("p", null, `It got as far as ${plural(writes, "write")}, and none is undone.`);
  if (status === "failed") return callout("bad", "The run failed", h("p.prose", null, error), landed);
  if (status === "cancelled") {
    const note = "A model call that was in flight is still billed.";
    return callout("plain", "Cancelled before an answer", h("p", null, note), landed);
  }
  if (!result) return null;
  const flag = Object.keys(LIMITS).find((name) => result.metadata[name]);
  const figures = [
    `confidence ${number(result.confidence_score)}`,
    plural(totalTokens(result.tokens_used), "token"),
    seconds(result.execution_time),
  ];
  return callout(
    flag ? "warning" : "good",
    flag ? `Partial answer: stopped at the ${LIMITS[flag]}` : "Answer",
    h("p.prose.answer", null, result.content),
    jsonDisclosure([flag && [code(`metadata.${flag}: true`), " · "], figures.join(" · ")], result),
  );
}

function totalTokens(tokens) {
  return tokens.total_tokens ?? Object.values(tokens).reduce((sum, count) => sum + count, 0);
}
