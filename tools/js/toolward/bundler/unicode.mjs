/** Reads from Node's own ICU the tables that engine/normalize.ts and engine/collator.ts work from. */

/** Letters that sort as several, though Unicode does not decompose them. */
const LIGATURES = { ß: "ss", ẞ: "SS", æ: "ae", Æ: "AE", œ: "oe", Œ: "OE" };

/** The assigned characters below `end`.
 * @param {number} end */
function characters(end) {
  const all = Array.from({ length: end }, (_, code) => String.fromCodePoint(code));
  return all.filter((character) => !/[\p{Cn}\p{Cs}\p{Co}]/u.test(character));
}

/** Node does not tell a mark's combining class, but NFD swaps two marks whose classes are out of order.
 * @param {string} a
 * @param {string} b */
function byClass(a, b) {
  return Number((a + b).normalize("NFD") !== a + b) - Number((b + a).normalize("NFD") !== b + a);
}

/** @returns {import("../engine/facts").Normalization} */
export function normalization() {
  /** @type {import("../engine/facts").Normalization} */
  const tables = { canonical: {}, compatible: {}, composed: {}, classes: {} };
  const marks = [];
  for (const character of characters(0x30000)) {
    const canonical = character.normalize("NFD");
    if (character.normalize("NFKD") !== canonical) tables.compatible[character] = character.normalize("NFKD");
    if (canonical === character) {
      // These two have the lowest class and the highest.
      if (byClass(character, "\u0334") !== 0 || byClass(character, "\u0345") !== 0) marks.push(character);
      continue;
    }
    tables.canonical[character] = canonical;
    if (character.normalize("NFC") !== character) continue;
    const parts = [...canonical];
    const last = parts.pop();
    tables.composed[parts.join("").normalize("NFC") + last] = character;
  }
  let rank = 0;
  for (const [index, mark] of marks.sort(byClass).entries()) {
    if (index === 0 || byClass(marks[index - 1] ?? "", mark) !== 0) rank++;
    tables.classes[mark] = rank;
  }
  return tables;
}

/** @returns {import("../engine/facts").Collation} */
export function collation() {
  const levels = /** @type {const} */ (["base", "accent", "variant"]).map(
    (sensitivity) => new Intl.Collator("en", { sensitivity }).compare,
  );
  const [byLetter, byAccent, exactly] = /** @type {[Compare, Compare, Compare]} */ (levels);
  /** @type {Record<string, [string, number]>} */
  const expansions = {};
  let order = "";
  let previous = "";
  for (const character of characters(0x20000).sort(exactly)) {
    const level = levels.findIndex((compare) => compare(previous, character) !== 0);
    // U+FFFF sorts after everything, so this finds a character that is the previous letter and then more.
    const isSeveral = level === 0 && previous !== "" && byLetter(`${previous}\uffff`, character) > 0;
    if (isSeveral) {
      const run = Reflect.get(LIGATURES, character) ?? character.normalize("NFKD");
      const isRun = byLetter(run, character) === 0 && run !== character;
      if (isRun) expansions[character] = [run, byAccent(run, character) === 0 ? 2 : 1];
    } else if (previous !== "" || level !== 1) {
      // A mark on its own is left out, and so is an error to sort.
      order += `${level < 0 ? 3 : level}${character}`;
      if (level >= 0) previous = character;
    }
  }
  return { order, expansions };
}

/** @typedef {(a: string, b: string) => number} Compare */
