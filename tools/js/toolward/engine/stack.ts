/** Puts an error's stack in terms of the author's files, since the bundle that it points into is not kept. */

import { facts } from "./facts";

const FRAME = /@(?:.*\/)?component\.js:(\d+):(\d+)$/gm;
const MAX_FRAMES = 10;

function origin(line: number, column: number): string {
  const found = facts.origins.findLast(([at, from]) => at < line || (at === line && from <= column));
  const [, , file = "", sourceLine = 0] = found ?? [];
  return sourceLine > 0 ? `${file}:${sourceLine}` : file;
}

/** What was thrown, as words. */
export function summary(error: unknown): string {
  const text = String(error);
  return text === "[object Object]" ? JSON.stringify(error) : text;
}

/** The summary, then a line for each place in the author's files or in a package, and likewise for its cause. */
export function traced(error: unknown, depth = 0): string {
  if (!(error instanceof Error)) return summary(error);
  const frames = [...String(error.stack).matchAll(FRAME)];
  const places = new Set(frames.map(([, line, column]) => origin(Number(line), Number(column))).filter(Boolean));
  const lines = [...places].slice(0, MAX_FRAMES).map((place) => `  at ${place}`);
  const cause = error.cause !== undefined && depth < 3 ? [`caused by ${traced(error.cause, depth + 1)}`] : [];
  return [summary(error), ...lines, ...cause].join("\n");
}
