// The imports of wit/world.wit, as jco presents them.

declare module "toolward:tool/state@1.0.0" {
  function get(key: string): Uint8Array | undefined;
  function set(key: string, value: Uint8Array): void;
  function remove(key: string): void;
  function keys(prefix: string): string[];
  export { get, keys, remove as delete, set };
}

declare module "toolward:tool/tools@1.0.0" {
  export function call(name: string, args: string): { text: string; structured?: string };
}

declare module "toolward:tool/log@1.0.0" {
  export function log(level: string, message: string): void;
}

declare module "toolward:tool/progress@1.0.0" {
  export function report(done: number, total?: number, message?: string): void;
}

declare module "wasi:cli/environment@0.2.0" {
  export function getEnvironment(): [string, string][];
}

declare module "wasi:filesystem/preopens@0.2.0" {
  type Flags = Record<string, boolean>;

  interface Stat {
    type: string;
    size: bigint;
    dataModificationTimestamp?: { seconds: bigint; nanoseconds: number };
  }

  export interface Descriptor {
    openAt(pathFlags: Flags, path: string, openFlags: Flags, flags: Flags): Descriptor;
    getFlags(): Flags;
    read(length: bigint, offset: bigint): [Uint8Array, boolean];
    write(buffer: Uint8Array, offset: bigint): bigint;
    readDirectory(): { readDirectoryEntry(): { type: string; name: string } | undefined };
    createDirectoryAt(path: string): void;
    unlinkFileAt(path: string): void;
    removeDirectoryAt(path: string): void;
    statAt(pathFlags: Flags, path: string): Stat;
    renameAt(oldPath: string, newDescriptor: Descriptor, newPath: string): void;
  }

  export function getDirectories(): [Descriptor, string][];
}

// The bundler makes each of these a copy of the author's modules.
declare module "project:*";
