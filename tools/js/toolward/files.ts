/** The granted folders. Needs `files:read` or `files:write`. */

import { type Descriptor, getDirectories } from "wasi:filesystem/preopens@0.2.0";
import { explained, ToolError } from "./errors";

const CHUNK = 1 << 20;
const REASONS: Record<string, string> = {
  "no-entry": "no such file or folder",
  "not-permitted": "not permitted",
  access: "not permitted",
  "is-directory": "it is a folder",
  "not-directory": "it is not a folder",
  exist: "it already exists",
};

export class FileError extends ToolError {
  /** WASI's name for the error, such as `no-entry`. */
  readonly code: string;

  constructor(path: string, code: string, reason = REASONS[code] ?? code) {
    super(`${path}: ${reason}`);
    this.code = code;
  }
}

let granted: [Descriptor, string][] | undefined;

/** Where the granted folders are, such as `/data`. */
export function roots(): string[] {
  // The host adds a folder at `/`, with no flags, that only leads to the others.
  return (granted ??= getDirectories()).filter(([folder]) => folder.getFlags().read).map(([, at]) => at);
}

/** Runs `action` on the granted folder that holds `path`, and the rest of the path. */
function within<Value>(path: string, action: (folder: Descriptor, rest: string) => Value): Value {
  const segments = (text: string) => text.split("/").filter((segment) => segment !== "" && segment !== ".");
  const wanted = segments(path);
  const [nearest] = (granted ??= getDirectories())
    .map(([folder, at]) => ({ folder, at: segments(at) }))
    .filter(({ at }) => at.every((segment, index) => segment === wanted[index]))
    .sort((a, b) => b.at.length - a.at.length);
  if (!nearest) {
    throw new FileError(path, "not-permitted", `not in a granted folder (granted: ${roots().join(", ") || "none"})`);
  }
  const rest = wanted.slice(nearest.at.length).join("/") || ".";
  return explained(
    () => action(nearest.folder, rest),
    (code: string) => new FileError(path, code),
  );
}

/** Closes at once what would otherwise wait for the garbage collector, and count against the limit. */
function closing<Resource extends object, Value>(resource: Resource, action: (resource: Resource) => Value): Value {
  try {
    return action(resource);
  } finally {
    (resource as Record<symbol, () => void>)[Symbol.dispose ?? Symbol.for("dispose")]?.();
  }
}

export function readBytes(path: string): Uint8Array {
  const chunks: Uint8Array[] = [];
  let size = 0;
  within(path, (folder, rest) =>
    closing(folder.openAt({ symlinkFollow: true }, rest, {}, { read: true }), (file) => {
      for (let ended = false; !ended; ) {
        const [chunk, isEnd] = file.read(BigInt(CHUNK), BigInt(size));
        chunks.push(chunk);
        size += chunk.length;
        ended = isEnd;
      }
    }),
  );
  const bytes = new Uint8Array(size);
  chunks.reduce((offset, chunk) => (bytes.set(chunk, offset), offset + chunk.length), 0);
  return bytes;
}

/** Reads a UTF-8 file. */
export function readText(path: string): string {
  return new TextDecoder().decode(readBytes(path));
}

/** Creates or replaces a file. */
export function write(path: string, content: string | Uint8Array): void {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  within(path, (folder, rest) =>
    closing(folder.openAt({ symlinkFollow: true }, rest, { create: true, truncate: true }, { write: true }), (file) => {
      for (let offset = 0; offset < bytes.length; ) {
        offset += Number(file.write(bytes.slice(offset, offset + CHUNK), BigInt(offset)));
      }
    }),
  );
}

/** A folder's entries, by name. */
export function list(path: string): { name: string; isFolder: boolean }[] {
  const entries: { name: string; isFolder: boolean }[] = [];
  within(path, (folder, rest) =>
    closing(folder.openAt({ symlinkFollow: true }, rest, { directory: true }, { read: true }), (opened) =>
      closing(opened.readDirectory(), (stream) => {
        for (let entry; (entry = stream.readDirectoryEntry()); ) {
          entries.push({ name: entry.name, isFolder: entry.type === "directory" });
        }
      }),
    ),
  );
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Makes one folder, whose parent must exist. */
export function makeFolder(path: string): void {
  within(path, (folder, rest) => folder.createDirectoryAt(rest));
}

/** Deletes a file. */
export function remove(path: string): void {
  within(path, (folder, rest) => folder.unlinkFileAt(rest));
}
