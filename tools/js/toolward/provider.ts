/** Presents plain tool objects as `toolward:tool/provider`. */

import { ToolError } from "./errors";
import type { Context, Tool } from "./tool";

type Content = { tag: "text"; val: string } | { tag: "blob"; val: { mimeType: string; data: Uint8Array } };
interface Output {
  content: Content[];
  structured?: string;
}

const RISKS = ["safe", "low", "high", "forbidden"];
const KEYS = [
  ...["name", "description", "inputSchema", "outputSchema"],
  ...["risk", "needs", "idempotent", "version", "title", "run"],
];

/** Runs at build time, so a mistake here stops the build. */
function describe(tool: Tool) {
  const check = (holds: boolean, problem: string) => {
    if (!holds) throw new TypeError(`${tool?.name ?? "a tool"} ${problem}`);
  };
  check(typeof tool?.name === "string", "needs a `name`: the default export is a tool object, or an array of them");
  check(typeof tool.description === "string", "needs a `description`");
  check(typeof tool.inputSchema === "object", "needs an `inputSchema`, which is a JSON Schema");
  check(typeof tool.run === "function", "needs a `run` function");
  check(RISKS.includes(tool.risk ?? "safe"), `has a \`risk\` that is none of ${RISKS.join(", ")}`);
  check(Array.isArray(tool.needs ?? []), "has `needs` that are not an array");
  // A mistyped `risk` would otherwise leave the tool safe.
  for (const key of Object.keys(tool)) {
    check(KEYS.includes(key), `has the key \`${key}\`, which is none of ${KEYS.join(", ")}`);
  }
  return {
    name: tool.name,
    version: tool.version ?? "0.1.0",
    description: tool.description,
    inputSchema: JSON.stringify(tool.inputSchema),
    outputSchema: JSON.stringify(tool.outputSchema),
    risk: tool.risk ?? "safe",
    idempotent: tool.idempotent ?? false,
    needs: tool.needs ?? [],
    extra: tool.title === undefined ? undefined : JSON.stringify({ title: tool.title }),
  };
}

async function output(result: unknown): Promise<Output> {
  if (result === undefined) return { content: [] };
  if (typeof result === "string") return { content: [{ tag: "text", val: result }] };
  if (result instanceof Blob || result instanceof Uint8Array) {
    const data = result instanceof Blob ? new Uint8Array(await result.arrayBuffer()) : result.slice();
    const mimeType = (result instanceof Blob && result.type) || "application/octet-stream";
    return { content: [{ tag: "blob", val: { mimeType, data } }] };
  }
  const structured = JSON.stringify(result);
  if (structured === undefined) throw new TypeError(`a ${typeof result} is not a result`);
  return { content: [{ tag: "text", val: structured }], structured };
}

function failure(error: unknown) {
  if (error instanceof ToolError) return { tag: error.kind, val: error.message };
  // The operator's log gets the stack, and the model only the message.
  if (error instanceof Error) console.error(`${String(error)}\n${error.stack}`);
  const message = String(error);
  return { tag: "failed", val: message === "[object Object]" ? JSON.stringify(error) : message };
}

export function providerOf(exported: unknown) {
  const tools = [exported].flat() as Tool[];
  const descriptions = tools.map(describe);
  return {
    describe: () => descriptions,
    async call(name: string, args: string, { callId, user, session }: Context): Promise<Output> {
      try {
        const tool = tools.find((candidate) => candidate.name === name);
        if (!tool) throw new ToolError(`there is no tool ${name}`);
        return await output(await tool.run(JSON.parse(args), { callId, user, session }));
      } catch (error) {
        throw failure(error);
      }
    },
  };
}
