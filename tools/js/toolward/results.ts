/** Turns what a tool's function returned into the output of its call. */

import { ToolError } from "./errors";
import { parsed } from "./schemas";

export type Content =
  | { tag: "text" | "other"; val: string }
  | { tag: "blob"; val: { mimeType: string; data: Uint8Array } };

export interface Output {
  content: Content[];
  structured?: string;
}

interface McpBlock {
  type: string;
  text?: string;
  data?: string;
  mimeType?: string;
}

interface McpResult {
  content?: McpBlock[];
  structuredContent?: unknown;
  isError?: boolean;
}

const MCP_KEYS = ["content", "structuredContent", "isError", "_meta"];
const MCP_BLOCKS = ["text", "image", "audio", "resource", "resource_link"];

/** Whether this is MCP's `CallToolResult`, and not data that happens to have a `content`. */
function isMcpResult(result: McpResult, hasOutputSchema: boolean): boolean {
  if (!Array.isArray(result.content) || !result.content.every((block) => MCP_BLOCKS.includes(block?.type))) {
    return false;
  }
  if ("structuredContent" in result) return true;
  return !hasOutputSchema && Object.keys(result).every((key) => MCP_KEYS.includes(key));
}

function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (json === undefined) throw new TypeError(`a ${typeof value} is not a result`);
  // JSON writes a Map, a Set or an Error as `{}`. Looking for them is slow, so it waits for that sign.
  if (!json.includes("{}")) return json;
  return JSON.stringify(value, (_, inner: unknown) => {
    if (inner instanceof Map) return Object.fromEntries(inner);
    if (inner instanceof Set) return [...inner];
    if (inner instanceof Promise) throw new TypeError("the result holds a promise: `await` it");
    return inner instanceof Error ? String(inner) : inner;
  });
}

async function structuredOf(value: unknown, schema: unknown): Promise<string> {
  const reject = (problems: string) => new ToolError(`the result does not fit the tool's outputSchema:\n${problems}`);
  return toJson(await parsed(schema, value, reject));
}

function blob(data: Uint8Array, mimeType?: string): Content {
  return { tag: "blob", val: { mimeType: mimeType || "application/octet-stream", data } };
}

function contentOf(block: McpBlock): Content {
  if (block.type === "text") return { tag: "text", val: block.text ?? "" };
  if (block.data === undefined) return { tag: "other", val: JSON.stringify(block) };
  // The engine has the fast way. Node.js, which runs the tests, may not.
  const { fromBase64 } = Uint8Array as { fromBase64?: (text: string) => Uint8Array };
  const bytes = fromBase64?.(block.data) ?? Uint8Array.from(atob(block.data), (byte) => byte.charCodeAt(0));
  return blob(bytes, block.mimeType);
}

function errorText(result: McpResult): string {
  const texts = Array.isArray(result.content) ? result.content.flatMap((block) => block?.text ?? []) : [];
  return texts.join("\n") || toJson(result);
}

/** A result that reports a failure is thrown. */
export async function outputOf(result: unknown, outputSchema: unknown): Promise<Output> {
  if (result === undefined) return { content: [] };
  if (typeof result === "string") return { content: [{ tag: "text", val: result }] };
  if (result instanceof Error) throw result;
  if (result instanceof Response) throw new TypeError("a Response is not a result: return its `text()` or `json()`");
  if (result instanceof Blob) return { content: [blob(new Uint8Array(await result.arrayBuffer()), result.type)] };
  if (result instanceof Uint8Array || result instanceof ArrayBuffer) return { content: [blob(new Uint8Array(result))] };

  const mcp: McpResult = typeof result === "object" && result !== null ? result : {};
  if (mcp.isError === true) throw new ToolError(errorText(mcp));
  if (!isMcpResult(mcp, outputSchema !== undefined)) {
    const structured = await structuredOf(result, outputSchema);
    return { content: [{ tag: "text", val: structured }], structured };
  }
  const content = (mcp.content ?? []).map(contentOf);
  if (mcp.structuredContent === undefined) return { content };
  const structured = await structuredOf(mcp.structuredContent, outputSchema);
  return { content: content.length > 0 ? content : [{ tag: "text", val: structured }], structured };
}
