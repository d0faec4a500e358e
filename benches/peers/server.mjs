// The peer for Rust tools: the official TypeScript SDK, with no sandbox, gate or audit.
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const tools = { echo: (text) => text, length: (text) => String(text.length) };
const peer = new McpServer({ name: "peer", version: "1.0.0" });
for (const [name, answer] of Object.entries(tools)) {
  const inputSchema = z.object({ text: z.string() });
  peer.registerTool(name, { inputSchema }, (args) => ({ content: [{ type: "text", text: answer(args.text) }] }));
}
await peer.connect(new StdioServerTransport());
