// Runs the official conformance suite against a server, and prints every check as JSON.
// Arguments: URL TOKEN NEW_TOOL TOOLS_FOLDER PACKAGE OPTION...
//
// The suite cannot send a token, so it talks to a relay that adds one, and puts the server's address for its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";

const [url, token, newTool, toolsFolder, suite, ...options] = process.argv.slice(2);

function changeTools(): void {
  const file = join(toolsFolder, "added.wasm");
  if (existsSync(file)) rmSync(file);
  else copyFileSync(newTool, file);
}

const relay = createServer(async (incoming, outgoing) => {
  const body = await buffer(incoming);
  if (body.includes("test_trigger_tool_change")) changeTools();
  const own = (text: string): string => text.replace(address, new URL(url).host);
  const headers = [...incoming.rawHeaders.map(own), "Authorization", `Bearer ${token}`];
  const onward = request(url, { method: incoming.method, headers }, (reply) => {
    outgoing.writeHead(reply.statusCode ?? 502, reply.rawHeaders).flushHeaders();
    reply.pipe(outgoing);
  });
  onward.on("error", () => outgoing.destroy());
  outgoing.on("close", () => onward.destroy());
  onward.end(body);
});
await once(relay.listen(0, "127.0.0.1"), "listening");
const address = `127.0.0.1:${(relay.address() as AddressInfo).port}`;

const results = mkdtempSync("results-");
const program = join("node_modules", suite, "dist/index.js");
const command = [program, "server", "--url", `http://${address}/mcp`, "--output-dir", results, ...options];
await once(spawn(process.execPath, command, { stdio: ["ignore", "ignore", "inherit"] }), "exit");
relay.close().closeAllConnections();

const checks = readdirSync(results).map((folder) => [
  folder.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ""),
  JSON.parse(readFileSync(join(results, folder, "checks.json"), "utf8")),
]);
console.log(JSON.stringify(Object.fromEntries(checks)));
