/** `String.prototype.normalize`, which the engine lacks, as UAX #15 defines it. The tables come from Node.js. */

import { facts, type Normalization } from "./facts";

const FORMS = ["NFC", "NFD", "NFKC", "NFKD"];
const ASCII = /^[^\x80-\uffff]*$/;

function decompose(text: string, isCompatible: boolean, { canonical, compatible, classes }: Normalization): string[] {
  const characters: string[] = [];
  for (const whole of text) {
    for (const part of (isCompatible ? compatible[whole] : undefined) ?? canonical[whole] ?? whole) {
      // Marks are kept in the order of their classes.
      const rank = classes[part] ?? 0;
      let at = characters.length;
      while (rank > 0 && (classes[characters[at - 1] ?? ""] ?? 0) > rank) at--;
      characters.splice(at, 0, part);
    }
  }
  return characters;
}

function compose(characters: string[], { composed, classes }: Normalization): string[] {
  const result: string[] = [];
  let starter = -1;
  for (const character of characters) {
    const rank = classes[character] ?? 0;
    const isBlocked = starter !== result.length - 1 && (classes[result.at(-1) ?? ""] ?? 0) >= rank;
    const joined = starter < 0 || isBlocked ? undefined : composed[result[starter] + character];
    if (joined) {
      result[starter] = joined;
      continue;
    }
    if (rank === 0) starter = result.length;
    result.push(character);
  }
  return result;
}

export function installNormalize(): void {
  const tables = facts.normalization;
  if (!tables) return;
  function normalize(this: string, form = "NFC"): string {
    if (!FORMS.includes(form)) throw new RangeError(`the normalization form must be one of ${FORMS.join(", ")}`);
    const text = String(this);
    if (!tables || ASCII.test(text)) return text;
    const parts = decompose(text, form.includes("K"), tables);
    return (form.endsWith("C") ? compose(parts, tables) : parts).join("");
  }
  Object.defineProperty(String.prototype, "normalize", { value: normalize, writable: true, configurable: true });
}
