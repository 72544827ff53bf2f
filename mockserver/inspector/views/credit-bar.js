// Credits spent against the ceiling, with one segment for each model call.

import { h } from "../core/dom.js";
import { number, plural } from "../core/format.js";

// Without a ceiling there is no natural end to the bar, so it leaves room to grow.
const OPEN_SCALE = 50;

export function creditBar({ credits, max_credits: ceiling, calls }) {
  const billed = calls.filter((call) => call.is_done);
  const scale = ceiling ? Math.max(ceiling * 1.5, credits) : Math.ceil((credits + 1) / OPEN_SCALE) * OPEN_SCALE;
  const percent = (amount) => `${(100 * amount) / scale}%`;
  const over = ceiling ? credits - ceiling : 0;
  const summary = `${plural(credits, "credit")} spent`;
  const limit = ceiling ? `ceiling ${number(ceiling)}` : "no ceiling";
  const meter = { role: "meter", "aria-label": "Credits", "aria-valuenow": credits, "aria-valuemax": scale };
  return h(
    "div.credits",
    null,
    h(
      "p.row",
      null,
      h("strong", null, summary),
      h(
        "span.muted.small",
        null,
        !ceiling && limit,
        over > 0 && `${number(over)} over: the ceiling is checked between calls, and the answer is billed too`,
      ),
    ),
    h(
      "div.bar",
      { ...meter, "aria-valuetext": `${summary}, ${limit}`, class: ceiling && "has-ceiling" },
      billed.map((call) => h("span.segment", { vars: { "--width": percent(call.credits) } })),
      over > 0 && h("span.overrun", { vars: { "--at": percent(ceiling), "--width": percent(over) } }),
      ceiling && h("span.ceiling", { vars: { "--at": percent(ceiling) } }, h("span", null, limit)),
    ),
  );
}
