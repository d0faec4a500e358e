// A diff in git's format, file by file, with the words that changed marked.

import { h, listInParts } from "./dom.js";

/** @typedef {{ mark: string, text: string, old?: number, new?: number, partner?: string }} Line */

const PART_LINES = 300;
const OPEN_FILES = 5;
const PART_FILES = 50;
/** Comparing two lines takes the product of their words, so past this the whole of what differs is marked. */
const MAX_COMPARISONS = 40_000;

/**
 * Which of `words` are not in the longest run that they have in common with `others`.
 * @param {string[]} words
 * @param {string[]} others
 */
function changedWords(words, others) {
  let start = 0;
  let end = 0;
  const shorter = Math.min(words.length, others.length);
  while (start < shorter && words[start] === others[start]) start += 1;
  while (end < shorter - start && words.at(-1 - end) === others.at(-1 - end)) end += 1;
  const changed = words.map((_, at) => at >= start && at < words.length - end);
  const ours = words.slice(start, words.length - end);
  const theirs = others.slice(start, others.length - end);
  if (ours.length * theirs.length > MAX_COMPARISONS) return changed;

  const width = theirs.length + 1;
  const table = new Uint16Array((ours.length + 1) * width);
  /** @type {(i: number, j: number) => number} How many words the two have in common from these places on. */
  const common = (i, j) => table[i * width + j] ?? 0;
  for (let i = ours.length - 1; i >= 0; i -= 1) {
    for (let j = theirs.length - 1; j >= 0; j -= 1) {
      const skipping = Math.max(common(i + 1, j), common(i, j + 1));
      table[i * width + j] = ours[i] === theirs[j] ? common(i + 1, j + 1) + 1 : skipping;
    }
  }
  for (let i = 0, j = 0; i < ours.length && j < theirs.length;) {
    if (ours[i] === theirs[j++]) changed[start + i++] = false;
    else if (common(i + 1, j - 1) >= common(i, j)) [i, j] = [i + 1, j - 1];
  }
  return changed;
}

/** @param {Line} line */
function marked({ mark, text, partner }) {
  if (partner === undefined) return [text];
  /** @type {(text: string) => string[]} */
  const wordsOf = (text) => text.match(/[\p{L}\p{M}\p{N}_]+|\s+|[^]/gu) ?? [];
  const words = wordsOf(text);
  const changed = changedWords(words, wordsOf(partner));
  /** @type {{ isChanged: boolean | undefined, text: string }[]} */
  const runs = [];
  for (const [at, word] of words.entries()) {
    const last = runs.at(-1);
    if (last && last.isChanged === changed[at]) last.text += word;
    else runs.push({ isChanged: changed[at], text: word });
  }
  return runs.map((run) => (run.isChanged ? h(mark === "+" ? "ins" : "del", {}, run.text) : run.text));
}

/**
 * Numbers the lines, and pairs each that was removed with the one that took its place.
 * @param {string} hunks
 */
function parse(hunks) {
  /** @type {Line[]} */
  const lines = [];
  /** @type {Line[]} */
  let removed = [];
  const next = { old: 0, new: 0 };
  for (const whole of hunks.replace(/\n$/, "").split("\n")) {
    /** @type {Line} */
    const line = { mark: whole.charAt(0), text: whole.slice(1) };
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(whole);
    if (header) Object.assign(next, { old: Number(header[1]), new: Number(header[2]) });
    if (line.mark === " " || line.mark === "-") line.old = next.old++;
    if (line.mark === " " || line.mark === "+") line.new = next.new++;
    if (line.mark === " " || header) removed = [];
    if (line.mark === "-") removed.push(line);
    const replaced = line.mark === "+" && removed.shift();
    if (replaced) {
      replaced.partner = line.text;
      line.partner = replaced.text;
    }
    lines.push(line.old === undefined && line.new === undefined ? { mark: "", text: whole } : line);
  }
  return lines;
}

/** @param {Line} line */
function row(line) {
  const kind = { "+": "added", "-": "removed", " ": "kept" }[line.mark] ?? "note";
  const numbers = [line.old, line.new].map((at) => h("span", "number", at?.toString()));
  return h("div", `line ${kind}`, numbers, h("span", "sign", line.mark), h("span", "text", marked(line)));
}

/** @param {string} hunks One file's, in the unified format. */
function hunkLines(hunks) {
  return listInParts(h("div", "diff"), parse(hunks), PART_LINES, "line", row);
}

/**
 * @param {string} section What the diff says of one file, or a note on one that it leaves out.
 * @param {number} index
 */
function fileDiff(section, index) {
  const hunksAt = section.indexOf("\n@@ ");
  if (hunksAt < 0) return section.startsWith("# ") && h("p", "muted none", section.slice(2).trim());
  const names = [...section.slice(0, hunksAt).matchAll(/^(?:--- ("?)a|\+\+\+ ("?)b)\/(.*?)\t?$/gms)];
  const details = h("details", {}, h("summary", {}, h("code", {}, names.at(-1)?.slice(1).join(""))));
  const draw = () => details.append(hunkLines(section.slice(hunksAt + 1)));
  // Those that start open are drawn at once, so that a card has its height before it is on the page.
  details.open = index < OPEN_FILES;
  if (details.open) draw();
  else details.addEventListener("toggle", draw, { once: true });
  return details;
}

/** @param {string} text */
export function diff(text) {
  // Every line of a file's own starts with a sign, so none can pass for the start of a section.
  const sections = text.split(/(?<=\n)(?=diff --git |# )/);
  return listInParts(h("div", "diffs"), sections, PART_FILES, "file", fileDiff);
}
