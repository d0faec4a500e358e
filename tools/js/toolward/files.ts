/** The granted folders, and the call's own `/tmp`. Granted folders need `files:read` or `files:write`. */

import { host } from "./connection";

export { FileError } from "./errors";

/** Where the granted folders are, such as `/data`. */
export function roots(): string[] {
  return host().files.roots();
}

export function readBytes(path: string): Uint8Array {
  return host().files.readBytes(path);
}

/** Reads a UTF-8 file. */
export function readText(path: string): string {
  return new TextDecoder().decode(readBytes(path));
}

/** Creates or replaces a file. */
export function write(path: string, content: string | Uint8Array): void {
  host().files.write(path, typeof content === "string" ? new TextEncoder().encode(content) : content);
}

/** A folder's entries, by name. */
export function list(path: string): { name: string; isFolder: boolean }[] {
  const entries = host().files.list(path);
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Makes one folder, whose parent must exist. */
export function makeFolder(path: string): void {
  host().files.makeFolder(path);
}

/** Deletes a file. */
export function remove(path: string): void {
  host().files.remove(path);
}
