/** Finds the author's modules, and makes the copies of them that engine/provider.ts loads. */

import { readFileSync } from "node:fs";
import { extname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

const SDK = fileURLToPath(new URL("..", import.meta.url));
export const PROJECT = join(SDK, "..");

/** Ends a copy's id. The file's extension follows it, since jco takes a module's language from that. */
export const COPY = /\?copy=([\w-]+)\.\w+/;
const STDIO_TRANSPORT = /^@modelcontextprotocol\/(sdk\/server|server)\/stdio(\.js)?$/;
/** @type {Record<string, "js" | "jsx" | "ts" | "tsx">} */
const SOURCE_TYPES = { ".js": "js", ".mjs": "js", ".jsx": "jsx", ".ts": "ts", ".mts": "ts", ".tsx": "tsx" };

/** @param {string} name */
export function sdkFile(name) {
  return join(SDK, name);
}

/** Whether a module is the author's own: not ours, not a package's, and not made up by a plug-in.
 * @param {string} id */
export function isAuthors(id) {
  return !id.includes("\0") && !id.startsWith(SDK) && !id.includes(`${sep}node_modules${sep}`);
}

/** A module's path as its author knows it.
 * @param {string} id */
export function shownPath(id) {
  return relative(PROJECT, id.replace(COPY, ""));
}

/** @param {string} file
 * @param {string} copy */
function copyOf(file, copy) {
  return `${file}?copy=${copy}${extname(file)}`;
}

/** @returns {import("rolldown").Plugin} */
export function projectPlugin() {
  return {
    name: "toolward-project",
    async resolveId(id, importer, options) {
      const entry = join(PROJECT, process.env.TOOLWARD_ENTRY ?? "");
      if (id.startsWith("project:")) return copyOf(entry, id.slice("project:".length));
      if (STDIO_TRANSPORT.test(id)) return sdkFile("engine/mcp.ts");
      const copy = importer?.match(COPY)?.[1];
      if (!importer || !copy) return null;
      const found = await this.resolve(id, importer.replace(COPY, ""), { ...options, skipSelf: false });
      const isCopied = found && !found.external && isAuthors(found.id) && extname(found.id) in SOURCE_TYPES;
      return isCopied ? copyOf(found.id, copy) : found;
    },
    load: {
      filter: { id: COPY },
      handler(id) {
        const file = id.replace(COPY, "");
        return { code: readFileSync(file, "utf8"), moduleType: SOURCE_TYPES[extname(file)] };
      },
    },
    transform: {
      filter: { id: /@modelcontextprotocol[\\/].*\.m?js$/, code: /^(export class McpServer|var McpServer = class) /m },
      handler(code) {
        const from = JSON.stringify(sdkFile("engine/mcp.ts"));
        return { code: `${code}\nimport { logCrashes } from ${from};\nlogCrashes(McpServer);`, map: null };
      },
    },
  };
}
