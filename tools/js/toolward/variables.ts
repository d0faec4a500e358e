/** The granted variables, and a note of the ones that modules ask for while the tool is built. */

import { host, isConnected } from "./connection";

/** What the top level of the modules has read. `all` means that it listed the variables. */
export const readAtBuild = { names: new Set<string>(), all: false };

/** Values to give while the tool is built, to code that will not start without its key. */
export const standIns: Record<string, string> = {};

export function variable(name: string): string | undefined {
  if (!isConnected()) readAtBuild.names.add(name);
  const variables = isConnected() ? host().variables() : standIns;
  return Object.hasOwn(variables, name) ? variables[name] : undefined;
}

export function variableNames(): string[] {
  if (!isConnected()) readAtBuild.all = true;
  return Object.keys(isConnected() ? host().variables() : standIns);
}
