// Uses toolward through the official TypeScript client, and prints what it saw.
// Arguments: VERSION http URL TOKEN, or VERSION stdio PROGRAM ARGUMENT...

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [version, kind, target, ...rest] = process.argv.slice(2);
const transport =
  kind === "http"
    ? new StreamableHTTPClientTransport(new URL(target), {
        requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } },
      })
    : new StdioClientTransport({ command: target, args: rest, env: process.env as Record<string, string> });

const client = new Client(
  { name: "test", version: "1" },
  {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: version < "2026" ? "legacy" : { pin: version } },
  },
);
const questions: string[] = [];
client.setRequestHandler("elicitation/create", ({ params }) => {
  questions.push(params.message);
  return params.message.includes("wanted-order") ? { action: "accept", content: { approve: true } } : { action: "decline" };
});

await client.connect(transport);
const { tools } = await client.listTools();
const progress: number[] = [];
await client.callTool({ name: "nap", arguments: { ms: 100 } }, { onprogress: (step) => progress.push(step.progress) });
const seen = {
  version: client.getNegotiatedProtocolVersion(),
  tools: tools.map((tool) => tool.name),
  measured: await client.callTool({ name: "measure", arguments: { text: "héllo" } }),
  media: await client.callTool({ name: "media" }),
  approved: await client.callTool({ name: "ship", arguments: { order: "wanted-order" } }),
  declined: await client.callTool({ name: "ship", arguments: { order: "other-order" } }),
  progress,
  questions,
};
await client.close();
console.log(JSON.stringify(seen));
