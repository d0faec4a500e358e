/** Gathers FormatJS's formatters, the time zones, and the data of the locales that a project uses. */

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { PROJECT } from "./project.mjs";
import { stop } from "./report.mjs";

/** Where `toolward build` installs FormatJS, once it is asked to. */
const FORMATJS = join(process.env.TOOLWARD_INTL ?? "", "node_modules/@formatjs");
const OUTPUT = /** @type {const} */ ({ format: "iife", minify: true });
const BASICS = ["getcanonicallocales", "supportedvaluesof", "locale"];
const FORMATTERS = ["pluralrules", "numberformat", "datetimeformat", "listformat", "relativetimeformat"];
/** A tag with a region anywhere, or any tag as a formatter's first argument or as the value of `locale`. */
const TAG = /"([a-z]{2}(?:-[A-Z][a-z]{3})?-[A-Z]{2})(?:-u-[\w-]+)?"|(?:String\(|Intl\.\w+\(|[lL]ocales?(?:\(|: | = ))\[?"([a-z]{2,3}(?:-\w{3,4})?)(?:-u-[\w-]+)?"/g;

/** @param {string} formatter
 * @param {string} tag */
function dataFile(formatter, tag) {
  const { language, script, region } = new Intl.Locale(tag).maximize();
  const names = [`${language}-${script}-${region}`, `${language}-${region}`, `${language}-${script}`, language];
  return names.map((name) => join(FORMATJS, `intl-${formatter}/locale-data/${name}.js`)).find(existsSync);
}

/** @param {string} tag */
function hasData(tag) {
  try {
    return FORMATTERS.every((formatter) => dataFile(formatter, tag));
  } catch {
    return false;
  }
}

/** The locales under `"toolward"` in package.json. */
export function listedLocales() {
  const file = join(PROJECT, "package.json");
  const manifest = existsSync(file) ? JSON.parse(new TextDecoder().decode(readFileSync(file))) : {};
  return [manifest.toolward?.locales ?? []].flat().map(String);
}

/** One entry for each locale, however many ways it is spelled. The first is the default.
 * @param {string[]} tags */
function localesSource(tags) {
  /** @type {Map<string, Set<string>>} */
  const spellings = new Map();
  for (const tag of tags) {
    const full = new Intl.Locale(tag).maximize();
    const known = spellings.get(full.baseName) ?? new Set();
    known.add(new Intl.Locale(tag).baseName).add(full.minimize().baseName);
    const withRegion = `${full.language}-${full.region}`;
    if (new Intl.Locale(withRegion).maximize().baseName === full.baseName) known.add(withRegion);
    spellings.set(full.baseName, known);
  }
  const entries = [...spellings].map(([full, known]) => {
    const { calendar } = new Intl.DateTimeFormat(full).resolvedOptions();
    const data = FORMATTERS.map((formatter) => readFileSync(dataFile(formatter, full) ?? "", "utf8"));
    return `{ tags: ${JSON.stringify([...known])}, calendar: "${calendar}", addData(Intl) {\n${data.join(";\n").replace(/^ +/gm, "")}\n} }`;
  });
  return `[${entries.join()}]`;
}

async function formattersSource() {
  const modules = [...BASICS, ...FORMATTERS].map((name) => `intl-${name}/polyfill-force.js`);
  const imports = [...modules, "intl-datetimeformat/add-all-tz.js"].map(
    (name) => `import ${JSON.stringify(join(FORMATJS, name))};`,
  );
  // The project has no Rolldown of its own, so this is jco's.
  /** @type {import("rolldown")} */
  const { build } = await import(createRequire(realpathSync(process.argv[1] ?? "")).resolve("rolldown"));
  const entry = { name: "entry", resolveId: only("intl", "intl"), load: only("intl", imports.join("\n")) };
  const { output } = await build({ input: "intl", plugins: [entry], write: false, output: OUTPUT });
  return output[0].code;
}

/** @param {string} wanted
 * @param {string} answer */
function only(wanted, answer) {
  return (/** @type {string} */ id) => (id === wanted ? answer : null);
}

/** The source of `IntlFacts`.
 * @param {string} ownCode */
export async function intlSource(ownCode) {
  if (!existsSync(FORMATJS)) stop("needs-intl");
  const unknown = listedLocales().find((tag) => !hasData(tag));
  if (unknown) stop({ "bundling-failed": `package.json: "${unknown}" is not a known locale, such as "de" or "pt-BR"` });
  const mentioned = [...ownCode.matchAll(TAG)].map((match) => match[1] ?? match[2] ?? "").filter(hasData);
  const locales = localesSource(["en-US", ...mentioned, ...listedLocales()]);
  const named = JSON.stringify([...new Set(ownCode.match(/(?<=\bIntl\.)\w+/g))]);
  return `{ installFormatters() {\n${await formattersSource()}\n}, locales: ${locales}, named: ${named} }`;
}
