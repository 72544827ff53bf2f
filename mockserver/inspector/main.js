// Ties the address bar, the server and the page together.

import { ignoreRepeats } from "./core/clicks.js";
import { render } from "./core/dom.js";
import { keepRefreshing, refresh } from "./core/refresh.js";
import { readRoute } from "./core/route.js";
import { NOTHING_LOADED, onUpdate, state, update } from "./core/state.js";
import { restoreTheme } from "./core/theme.js";
import { page, pageTitle } from "./views/page.js";

function followRoute() {
  const earlier = state.route;
  const route = readRoute();
  const isSameSandbox = route.sandbox === earlier?.sandbox;
  update({ route, ...(isSameSandbox ? {} : NOTHING_LOADED) });
  if (state.toast?.isError && (!isSameSandbox || route.user !== earlier.user)) update({ toast: null });
  if (earlier && route.view !== earlier.view) scrollTo(0, 0);
  refresh();
}

onUpdate(() => {
  render(document.getElementById("app"), page());
  document.title = pageTitle();
});
restoreTheme();
ignoreRepeats();
addEventListener("hashchange", followRoute);
followRoute();
keepRefreshing();
