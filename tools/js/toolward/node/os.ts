/** The part of `node:os` that has a meaning in a tool. */

import * as process from "./process";

export const EOL = "\n";

export function tmpdir(): string {
  return "/tmp";
}

export function platform(): string {
  return process.platform;
}

export function arch(): string {
  return process.arch;
}
