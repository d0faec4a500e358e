#!/usr/bin/env node
// A server as people write them for Node.js. Only the `_meta` lines are for toolward.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
import { get } from "./api.js";

const server = new McpServer({ name: "tickets", version: "1.0.0" });

server.registerTool(
  "get_ticket",
  {
    title: "Get a ticket",
    description: "Gives one ticket, by its number.",
    inputSchema: { id: z.number().int().describe("Its number.") },
    outputSchema: { seen: z.array(z.string()) },
    annotations: { readOnlyHint: true },
    _meta: { toolward: { needs: ["http:read", "env:TICKETS_URL"] } },
  },
  async ({ id }) => {
    const seen = await get(`/api/tickets/${id}`);
    return { content: [{ type: "text", text: `ticket ${id}` }], structuredContent: { seen } };
  },
);

server.registerTool(
  "close_ticket",
  {
    description: "Closes a ticket.",
    inputSchema: { reason: z.string().default("done") },
    _meta: { toolward: { risk: "low", needs: ["env:TICKETS_URL"] } },
  },
  ({ reason }) => {
    if (reason === "crash") throw new RangeError("on purpose");
    return { isError: reason === "refuse", content: [{ type: "text", text: `reason: ${reason}` }] };
  },
);

server.registerTool(
  "logo",
  { description: "Gives the logo.", _meta: { toolward: { needs: ["env:TICKETS_URL"] } } },
  () => ({ content: [{ type: "image", mimeType: "image/png", data: "iVBORwA=" }] }),
);

process.on("SIGINT", () => process.exit(0));
setInterval(() => console.error("still here"), 60_000);

async function main(): Promise<void> {
  await server.connect(new StdioServerTransport());
  console.error("tickets is running");
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
