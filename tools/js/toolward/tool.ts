/** Set by the host. Neither the model nor the arguments can change it. */
export interface Context {
  /** The same on every retry of one call, so it serves as an idempotency key. */
  callId: string;
  user: string;
  session: string;
}

export interface Tool<Arguments = Record<string, unknown>> {
  /** Letters, digits, `_` and `-`. */
  name: string;
  /** Tells the model what the tool does and when to use it. */
  description: string;
  /** A JSON Schema, or a Standard Schema such as zod's. The arguments are checked against it before `run`. */
  inputSchema: object;
  outputSchema?: object;
  /** The default is `safe`. The host raises it to what the tool's capabilities imply. */
  risk?: "safe" | "low" | "high" | "forbidden";
  /** Such as `files:read`, `state:write` or `http:read:example.com`. Asking grants nothing. */
  needs?: string[];
  /** Whether a second identical call is harmless, so that the host may retry it. */
  idempotent?: boolean;
  version?: string;
  title?: string;
  /** Returns a string, a `Blob`, bytes, an MCP result or any JSON value, or a promise of one. */
  run(args: Arguments, context: Context): unknown;
}

/** Gives `run` the type of arguments that a Standard Schema, such as zod's, produces. */
export function defineTool<Arguments>(
  tool: Tool<Arguments> & { inputSchema: { "~standard": { types?: { output: Arguments } } } },
): Tool<Arguments> {
  return tool;
}
