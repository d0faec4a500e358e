/** The global `process`, and `node:process`. It has no `versions.node`, so packages take their path for the web. */

import { variable, variableNames } from "../variables";

/** What the code has set or deleted. The rest comes from the host. */
const changed = new Map<string, string | undefined>();

function read(name: string | symbol): string | undefined {
  if (typeof name === "symbol") return undefined;
  return changed.has(name) ? changed.get(name) : variable(name);
}

export const env = new Proxy<Record<string, string | undefined>>(
  {},
  {
    get: (target, name) => read(name) ?? Reflect.get(target, name),
    has: (_, name) => read(name) !== undefined,
    set: (_, name, value) => Boolean(changed.set(String(name), String(value))),
    deleteProperty: (_, name) => Boolean(changed.set(String(name), undefined)),
    ownKeys: () => [...new Set([...variableNames(), ...changed.keys()])].filter((name) => read(name) !== undefined),
    getOwnPropertyDescriptor(_, name) {
      const value = read(name);
      return value === undefined ? undefined : { value, enumerable: true, configurable: true, writable: true };
    },
  },
);

/** Forgets what the top level set during the build, before it runs again. */
export function forgetChanges(): void {
  changed.clear();
}

function stream(print: (text: string) => void) {
  const write = (text: unknown) => (print(String(text).replace(/\n$/, "")), true);
  return { isTTY: false, write, on: ignore, once: ignore, off: ignore };
}

/** A call has no signals, and no events of a process. */
function ignore<Self>(this: Self): Self {
  return this;
}

export const argv = ["node", "/tool.js"];
export const platform = "wasi";
export const arch = "wasm32";
export const version = "";
export const versions = {};
export const stdout = stream((text) => console.log(text));
export const stderr = stream((text) => console.error(text));
export const stdin = { isTTY: false, on: ignore, once: ignore, off: ignore, resume: ignore };

export function cwd(): string {
  return "/";
}

export function exit(code = 0): never {
  throw new Error(`the tool called process.exit(${code})`);
}

export function nextTick(callback: (...args: unknown[]) => void, ...args: unknown[]): void {
  queueMicrotask(() => callback(...args));
}

export function emitWarning(warning: unknown): void {
  console.warn(String(warning));
}

export function uptime(): number {
  return performance.now() / 1000;
}

export const hrtime = Object.assign(
  ([seconds, nanoseconds] = [0, 0]) => {
    const passed = Math.round(performance.now() * 1e6) - seconds * 1e9 - nanoseconds;
    return [Math.floor(passed / 1e9), passed % 1e9];
  },
  { bigint: () => BigInt(Math.round(performance.now() * 1e6)) },
);

export default {
  ...{ env, argv, platform, arch, version, versions, stdin, stdout, stderr },
  ...{ cwd, exit, nextTick, emitWarning, uptime, hrtime },
  ...{ on: ignore, once: ignore, off: ignore, addListener: ignore, removeListener: ignore },
};
