// Makes a sandbox from a scenario file that is picked or pasted, such as a failure that `hunt --save` wrote.

import { makeSandbox } from "../client/actions.js";
import { h } from "../core/dom.js";
import { complain } from "../core/toast.js";
import { code, field, onSubmit } from "./parts.js";

const YAML = { type: "application/yaml" };

/**
 * @param {Set<string>} takenNames Those of all sandboxes and scenarios.
 * @param {boolean} isBusy
 */
export function openFileForm(takenNames, isBusy) {
  /** @param {File} file */
  const open = (file) => makeSandbox(freeName(file.name, takenNames), file);
  /** @param {{target: HTMLInputElement}} event */
  const pick = async ({ target }) => {
    const [file] = target.files ?? [];
    if (file?.size === 0) complain(`${file.name} is empty.`);
    else if (file) await open(new File([file], file.name, YAML));
    // So that the same file can be picked again once it is mended.
    target.value = "";
  };
  /** @param {{yaml: string}} values */
  const paste = ({ yaml }) =>
    yaml.trim() ? open(new File([yaml], "pasted.yaml", YAML)) : complain("Paste a scenario's YAML, or pick its file.");
  return h(
    "form.stack",
    { key: "open", "aria-label": "Open a file", onsubmit: onSubmit(paste) },
    h("h2.question", null, "Open a scenario file"),
    h(
      "p",
      null,
      "It gets a sandbox of its own. A failure that ",
      code("mockserver hunt --save"),
      " wrote is such a file.",
    ),
    field("Pick a file", h("input", { name: "file", type: "file", accept: ".yaml,.yml,.json", onchange: pick })),
    field(
      "Or paste its YAML",
      h("textarea.yaml", { name: "yaml", rows: 10, spellcheck: "false", "data-repeats": true }),
    ),
    h("div.row", null, h("button.primary", { "aria-disabled": isBusy }, "Open")),
  );
}

/**
 * A sandbox's name that is like the file's.
 * @param {string} fileName
 * @param {Set<string>} takenNames
 */
function freeName(fileName, takenNames) {
  const stem =
    fileName
      .replace(/\.[^.]*$/, "")
      .match(/\w+/g)
      ?.join("-")
      .slice(0, 100) ?? "opened";
  let name = stem;
  for (let number = 2; takenNames.has(name); number += 1) name = `${stem}-${number}`;
  return name;
}
