// Light or dark: the system's choice, until the button overrides it.

import { update } from "./state.js";

const KEY = "mockserver.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const { dataset } = document.documentElement;

export function restoreTheme() {
  const theme = localStorage.getItem(KEY);
  if (theme) dataset.theme = theme;
  systemIsDark.addEventListener("change", () => update());
}

export function otherTheme() {
  const isDark = dataset.theme ? dataset.theme === "dark" : systemIsDark.matches;
  return isDark ? "light" : "dark";
}

export function switchTheme() {
  dataset.theme = otherTheme();
  localStorage.setItem(KEY, dataset.theme);
  update();
}
