import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

serveStdio(() => {
  const server = new McpServer({ name: "sums", version: "1.0.0" });
  const inputSchema = z.object({ a: z.number(), b: z.number() });
  const _meta = { toolward: { risk: "safe" } };
  server.registerTool("add", { description: "Adds two numbers.", inputSchema, _meta }, ({ a, b }) => ({
    content: [{ type: "text", text: String(a + b) }],
  }));
  return server;
});
