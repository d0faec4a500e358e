/** Ordinary code, with each library that docs/languages/javascript.md lists. */

import { createHash } from "node:crypto";
import { EventEmitter } from "node:events";
import fs from "node:fs";
import { readFile } from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import axios from "axios";
import * as cheerio from "cheerio";
import { parseHTML } from "linkedom";
import { DateTime } from "luxon";
import * as v from "valibot";
import { z } from "zod";
import { crash, crashInTimer } from "./lib/crash.js";
import { defineTool, state, type Tool } from "./toolward";

const DATA = path.resolve("data");

function probe<Arguments>(name: string, needs: string[], run: Tool<Arguments>["run"]): Tool<Arguments> {
  return { name, description: `Probes ${name}.`, inputSchema: { type: "object" }, needs, run };
}

export const book = defineTool({
  name: "book",
  description: "Books nights in a hotel.",
  inputSchema: z.object({
    city: z.string().describe("Where.").transform((city) => city.toUpperCase()),
    nights: z.number().int().min(1).default(2),
    code: z.string().refine((code) => code.length % 2 === 0, "must have an even length").optional(),
  }),
  outputSchema: z.object({ city: z.string(), nights: z.number().refine((nights) => nights !== 13, "is unlucky") }),
  run: ({ city, nights }) => ({ city, nights }),
});

export const request = probe("request", ["http:write"], async (args: Record<string, string>) => {
  const { client, url = "", form } = args;
  const body = form === undefined ? undefined : new URLSearchParams({ form });
  const method = body ? "POST" : "GET";
  if (client === "axios") return (await axios({ url, method, data: body, timeout: 50_000 })).data;
  const response = await fetch(url, { method, body });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  await response.clone().text();
  return response.json();
});

export const count = probe("count", ["state:write", "env:STEP"], () => {
  state.set("count", (state.get<number>("count") ?? 0) + Number(process.env.STEP));
  return state.get("count");
});

export default [
  book,
  request,
  count,
  defineTool({
    name: "with_valibot",
    description: "Takes a valibot schema.",
    inputSchema: toStandardJsonSchema(v.object({ n: v.optional(v.number(), 7) })),
    run: ({ n }) => n,
  }),
  defineTool({
    name: "with_arktype",
    description: "Takes an ArkType schema.",
    inputSchema: type({ n: "number = 7" }),
    run: ({ n }) => n,
  }),
  probe("scrape", ["http:read"], async ({ url }: { url: string }) => {
    const html = (await axios.get<string>(url)).data;
    const $ = cheerio.load(html);
    const { document } = parseHTML(html);
    return {
      cheerio: $("li").map((_, item) => $(item).text()).get(),
      linkedom: [...document.querySelectorAll("li")].map((item) => item.textContent),
    };
  }),
  probe("node", ["files:write", "env:GREETING"], async () => {
    const folder = path.join(DATA, "a", "..", "b/c");
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(path.join(folder, "x.txt"), "é");
    await fs.promises.appendFile(path.join(folder, "x.txt"), Buffer.from("6869", "hex"));
    fs.renameSync(path.join(folder, "x.txt"), path.join(DATA, "y.txt"));
    const listed = fs.readdirSync(DATA, { recursive: true });
    fs.rmSync(path.join(DATA, "b"), { recursive: true });
    let heard;
    new EventEmitter().on("said", (word) => (heard = word)).emit("said", "hi");
    return {
      listed,
      text: await readFile("/data/y.txt", "utf8"),
      size: fs.statSync("/data/y.txt").size,
      absent: await readFile("/data/none").catch((error) => error.code),
      removed: !fs.existsSync("/data/b"),
      hash: createHash("sha256").update("abc").digest("base64").slice(0, 8),
      env: { ...process.env },
      heard,
    };
  }),
  probe("scratch", [], () => {
    const before = fs.readdirSync(os.tmpdir());
    const file = path.join(fs.mkdtempSync(path.join(os.tmpdir(), "probe-")), "a.txt");
    fs.writeFileSync(file, "kept");
    return [before, fs.readFileSync(file, "utf8")];
  }),
  probe("zones", [], () => {
    const moment = new Date("2026-07-05T00:04:05Z");
    return [
      moment.toLocaleString("en-US", { timeZone: "Asia/Tokyo" }),
      moment.toLocaleDateString("de-DE", { dateStyle: "full", timeZone: "America/New_York" }),
      DateTime.fromISO("2026-03-29T00:30", { zone: "Europe/London" }).plus({ hours: 1 }).toISO(),
    ];
  }),
  probe("segment", [], () => new Intl.Segmenter()),
  // Lets a test compare an expression's value with what Node.js makes of it.
  probe("evaluate", [], ({ code }: { code: string }) => JSON.stringify((0, eval)(code))),
  probe("sorted", [], ({ words }: { words: string[] }) => words.sort((a, b) => a.localeCompare(b))),
  probe("returns", [], ({ result }: { result: unknown }) => result ?? { map: new Map([["a", new Set([1])]]) }),
  probe("crash", [], ({ late }: { late?: boolean }) => (late ? crashInTimer() : crash("word"))),
];
