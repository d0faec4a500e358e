/**
 * Node's own modules. jco has versions of those that only compute, such as `path` and `buffer`. Its versions
 * of the rest need a host that is Node.js, so here they get the SDK's part of them, or functions that throw.
 */

import { readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { isAuthors, sdkFile } from "./project.mjs";
import { noteProblem } from "./report.mjs";

const PREFIX = "\0toolward-node:";
const FROM_JCO = new Set([
  ...["assert", "assert/strict", "async_hooks", "buffer", "crypto", "diagnostics_channel", "events", "module"],
  ...["path", "path/posix", "path/win32", "perf_hooks", "querystring", "stream", "stream/consumers"],
  ...["stream/promises", "string_decoder", "timers", "timers/promises", "url", "util", "util/types"],
]);
/** @type {Record<string, string>} */
const FROM_SDK = { fs: "node/fs.ts", "fs/promises": "node/fs-promises.ts", os: "node/os.ts" };
/** @type {Record<string, string>} */
const FROM_GLOBALS = { "stream/web": "globalThis", console: "console" };
const CONFINE = "run the program as a confined server, under [servers] in toolward.toml";
/** @type {Record<string, string>} */
const ADVICE = {
  http: "use fetch, or a library that does",
  https: "use fetch, or a library that does",
  zlib: "use CompressionStream, or a package such as fflate",
};

/** @param {string} name */
function advice(name) {
  return ADVICE[name] ?? CONFINE;
}

/** A module with all the names that Node's has, so that a package which only imports it still builds.
 * @param {string} name */
function moduleSource(name) {
  const file = FROM_SDK[name];
  const lines = [
    file ? `import * as provided from ${JSON.stringify(sdkFile(file))};` : `const provided = ${FROM_GLOBALS[name] ?? "{}"};`,
    "const missing = (message) => function () { throw new Error(message); };",
  ];
  const real = createRequire(import.meta.url)(`node:${name}`);
  const keys = Object.keys(real).filter((key) => /^[a-z]\w*$/i.test(key) && key !== "default");
  for (const key of keys) {
    const message = JSON.stringify(`${key} of node:${name} is not available in a tool: ${advice(name)}`);
    // Nothing else is copied, as it could describe the machine that builds.
    const isConstant = ["constants", "METHODS", "STATUS_CODES"].includes(key);
    const isFunction = typeof Object.getOwnPropertyDescriptor(real, key)?.value === "function";
    const otherwise = isConstant ? JSON.stringify(real[key]) : isFunction ? `missing(${message})` : "undefined";
    if (name === "fs" && key === "promises") lines.push('import $promises from "node:fs/promises";');
    else lines.push(`const $${key} = provided.${key} ?? ${otherwise};`);
  }
  lines.push(`export { ${keys.map((key) => `$${key} as ${key}`).join()} };`);
  lines.push(`export default { ${keys.map((key) => `${key}: $${key}`).join()} };`);
  return lines.join("\n");
}

/** @param {string} file
 * @param {string} specifier */
function lineOfImport(file, specifier) {
  const lines = readFileSync(file, "utf8").split("\n");
  return lines.findIndex((line) => line.includes(`"${specifier}"`) || line.includes(`'${specifier}'`)) + 1;
}

/** @returns {import("rolldown").Plugin} */
export function nodeModulesPlugin() {
  return {
    name: "toolward-node-modules",
    async resolveId(id, importer, options) {
      if (!isBuiltin(id) || !importer) return null;
      const name = id.replace(/^node:/, "");
      if (name === "process") return sdkFile("node/process.ts");
      if (FROM_JCO.has(name)) {
        // Without `node:`, a package's `browser` field or a package of that name comes first.
        const found = await this.resolve(id, importer, options);
        return found && !found.external ? found : this.resolve(`node:${name}`, importer, options);
      }
      if (!(name in FROM_SDK || name in FROM_GLOBALS) && isAuthors(importer) && options.kind === "import-statement") {
        noteProblem(importer, lineOfImport(importer, id), `a tool cannot use ${id}: ${advice(name)}`);
      }
      return PREFIX + name;
    },
    load: (id) => (id.startsWith(PREFIX) ? moduleSource(id.slice(PREFIX.length)) : null),
    transform: {
      filter: { id: /jco-node-builtin:/, code: "wasi:cli/environment" },
      handler(code) {
        const ours = JSON.stringify(sdkFile("node/environment.ts"));
        return { code: code.replace(/"wasi:cli\/environment@[^"]+"/, () => ours), map: null };
      },
    },
  };
}
