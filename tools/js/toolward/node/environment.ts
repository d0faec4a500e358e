/** What jco's `node:path` and `node:url` take from `wasi:cli/environment`, which is out of reach during the build. */

export { cwd as initialCwd } from "./process";

export function getEnvironment(): [string, string][] {
  return [];
}
