// Makes a sandbox from a scenario file that is picked or pasted, such as a failure that `hunt --save` wrote.

/** @import { Session } from "../client/session.js" */
/** @import { PickedFile } from "../client/types.js" */
import { openFiles } from "../client/actions.js";
import { h } from "../core/dom.js";
import { complain } from "../core/toast.js";
import { callout, code, field, onSubmit, select } from "./parts.js";

const SPEEDS = [["", "the file's own, or else instant"], ["1", "real time"], "instant", "manual"];

/** @param {Session} session */
export function openFileForm({ upload, busy }) {
  /**
   * @param {File[]} picked
   * @param {string} speed
   */
  const open = async (picked, speed) => {
    const empty = picked.find(({ size }) => size === 0);
    if (empty) return complain(`${empty.name} is empty.`);
    // A dialog picks from one folder, so the files that one uses may come in later picks.
    const earlier = upload && picked.some(({ name }) => upload.missing.includes(name)) ? upload.files : [];
    const files = [...earlier, ...(await Promise.all(picked.map(read)))];
    await openFiles(files, Number(speed) || speed || null);
  };
  /** @param {{target: HTMLInputElement}} event */
  const pick = async ({ target }) => {
    if (target.files?.length)
      await open([...target.files], target.form?.speed.value).catch((error) => complain(error.message));
    // So that the same file can be picked again once it is mended.
    target.value = "";
  };
  /** @param {{yaml: string, speed: string}} values */
  const paste = ({ yaml, speed }) =>
    yaml.trim()
      ? open([new File([yaml], "pasted.yaml")], speed)
      : complain("Paste a scenario's YAML, or pick its file.");
  const picker = { name: "file", type: "file", multiple: true, accept: ".yaml,.yml,.json", onchange: pick };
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
    field("Speed", select({ name: "speed" }, SPEEDS)),
    upload &&
      callout(
        "warning",
        `Now pick ${upload.missing.join(" and ")}`,
        h("p", null, `${upload.files[0].name} can't open without the files that it names under `, code("use"), "."),
      ),
    field("Pick a file, and any that it uses", h("input", picker)),
    field(
      "Or paste its YAML",
      h("textarea.yaml", { name: "yaml", rows: 10, spellcheck: "false", "data-repeats": true }),
    ),
    h("div.row", null, h("button.primary", { "aria-disabled": busy.has("make") }, "Open")),
  );
}

/**
 * @param {File} file
 * @returns {Promise<PickedFile>}
 */
async function read(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return { name: file.name, content: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
}
