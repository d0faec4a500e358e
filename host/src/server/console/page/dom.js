// Builds elements. Every string becomes a text node, with what could hide or mislead made visible.

/** @typedef {Node | string | false | null | undefined} Child */

/** Controls, direction marks, odd spaces, and whatever else takes no room or has no agreed shape. */
const UNSEEN = /((?:(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,1000})/u;
/** Past this many pieces, text is shown without colour, so that no text can make the page slow. */
const MAX_PIECES = 5000;
/** One line of indented JSON: its indent, any key, its value, and any comma. */
const JSON_LINE = /^( *)("[^"\\]{0,200}": )?(.*?)(,?)$/s;

/** @param {string} text */
const escaped = (text) => text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/**
 * @param {string} text
 * @returns {(Node | string)[]}
 */
function visible(text) {
  const pieces = text.replaceAll("\r\n", "\n").split(UNSEEN);
  if (pieces.length > MAX_PIECES) {
    return [pieces.map((piece, index) => (index % 2 ? escaped(piece) : piece)).join("")];
  }
  return pieces.map((piece, index) => (index % 2 ? h("mark", { title: "Hidden characters" }, escaped(piece)) : piece));
}

/**
 * Replaces what `parent` holds.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat()) {
    if (child) parent.append(...(typeof child === "string" ? visible(child) : [child]));
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties A string is the class.
 * @param {(Child | Child[])[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/** @param {string} word A risk, a status or a rule's effect. */
export const badge = (word, label = word.replace("_", " ")) => h("span", `badge ${word}`, label);

/** @param {number} count */
export const number = (count) => count.toLocaleString("en");

/**
 * A link to one of the console's views.
 * @param {string} view
 * @param {Record<string, string>} query
 */
export const href = (view, query) => `#${view}?${new URLSearchParams(query)}`;

/**
 * The date and time in the reader's zone. Today's date goes without saying.
 * @param {string | number} instant
 * @param {"short" | "medium"} timeStyle
 */
export function clock(instant, timeStyle = "medium") {
  const date = new Date(instant);
  const isToday = date.toDateString() === new Date().toDateString();
  const day = isToday ? "" : `${date.toLocaleDateString([], { month: "short", day: "numeric" })}, `;
  return day + date.toLocaleTimeString([], { timeStyle, hourCycle: "h23" }).replace(/\s/g, " ");
}

/** @param {string} instant */
export const time = (instant) => h("time", { dateTime: instant, title: instant }, clock(instant));

/**
 * Indented JSON, coloured but never parsed, so every digit stays as it is.
 * @param {string} text
 */
export function json(text) {
  const lines = text.split("\n");
  return h("pre", "json", lines.length > MAX_PIECES ? text : lines.map(jsonLine));
}

/** @param {string} line */
function jsonLine(line) {
  const [, indent = "", key, value = "", comma] = JSON_LINE.exec(line) ?? [];
  const kind = value.startsWith('"') ? "string" : /^[-\w]/.test(value) ? "literal" : "";
  // Text of many lines is broken after each \n, which stays, and goes on under its own first line.
  const broken = value.replace(/\\./g, (escape) => (escape === "\\n" ? "\\n\n" : escape));
  const rest = h("span", "rest", key && h("span", "key", key), h("span", kind, broken), comma);
  return h("span", "line", h("span", "indent", indent), rest);
}

/** @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return `${text.replace(/^(this|the|there|sign|a) /, (word) => word.charAt(0).toUpperCase() + word.slice(1))}.`;
}
