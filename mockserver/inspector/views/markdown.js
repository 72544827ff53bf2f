// Markdown as elements. markdown-it only parses; `h` builds the result, so no text ever becomes markup.

/** @import { Token } from "../vendor/markdown-it.js" */
import { h } from "../core/dom.js";
import markdownIt from "../vendor/markdown-it.js";

/** @typedef {ReturnType<typeof h> | string} Child */

const MOST_REMEMBERED = 50;

const parser = markdownIt({ html: false });
// Any other link stays as the text that it was written as.
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

/** @type {Map<string, Child[]>} The page is drawn several times a second, and an answer can be long. */
const remembered = new Map();

/** @param {string} text */
export function markdown(text) {
  if (remembered.size > MOST_REMEMBERED) remembered.clear();
  if (!remembered.has(text)) remembered.set(text, childrenOf(parser.parse(text, {})));
  return h("div.markdown", null, remembered.get(text));
}

/**
 * Nests a flat list of opening, closing and whole tokens.
 * @param {Token[]} tokens
 * @returns {Child[]}
 */
function childrenOf(tokens) {
  /** @type {Child[]} */
  const top = [];
  const open = [top];
  // The paragraphs of a tight list are hidden.
  for (const token of tokens.filter(({ hidden }) => !hidden)) {
    const siblings = open.at(-1) ?? top;
    if (token.nesting === -1) open.pop();
    else if (token.nesting === 0) for (const child of leaves(token)) siblings.push(child);
    else {
      /** @type {Child[]} */
      const children = [];
      siblings.push(container(token, children));
      open.push(children);
    }
  }
  return top;
}

/**
 * @param {Token} token
 * @param {Child[]} children
 */
function container(token, children) {
  if (token.tag === "a") return link(token.attrGet("href"), children);
  // The page's own headings go down to the third level.
  if (/^h\d$/.test(token.tag)) return h(`h${Math.min(Number(token.tag[1]) + 3, 6)}`, null, children);
  // The page's policy forbids style attributes, in which a column's alignment comes.
  const alignment = /center|right/.exec(String(token.attrGet("style")))?.[0];
  return h(token.tag, { start: token.attrGet("start"), "data-align": alignment }, children);
}

/**
 * @param {Token} token
 * @returns {Child[]}
 */
function leaves(token) {
  switch (token.type) {
    case "inline":
      return childrenOf(token.children ?? []);
    // As a link: loading an image would be a request that the answer's author chose.
    case "image":
      return [link(token.attrGet("src"), [token.content || "image"])];
    case "code_inline":
      return [h("code", null, token.content)];
    case "fence":
    case "code_block":
      return [h("pre", { tabindex: 0 }, token.content)];
    case "softbreak":
    case "hardbreak":
    case "hr":
      return [h(token.tag)];
    default:
      return [token.content];
  }
}

/**
 * @param {string | number | null} href
 * @param {Child[]} children
 */
const link = (href, children) => h("a", { href: href || null, target: "_blank", rel: "noopener noreferrer" }, children);
