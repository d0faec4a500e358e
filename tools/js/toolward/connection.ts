/** The SDK's one way to the host. A component connects the real host for each call, and a test connects a fake. */

export interface FileSystem {
  roots(): string[];
  readBytes(path: string): Uint8Array;
  write(path: string, bytes: Uint8Array): void;
  list(path: string): { name: string; isFolder: boolean }[];
  stat(path: string): { isFolder: boolean; size: number; modified: Date };
  makeFolder(path: string): void;
  remove(path: string): void;
  removeFolder(path: string): void;
  rename(from: string, to: string): void;
}

export interface Store {
  get(key: string): string | undefined;
  set(key: string, json: string): void;
  remove(key: string): void;
  keys(prefix: string): string[];
}

export interface Connection {
  files: FileSystem;
  state: Store;
  variables(): Record<string, string | undefined>;
  call(name: string, args: string): { text: string; structured?: string };
  log(level: string, message: string): void;
  progress(done: number, total?: number, message?: string): void;
}

let connected: Connection | undefined;

export function connect(connection: Connection | undefined): void {
  connected = connection;
}

export function isConnected(): boolean {
  return connected !== undefined;
}

export function host(): Connection {
  if (connected) return connected;
  throw new Error(
    "the host is in reach only during a call, not while the tool is built: " +
      "move this into a tool's function, or `import` a file that the tool should carry",
  );
}
