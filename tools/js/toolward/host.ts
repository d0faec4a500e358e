/** Variables, calls to other tools, the operator's log, and progress reports. */

import { host } from "./connection";
import { variable } from "./variables";

/** Calls another tool through the gate, as the same user. Needs `tool:NAME`. */
export function call(name: string, args: object = {}): { text: string; structured: unknown } {
  const { text, structured } = host().call(name, JSON.stringify(args));
  return { text, structured: structured === undefined ? undefined : JSON.parse(structured) };
}

/** A granted variable, as `process.env` has it. Needs `env:NAME`. */
export function env(name: string): string | undefined {
  return variable(name);
}

/** Writes to the operator's log. The model never sees it. */
export function log(message: string, level: "debug" | "info" | "warn" | "error" = "info"): void {
  host().log(level, String(message));
}

/** Tells a client that shows progress how far the call has come. */
export function progress(done: number, total?: number, message?: string): void {
  host().progress(done, total, message);
}
