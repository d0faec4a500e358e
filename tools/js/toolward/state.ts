/** A key-value store that outlives the call. Needs `state:read` or `state:write`. */

import { host } from "./connection";

/** The JSON value stored under `key`. */
export function get<Value = unknown>(key: string): Value | undefined {
  const stored = host().state.get(key);
  return stored === undefined ? undefined : (JSON.parse(stored) as Value);
}

/** Stores `value` as JSON. Writes are kept only if the call succeeds. */
export function set(key: string, value: unknown): void {
  host().state.set(key, JSON.stringify(value) ?? "null");
}

export function remove(key: string): void {
  host().state.remove(key);
}

/** The keys that start with `prefix`, in order. */
export function keys(prefix = ""): string[] {
  return host().state.keys(prefix);
}
