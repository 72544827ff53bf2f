// Says how an action went.

import { state, update } from "./state.js";

const SHOWN_MS = 5000;

export function tell(text) {
  const toast = { text, isError: false };
  update({ toast });
  setTimeout(() => state.toast === toast && update({ toast: null }), SHOWN_MS);
}

/** An error stays until it is dismissed or replaced. */
export function complain(text) {
  update({ toast: { text, isError: true } });
}
