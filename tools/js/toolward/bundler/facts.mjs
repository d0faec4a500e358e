/** Appends to the finished bundle the function that engine/facts.ts declares. */

import { SourceMap } from "node:module";
import { resolve, sep } from "node:path";
import { intlSource, listedLocales } from "./intl.mjs";
import { isAuthors, sdkFile, shownPath } from "./project.mjs";
import { collation, normalization } from "./unicode.mjs";

const USES_INTL = /\bIntl\??\.(?!Collator)|\.toLocale(Date|Time)?String\(/;
const USES_COLLATION = /\blocaleCompare\b|\bIntl\??\.Collator/;
const USES_NORMALIZE = /\.normalize\((\)|["'`]NF|form\b)/;

/** The package that a module belongs to, unless it is part of the build's own machinery.
 * @param {string} id */
function packageOf(id) {
  const name = id.split(`${sep}node_modules${sep}`).slice(1).pop()?.match(/^(@[^/]+\/)?[^/]+/)?.[0];
  return name?.startsWith("@bytecodealliance/") || name === "unenv" || id.includes("\0") ? undefined : name;
}

/** Every change of line in the author's code, and every change of package elsewhere.
 * @param {import("rolldown").OutputChunk} chunk */
function origins(chunk) {
  const map = new SourceMap(JSON.parse(String(chunk.map)));
  /** @type {[number, number, string, number][]} */
  const found = [];
  for (const [line, text] of chunk.code.split("\n").entries()) {
    const originAt = (/** @type {number} */ column) => {
      const entry = /** @type {import("node:module").SourceMapping} */ (map.findEntry(line, column));
      // The map's paths start at the folder that Rolldown would write to.
      const id = entry.originalSource ? resolve(sdkFile("dist"), entry.originalSource) : "\0";
      const isOwn = isAuthors(id);
      return { file: isOwn ? shownPath(id) : (packageOf(id) ?? ""), line: isOwn ? entry.originalLine + 1 : 0 };
    };
    const last = originAt(text.length);
    for (let column = 0; column <= (last.line > 0 ? text.length : 0); column++) {
      const origin = last.line > 0 ? originAt(column) : last;
      const [, , file, sourceLine] = found.at(-1) ?? [];
      if (origin.file !== file || origin.line !== sourceLine) found.push([line + 1, column + 1, origin.file, origin.line]);
    }
  }
  return found;
}

/** @param {import("rolldown").OutputChunk} chunk
 * @param {(id: string) => unknown} isWanted */
function codeOf(chunk, isWanted) {
  return Object.entries(chunk.modules)
    .flatMap(([id, { code }]) => (isWanted(id) ? [code] : []))
    .join("\n");
}

/** @param {unknown} value */
function literal(value) {
  // The engine reads JSON much faster than source.
  return `JSON.parse(${JSON.stringify(JSON.stringify(value))})`;
}

/** @param {import("rolldown").OutputChunk} chunk */
async function factsSource(chunk) {
  const own = codeOf(chunk, isAuthors);
  const all = own + codeOf(chunk, packageOf);
  const variables = [...new Set(own.match(/(?<=["'`]env:)\w+/g))];
  const fields = [`origins: ${literal(origins(chunk))}`, `variables: ${literal(variables)}`];
  if (USES_INTL.test(all) || listedLocales().length > 0) fields.push(`intl: ${await intlSource(own)}`);
  if (USES_COLLATION.test(all)) fields.push(`collation: ${literal(collation())}`);
  if (USES_COLLATION.test(all) || USES_NORMALIZE.test(all)) fields.push(`normalization: ${literal(normalization())}`);
  return `function toolwardBuildFacts() {\nreturn {\n${fields.join(",\n")}\n};\n}`;
}

/** @returns {import("rolldown").Plugin} */
export function factsPlugin() {
  return {
    name: "toolward-facts",
    options({ plugins }) {
      // jco's rewrites keep every line in its place but do not say so, and Rolldown would drop the module's map.
      for (const plugin of /** @type {import("rolldown").Plugin[]} */ ([plugins].flat(3))) {
        const { name, transform } = plugin;
        if (!name.startsWith("jco-") || typeof transform !== "function") continue;
        plugin.transform = async function (...args) {
          const code = await transform.apply(this, args);
          return typeof code === "string" ? { code, map: null } : code;
        };
      }
    },
    async generateBundle(_, bundle) {
      for (const [name, file] of Object.entries(bundle)) {
        if (file.type === "chunk") file.code += `\n${await factsSource(file)}\n`;
        else if (name.endsWith(".map")) Reflect.deleteProperty(bundle, name);
      }
    },
  };
}
