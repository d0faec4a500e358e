/** Files, through WASI. */

import { type Descriptor, getDirectories } from "wasi:filesystem/preopens@0.2.0";
import type { FileSystem } from "../connection";
import { FileError } from "../errors";
import { explained } from "./explained";

const CHUNK = 1 << 20;
const FOLLOW = { symlinkFollow: true };

let granted: [Descriptor, string][] | undefined;

function roots(): string[] {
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

function readAll(file: Descriptor): Uint8Array {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for (let ended = false; !ended; ) {
    const [chunk, isEnd] = file.read(BigInt(CHUNK), BigInt(size));
    chunks.push(chunk);
    size += chunk.length;
    ended = isEnd;
  }
  const bytes = new Uint8Array(size);
  chunks.reduce((offset, chunk) => (bytes.set(chunk, offset), offset + chunk.length), 0);
  return bytes;
}

function writeAll(file: Descriptor, bytes: Uint8Array): void {
  for (let offset = 0; offset < bytes.length; ) {
    // The bindings take a whole buffer, so each chunk is a copy. A Buffer's `slice` would make none.
    offset += Number(file.write(new Uint8Array(bytes.subarray(offset, offset + CHUNK)), BigInt(offset)));
  }
}

function entriesOf(folder: Descriptor): { name: string; isFolder: boolean }[] {
  return closing(folder.readDirectory(), (stream) => {
    const entries = [];
    for (let entry; (entry = stream.readDirectoryEntry()); ) {
      entries.push({ name: entry.name, isFolder: entry.type === "directory" });
    }
    return entries;
  });
}

export const wasiFiles: FileSystem = {
  roots,
  readBytes: (path) => within(path, (folder, rest) => closing(folder.openAt(FOLLOW, rest, {}, { read: true }), readAll)),
  write: (path, bytes) =>
    within(path, (folder, rest) => {
      const file = folder.openAt(FOLLOW, rest, { create: true, truncate: true }, { write: true });
      closing(file, () => writeAll(file, bytes));
    }),
  list: (path) =>
    within(path, (folder, rest) => closing(folder.openAt(FOLLOW, rest, { directory: true }, { read: true }), entriesOf)),
  stat: (path) => {
    const { type, size, dataModificationTimestamp: time } = within(path, (folder, rest) => folder.statAt(FOLLOW, rest));
    const modified = new Date(time ? Number(time.seconds) * 1000 + time.nanoseconds / 1e6 : NaN);
    return { isFolder: type === "directory", size: Number(size), modified };
  },
  makeFolder: (path) => within(path, (folder, rest) => folder.createDirectoryAt(rest)),
  remove: (path) => within(path, (folder, rest) => folder.unlinkFileAt(rest)),
  removeFolder: (path) => within(path, (folder, rest) => folder.removeDirectoryAt(rest)),
  rename: (from, to) => {
    const target = within(to, (folder, rest) => ({ folder, rest }));
    within(from, (folder, rest) => folder.renameAt(rest, target.folder, target.rest));
  },
};
