/** Write a toolward tool as a plain object, and export it (or an array of them) as the default. */

export { Fatal, InvalidInput, Retryable, ToolError } from "./errors";
export * as files from "./files";
export { call, CallError, env, log, progress } from "./host";
export * as state from "./state";
export type { Context, Tool } from "./tool";
