/** The part of `node:fs` that works on whole files, within the granted folders and `/tmp`. */

import { host } from "../connection";
import { FileError } from "../errors";
import { NODE_CODES } from "./codes";

type Path = string | URL;
type Options = string | Record<string, unknown> | null;

/** jco supplies it. */
declare const Buffer: { from(data: unknown, encoding?: unknown): Uint8Array & { toString(encoding: unknown): string } };

/** Runs `action`, whose errors get the codes that Node.js has. */
function at<Value>(path: Path, action: (path: string) => Value): Value {
  const text = path instanceof URL ? decodeURIComponent(path.pathname) : String(path);
  try {
    return action(text);
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    const code = NODE_CODES[error.code] ?? "EIO";
    throw Object.assign(new Error(`${code}: ${error.message}`), { code, path: text });
  }
}

function settings(options?: Options): Record<string, unknown> {
  return typeof options === "string" ? { encoding: options } : (options ?? {});
}

function kind(isFolder: boolean) {
  return { isDirectory: () => isFolder, isFile: () => !isFolder };
}

/** What is at `path`, or nothing. A refusal is an error, since the file may well be there. */
function find(path: string) {
  try {
    return host().files.stat(path);
  } catch (error) {
    if (error instanceof FileError && ["no-entry", "not-directory"].includes(error.code)) return undefined;
    throw error;
  }
}

export function existsSync(path: Path): boolean {
  return at(path, find) !== undefined;
}

export function statSync(path: Path, options?: { throwIfNoEntry?: boolean }) {
  if (options?.throwIfNoEntry === false && !existsSync(path)) return undefined;
  const { isFolder, size, modified } = at(path, host().files.stat);
  return { ...kind(isFolder), size, mtime: modified, mtimeMs: modified.getTime() };
}

export function accessSync(path: Path): void {
  statSync(path);
}

export function readFileSync(path: Path, options?: Options): Uint8Array | string {
  const bytes = at(path, host().files.readBytes);
  const { encoding } = settings(options);
  // The engine's decoder is much faster than Buffer's.
  if (/^utf-?8$/i.test(String(encoding))) return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  return encoding ? Buffer.from(bytes).toString(encoding) : Buffer.from(bytes);
}

export function writeFileSync(path: Path, data: string | Uint8Array, options?: Options): void {
  const { encoding, flag = "w" } = settings(options);
  const isText = typeof data === "string" && /^utf-?8$/i.test(String(encoding ?? "utf8"));
  const added = isText ? new TextEncoder().encode(data) : Buffer.from(data, encoding);
  at(path, (file) => {
    if (String(flag).includes("x") && find(file)) throw new FileError(file, "exist");
    const kept = String(flag).includes("a") && find(file) ? host().files.readBytes(file) : new Uint8Array();
    const bytes = new Uint8Array(kept.length + added.length);
    bytes.set(kept);
    bytes.set(added, kept.length);
    host().files.write(file, bytes);
  });
}

export function appendFileSync(path: Path, data: string | Uint8Array, options?: Options): void {
  writeFileSync(path, data, { flag: "a", ...settings(options) });
}

export function copyFileSync(from: Path, to: Path, mode = 0): void {
  writeFileSync(to, at(from, host().files.readBytes), { flag: mode & 1 ? "wx" : "w" });
}

function entries(folder: string, isRecursive: boolean): { parentPath: string; name: string; isFolder: boolean }[] {
  const own = host().files.list(folder);
  return own
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => [
      { ...entry, parentPath: folder },
      ...(isRecursive && entry.isFolder ? entries(`${folder}/${entry.name}`, true) : []),
    ]);
}

export function readdirSync(path: Path, options?: Options) {
  const { recursive, withFileTypes } = settings(options);
  return at(path, (folder) =>
    entries(folder, Boolean(recursive)).map(({ parentPath, name, isFolder }) =>
      withFileTypes ? { name, parentPath, ...kind(isFolder) } : `${parentPath}/${name}`.slice(folder.length + 1),
    ),
  );
}

function makeFolders(folder: string): void {
  if (find(folder)?.isFolder) return;
  const parent = folder.replace(/\/*[^/]+\/*$/, "");
  if (parent !== "") makeFolders(parent);
  host().files.makeFolder(folder);
}

export function mkdirSync(path: Path, options?: Options): void {
  at(path, settings(options).recursive ? makeFolders : host().files.makeFolder);
}

export function mkdtempSync(prefix: string): string {
  const folder = prefix + crypto.randomUUID().slice(0, 6);
  mkdirSync(folder);
  return folder;
}

export function unlinkSync(path: Path): void {
  at(path, host().files.remove);
}

export function rmdirSync(path: Path): void {
  at(path, host().files.removeFolder);
}

export function rmSync(path: Path, options?: Options): void {
  const { force, recursive } = settings(options);
  if (force && !existsSync(path)) return;
  at(path, (target) => {
    const { files } = host();
    try {
      // This takes a link to a folder too, whose contents must stay.
      return files.remove(target);
    } catch (error) {
      if (!recursive || !find(target)?.isFolder) throw error;
    }
    for (const { parentPath, name, isFolder } of entries(target, true).reverse()) {
      (isFolder ? files.removeFolder : files.remove)(`${parentPath}/${name}`);
    }
    files.removeFolder(target);
  });
}

export function renameSync(from: Path, to: Path): void {
  at(from, (source) => at(to, (target) => host().files.rename(source, target)));
}
