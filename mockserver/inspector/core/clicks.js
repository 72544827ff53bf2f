// One gesture is one action.

/**
 * Drops the second click of a double click, and the repeats of a held Enter. A local server often answers between
 * the two, so a guard on requests in flight would let both through, or a link has moved under the pointer by then.
 * A button with `data-repeats` takes them all.
 */
export function ignoreRepeats() {
  addEventListener("click", (event) => event.detail > 1 && drop(event, "button, a"), { capture: true });
  addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && !event.shiftKey && drop(event, "button, input, form textarea"),
    { capture: true },
  );
}

/**
 * @param {Event} event
 * @param {string} selector The controls on which the event would start an action.
 */
function drop(event, selector) {
  const control = event.target instanceof Element && event.target.closest(selector);
  if (!control || control.hasAttribute("data-repeats")) return;
  event.preventDefault();
  event.stopPropagation();
}
