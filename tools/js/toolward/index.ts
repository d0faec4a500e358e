/** Write a toolward tool as a plain object, and export it (or an array of them) as the default. */

export { CallError, Fatal, InvalidInput, Retryable, ToolError } from "./errors";
export * as files from "./files";
export { call, env, log, progress } from "./host";
export * as state from "./state";
export { type Context, defineTool, type Tool } from "./tool";
