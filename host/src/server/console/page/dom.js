// Builds elements. Every string becomes a text node, with what could hide or mislead made visible.

/** @typedef {Node | string | false | null | undefined} Child */

/** Controls, direction marks, odd spaces, and whatever else takes no room or has no agreed shape. */
const UNSEEN = /((?:(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,1000})/u;
/** Past this many pieces, text is shown without colour, so that no text can make the page slow. */
const MAX_PIECES = 5000;
const WHOLE_CHARS = 20_000;
const FIRST_PART_CHARS = 2000;
const PART_CHARS = 20_000;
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

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Runs `load` now, and again for as long as `element` is on the page. It returns true to be run again at once.
 * @param {HTMLElement} element
 * @param {HTMLElement} notice Where a failure is told.
 * @param {number} everyMs
 * @param {() => Promise<boolean | void>} load
 */
export async function keepFresh(element, notice, everyMs, load) {
  do {
    const hasMore = await load().catch((error) => fill(notice, failure(error)));
    await sleep(hasMore ? 0 : everyMs);
  } while (element.isConnected);
}

/** @param {unknown} error */
export const failure = (error) => h("span", "error", sentence(error));

/** @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return `${text.replace(/^(this|the|there|sign|a) /, (word) => word.charAt(0).toUpperCase() + word.slice(1))}.`;
}

/**
 * For text in which the server has already written hidden characters as escapes.
 * @param {string} text
 */
function markingEscapes(text) {
  const pieces = text.split(/((?:\\u[0-9a-f]{4})+)/);
  return pieces.length > MAX_PIECES ? text : pieces.map((piece, index) => (index % 2 ? h("mark", {}, piece) : piece));
}

/**
 * Text that opens a part at a time if it is long, so that a few calls cannot bury the rest or stall the page.
 * @param {string} text
 * @param {() => void} onWhole Told when the last part of a long text is opened.
 */
export function inParts(text, onWhole) {
  const pre = h("pre", { className: "arguments", tabIndex: -1 });
  if (text.length <= WHOLE_CHARS) return { element: h("pre", "arguments", markingEscapes(text)), isWhole: true };
  let shown = 0;
  const rest = h("button", { type: "button", onclick: () => open(text.length) });
  const buttons = h("p", "parts", h("button", { type: "button", onclick: () => open(PART_CHARS) }, "Show more"), rest);
  /** @param {number} count */
  const open = (count) => {
    // A part never ends between the halves of one character.
    const end = shown + count + Number((text.codePointAt(shown + count - 1) ?? 0) > 0xffff);
    pre.append(h("span", {}, markingEscapes(text.slice(shown, end))));
    shown = end;
    fill(rest, `Show all: ${number(text.length - shown)} more characters`);
    if (shown < text.length) return;
    buttons.remove();
    pre.focus({ preventScroll: true });
    onWhole();
  };
  open(FIRST_PART_CHARS);
  return { element: h("div", {}, pre, buttons), isWhole: false };
}

/**
 * Fills `list` with the first part of `items`, and adds a button for each next part.
 * @template Item
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {number} perPart
 * @param {string} noun What one item is.
 * @param {(item: Item, index: number) => HTMLElement | false} draw
 */
export function listInParts(list, items, perPart, noun, draw) {
  let shown = 0;
  const more = h("button", { type: "button", className: "more" });
  more.onclick = () => {
    list.append(...items.slice(shown, shown + perPart).flatMap((item, at) => draw(item, shown + at) || []));
    shown += perPart;
    fill(more, `Show more: ${counted(items.length - shown, noun)} left`);
    more.hidden = shown >= items.length;
  };
  more.click();
  return h("div", {}, list, more);
}
