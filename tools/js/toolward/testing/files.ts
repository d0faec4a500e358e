/** The SDK's `files`, over real folders. */

import fs from "node:fs";
import path from "node:path";
import type { FileSystem } from "../connection";
import { FileError } from "../errors";
import { NODE_CODES } from "../node/codes";

export function fakeFiles(folders: Record<string, string>): FileSystem {
  function at<Value>(seen: string, action: (real: string) => Value): Value {
    const whole = path.posix.resolve("/", seen);
    const found = Object.entries(folders).find(([root]) => `${whole}/`.startsWith(path.posix.join(root, "/")));
    if (!found) throw new FileError(seen, "not-permitted");
    const [root, folder] = found;
    try {
      return action(path.join(folder, whole.slice(root.length)));
    } catch (error) {
      const code = Object.keys(NODE_CODES).find((name) => NODE_CODES[name] === (error as { code?: string }).code);
      throw code ? new FileError(seen, code) : error;
    }
  }
  return {
    roots: () => Object.keys(folders),
    readBytes: (file) => at(file, (real) => new Uint8Array(fs.readFileSync(real))),
    write: (file, bytes) => at(file, (real) => fs.writeFileSync(real, bytes)),
    list: (folder) => {
      const entries = at(folder, (real) => fs.readdirSync(real, { withFileTypes: true }));
      return entries.map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() }));
    },
    stat: (file) => {
      const found = at(file, (real) => fs.statSync(real));
      return { isFolder: found.isDirectory(), size: found.size, modified: found.mtime };
    },
    makeFolder: (folder) => at(folder, (real) => fs.mkdirSync(real)),
    remove: (file) => at(file, fs.unlinkSync),
    removeFolder: (folder) => at(folder, fs.rmdirSync),
    rename: (from, to) => at(from, (source) => at(to, (target) => fs.renameSync(source, target))),
  };
}
