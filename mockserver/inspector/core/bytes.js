// Bytes as a client sent them. They travel as a byte string: one character, from 0 to 255, for each byte.

// A well-formed UTF-8 sequence, from table 3-7 of the Unicode standard, or else one byte.
const CHARACTER =
  /[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}|[^\n -~]/g;
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {string} text */
export const utf8Bytes = (text) =>
  Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");

/**
 * The bytes as text. A byte that is not UTF-8, or is part of an invisible character, is spelled out.
 * @param {string} bytes
 * @param {(byte: number) => string} spell
 */
export function readable(bytes, spell = hexEscape) {
  return bytes.replace(CHARACTER, (sequence) => {
    const values = Uint8Array.from(sequence, (character) => character.charCodeAt(0));
    const character = decoder.decode(values);
    return values.length > 1 && !INVISIBLE.test(character) ? character : Array.from(values, spell).join("");
  });
}

/** @param {number} byte */
export const hexEscape = (byte) => `\\x${byte.toString(16).padStart(2, "0")}`;

/** @param {string} bytes */
export const isPlainText = (bytes) => readable(bytes) === readable(bytes, () => "");

/**
 * One word of a bash or zsh command that stands for exactly these bytes, none of which may be NUL.
 * @param {string} bytes
 */
export function shellWord(bytes) {
  if (/^[\w@%+:,./-]+$/.test(bytes)) return bytes;
  if (isPlainText(bytes)) return `'${readable(bytes).replaceAll("'", "'\\''")}'`;
  // Pasted as it is, a control character would act on the terminal.
  return `$'${readable(bytes.replace(/[\\'!]/g, (character) => hexEscape(character.charCodeAt(0))))}'`;
}
