/** Runs tools under Node's test runner, against a fake host. No request leaves the process. */

import { type Connection, connect } from "../connection";
import { CallError, ToolError } from "../errors";
import { describe, invoke } from "../invoke";
import { fakeFiles } from "./files";
import { interceptHttp } from "./http";
import type { Tool } from "../tool";

export interface Fakes {
  /** Answers each request of `fetch` and `node:http`, which axios uses in Node.js. Without it, requests fail. */
  http?: (request: Request) => Response | Promise<Response>;
  /** What the store holds at first. */
  state?: Record<string, unknown>;
  env?: Record<string, string>;
  /** The tools that `call` can reach. */
  tools?: Record<string, (args: never) => unknown>;
  /** From the path at which `files` sees a folder, to a real folder. */
  folders?: Record<string, string>;
}

export interface Outcome {
  status: "ok" | "invalid" | "failed";
  text: string;
  structured?: unknown;
}

const CONTEXT = { callId: "test-call", user: "test-user", session: "test-session" };

export class FakeHost {
  /** What the store holds. As on the real host, a call that fails leaves it unchanged. */
  state: Record<string, unknown>;
  readonly requests: Request[] = [];
  readonly logs: string[] = [];
  private readonly fakes: Fakes;

  constructor(fakes: Fakes = {}) {
    this.fakes = fakes;
    this.state = fakes.state ?? {};
  }

  /** Calls a tool as the host would. An exception that is no `ToolError` is thrown on, for its stack. */
  async call(tool: Tool<never>, args: object = {}): Promise<Outcome> {
    describe(tool);
    try {
      const { content, structured } = await this.run(() => invoke(tool, JSON.stringify(args), CONTEXT));
      const text = content.flatMap(({ tag, val }) => (tag === "text" ? [val] : [])).join("\n");
      return structured === undefined ? { status: "ok", text } : { status: "ok", text, structured: JSON.parse(structured) };
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      return { status: error.kind === "invalid-input" ? "invalid" : "failed", text: error.message };
    }
  }

  /** Runs any function with the fakes in place. They are global, so run one at a time. */
  async run<Value>(action: () => Value | Promise<Value>): Promise<Value> {
    const stored = new Map(Object.entries(this.state).map(([key, value]) => [key, JSON.stringify(value)]));
    const variables = process.env;
    const restoreHttp = interceptHttp((request) => this.answer(request));
    process.env = { ...this.fakes.env };
    connect(this.connection(stored));
    try {
      const value = await action();
      this.state = Object.fromEntries([...stored].map(([key, json]) => [key, JSON.parse(json)]));
      return value;
    } finally {
      connect(undefined);
      process.env = variables;
      restoreHttp();
    }
  }

  private async answer(request: Request): Promise<Response> {
    this.requests.push(request.clone());
    if (!this.fakes.http) throw new TypeError(`nothing answers ${request.method} ${request.url}: give FakeHost \`http\``);
    return this.fakes.http(request);
  }

  private connection(stored: Map<string, string>): Connection {
    return {
      files: fakeFiles(this.fakes.folders ?? {}),
      state: {
        get: (key) => stored.get(key),
        set: (key, json) => void stored.set(key, json),
        remove: (key) => void stored.delete(key),
        keys: (prefix) => [...stored.keys()].filter((key) => key.startsWith(prefix)).sort(),
      },
      variables: () => process.env,
      call: (name, args) => {
        const tool = this.fakes.tools?.[name];
        if (!tool) throw new CallError({ status: "denied", message: `FakeHost has no tool ${name}` });
        const result = tool(JSON.parse(args) as never);
        const json = JSON.stringify(result);
        return typeof result === "string" ? { text: result } : { text: json ?? "", structured: json };
      },
      log: (_, message) => void this.logs.push(message),
      progress: () => undefined,
    };
  }
}
