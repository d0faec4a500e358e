/** A key-value store that outlives the call. Needs `state:read` or `state:write`. */

import * as wit from "toolward:tool/state@1.0.0";
import { explained, Retryable, ToolError } from "./errors";

function explain({ tag, val }: { tag: string; val: string }): Error {
  return tag === "unavailable" ? new Retryable(val) : new ToolError(val);
}

/** The JSON value stored under `key`. */
export function get<Value = unknown>(key: string): Value | undefined {
  const stored = explained(() => wit.get(key), explain);
  return stored === undefined ? undefined : (JSON.parse(new TextDecoder().decode(stored)) as Value);
}

/** Stores `value` as JSON. Writes are kept only if the call succeeds. */
export function set(key: string, value: unknown): void {
  const stored = new TextEncoder().encode(JSON.stringify(value) ?? "null");
  explained(() => wit.set(key, stored), explain);
}

export function remove(key: string): void {
  explained(() => wit.delete(key), explain);
}

/** The keys that start with `prefix`, in order. */
export function keys(prefix = ""): string[] {
  return explained(() => wit.keys(prefix), explain);
}
