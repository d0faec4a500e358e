/**
 * Runs a server written with an official MCP SDK. The bundler puts this module in place of the SDK's
 * stdio transport, so the server is asked for its tools, and called, as any client would do it.
 */

import { host, isConnected } from "../connection";
import { ToolError } from "../errors";
import type { Tool } from "../tool";
import { traced } from "./stack";

interface Message {
  jsonrpc?: "2.0";
  id?: number | string;
  method?: string;
  params?: Record<string, unknown>;
  result?: unknown;
  error?: { code: number; message: string };
}

interface Listed {
  name: string;
  title?: string;
  description?: string;
  inputSchema: object;
  outputSchema?: object;
  annotations?: { title?: string; readOnlyHint?: boolean; idempotentHint?: boolean };
  _meta?: { toolward?: object };
}

const PROTOCOL_VERSION = "2025-11-25";
const METHOD_NOT_FOUND = -32601;
/** A server often connects from a `main()` that nobody awaits. No timer runs during the build, so turns are counted. */
const TURNS_TO_CONNECT = 1000;

let started: StdioServerTransport | undefined;

function notice({ method, params = {} }: Message): void {
  if (!isConnected()) return;
  if (method === "notifications/progress") {
    const { progress, total, message } = params as { progress: number; total?: number; message?: string };
    host().progress(progress, total, message);
  } else if (method === "notifications/message") {
    host().log("info", typeof params.data === "string" ? params.data : JSON.stringify(params.data));
  }
}

export class StdioServerTransport {
  onmessage?: (message: Message) => void;
  onclose?: () => void;
  private readonly waiting = new Map<Message["id"], (answer: Message) => void>();

  async start(): Promise<void> {
    // eslint-disable-next-line @typescript-eslint/no-this-alias -- the provider must find the server's transport
    started = this;
  }

  async close(): Promise<void> {
    this.onclose?.();
  }

  /** Takes a message from the server. */
  async send(message: Message): Promise<void> {
    const { id, method } = message;
    if (method === undefined) return this.waiting.get(id)?.(message);
    if (id === undefined) return notice(message);
    const error = { code: METHOD_NOT_FOUND, message: `a tool in toolward cannot ask its client for ${method}` };
    this.deliver(method === "ping" ? { id, result: {} } : { id, error });
  }

  deliver(message: Message): void {
    this.onmessage?.({ jsonrpc: "2.0", ...message });
  }

  async ask<Result>(method: string, params: Record<string, unknown>): Promise<Result> {
    const id = this.waiting.size + 1;
    const { result, error } = await new Promise<Message>((resolve) => {
      this.waiting.set(id, resolve);
      this.deliver({ id, method, params });
    });
    if (error) throw new ToolError(error.message);
    return result as Result;
  }
}

interface Server {
  connect(transport: StdioServerTransport): Promise<void>;
}

/** The entry point of the SDK's second version. */
export function serveStdio(factory: (context: { era: string }) => Server | Promise<Server>) {
  const transport = new StdioServerTransport();
  void Promise.resolve(factory({ era: "legacy" })).then((server) => server.connect(transport));
  return { close: () => transport.close() };
}

/** The SDK turns an exception into a message, and drops its stack. The bundler calls this on its `McpServer`. */
export function logCrashes({ prototype }: { prototype: { executeToolHandler?: (...args: unknown[]) => unknown } }) {
  const execute = prototype.executeToolHandler;
  if (!execute) return;
  prototype.executeToolHandler = async function (...args) {
    try {
      return await execute.apply(this, args);
    } catch (error) {
      console.error(traced(error));
      throw error;
    }
  };
}

function toolOf(listed: Listed, server: StdioServerTransport): Tool<never> {
  const { name, inputSchema, outputSchema, annotations = {} } = listed;
  const title = listed.title ?? annotations.title;
  return {
    name,
    title,
    description: listed.description ?? title ?? name,
    inputSchema,
    outputSchema,
    risk: annotations.readOnlyHint ? "safe" : "high",
    idempotent: annotations.idempotentHint,
    ...listed._meta?.toolward,
    run: (args, { callId }) => server.ask("tools/call", { name, arguments: args, _meta: { progressToken: callId } }),
  };
}

/** The tools of the server that the modules just loaded have started, if they have. */
export async function toolsOfServer(): Promise<Tool<never>[] | undefined> {
  for (let turn = 0; !started && turn < TURNS_TO_CONNECT; turn++) await undefined;
  const server = started;
  started = undefined;
  if (!server) return undefined;
  const clientInfo = { name: "toolward", version: "1.0.0" };
  await server.ask("initialize", { protocolVersion: PROTOCOL_VERSION, capabilities: {}, clientInfo });
  server.deliver({ method: "notifications/initialized" });
  const tools: Listed[] = [];
  let cursor: string | undefined;
  do {
    const page = await server.ask<{ tools: Listed[]; nextCursor?: string }>("tools/list", cursor ? { cursor } : {});
    tools.push(...page.tools);
    cursor = page.nextCursor;
  } while (cursor);
  return tools.map((listed) => toolOf(listed, server));
}
