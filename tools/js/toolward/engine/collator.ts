/**
 * `localeCompare` and `Intl.Collator`. The engine's own compares code units, so that "B" sorts before "a".
 * This one compares letters, then accents, then case, in the order that Node.js had at build time.
 */

import { type Collation, facts } from "./facts";
import { remembered, tagsOf } from "./intl";

/** The languages that sort in Unicode's default order. Others move letters, or treat a pair as one. */
const DEFAULT_ORDER = /^(default|(en|de|fr|it|nl|pt|id|ms|ga|sw)(?!-ca$)(-\w+)?|en-ca)$/i;
/** How many of letters, accents and case each sensitivity compares. */
const LEVELS: Record<string, number> = { base: 1, accent: 2, variant: 3 };
const ASCII = /^[^\x80-\uffff]*$/;
const MAX_CACHED_KEYS = 100_000;

type Compare = (a: string, b: string) => number;

/** A text's ranks as letters, among each letter's accents, and among each accent's cases. They sort as strings. */
type Weights = [letters: string, accents: string, variants: string];

/** Three ranks for each code point. The rank as a letter is 0 if it is unknown, and 1 if sorting ignores it. */
let ranks = new Uint32Array();
const known = new Map<string, Weights>();

function loadRanks({ order }: Collation): void {
  ranks = new Uint32Array(3 * 0x20000);
  const current = [1, 1, 1];
  let level = -1;
  for (const character of order) {
    if (level < 0) {
      level = Number(character);
      continue;
    }
    if (level < current.length) current.fill((current[level] ?? 0) + 1, level).fill(1, level + 1);
    ranks.set(current, 3 * (character.codePointAt(0) ?? 0));
    level = -1;
  }
}

function unsupported(what: string): never {
  throw new RangeError(`localeCompare and Intl.Collator cannot sort ${what} in a tool`);
}

/** A number of up to 30 bits, as two characters that sort as it does, and after `\0`. */
function sortable(number: number): string {
  return String.fromCharCode((number >> 15) + 1, number & 0x7fff);
}

function weigh(character: string): Weights {
  const expansion = facts.collation?.expansions[character];
  if (expansion) {
    // It sorts as those letters, and just after them.
    const [run, level] = expansion;
    const weights = weightsOf(run, false);
    weights[level] = `\uffff${weights[level]?.slice(1)}`;
    return weights;
  }
  const code = character.codePointAt(0) ?? 0;
  const [letter = 0, accent = 0, variant = 0] = ranks.subarray(3 * code, 3 * code + 3);
  if (letter === 0) unsupported(`U+${code.toString(16).padStart(4, "0")}`);
  return letter === 1 ? ["", "", ""] : [sortable(letter), String.fromCharCode(accent), String.fromCharCode(variant)];
}

function weightsOf(text: string, isNumeric: boolean): Weights {
  const total: Weights = ["", "", ""];
  for (const part of isNumeric ? (text.match(/\d+|[^]/gu) ?? []) : text) {
    const isNumber = isNumeric && part >= "0" && part < ":";
    // A number sorts where 0 does, then by its length, then by its digits.
    const character = isNumber ? "0" : part;
    const weights = known.get(character) ?? weigh(character);
    known.set(character, weights);
    const digits = isNumber ? part.replace(/^0+(?=.)/, "") : "";
    total[0] += isNumber ? weights[0] + sortable(digits.length) + digits : weights[0];
    total[1] += weights[1];
    total[2] += weights[2];
  }
  return total;
}

function makeComparer(tag: string, options: Intl.CollatorOptions): Compare {
  if (!facts.collation) unsupported("unless the source names one of them");
  if (!DEFAULT_ORDER.test(tag)) unsupported(`for ${tag}`);
  if (options.ignorePunctuation || options.collation || options.caseFirst === "upper") unsupported("with these options");
  const levels = LEVELS[options.sensitivity ?? "variant"] ?? unsupported(`with the sensitivity ${options.sensitivity}`);
  // A sort compares each text many times.
  const keys = new Map<string, string>();
  const keyOf = (text: string) => {
    const weights = weightsOf(ASCII.test(text) ? text : text.normalize(), Boolean(options.numeric));
    const key = weights.slice(0, levels).join("\0");
    if (keys.size >= MAX_CACHED_KEYS) keys.clear();
    keys.set(text, key);
    return key;
  };
  return (a, b) => {
    const left = keys.get(a) ?? keyOf(String(a));
    const right = keys.get(b) ?? keyOf(String(b));
    return left < right ? -1 : Number(left > right);
  };
}

export function installCollation(): void {
  if (facts.collation) loadRanks(facts.collation);
  const comparer = remembered((locales, options) => makeComparer(tagsOf(locales)[0] ?? "default", options ?? {}));
  String.prototype.localeCompare = function (this: string, other: string, locales?: unknown, options?: object) {
    return comparer(locales, options)(this, other);
  };
  Reflect.set(Intl, "Collator", function Collator(locales: unknown, options?: object) {
    return { compare: comparer(locales, options) };
  });
}
