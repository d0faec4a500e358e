/** The connection to the real host, over the imports of wit/world.wit. */

import * as log from "toolward:tool/log@1.0.0";
import * as progress from "toolward:tool/progress@1.0.0";
import * as state from "toolward:tool/state@1.0.0";
import * as tools from "toolward:tool/tools@1.0.0";
import { getEnvironment } from "wasi:cli/environment@0.2.0";
import type { Connection } from "../connection";
import { CallError, Retryable, ToolError } from "../errors";
import { explained } from "./explained";
import { wasiFiles } from "./wasi-files";

function inStore<Value>(action: () => Value): Value {
  return explained(action, ({ tag, val }: { tag: string; val: string }) =>
    tag === "unavailable" ? new Retryable(val) : new ToolError(val),
  );
}

let variables: Record<string, string> | undefined;

export const realHost: Connection = {
  files: wasiFiles,
  state: {
    get(key) {
      const stored = inStore(() => state.get(key));
      return stored && new TextDecoder().decode(stored);
    },
    set: (key, json) => inStore(() => state.set(key, new TextEncoder().encode(json))),
    remove: (key) => inStore(() => state.delete(key)),
    keys: (prefix) => inStore(() => state.keys(prefix)),
  },
  variables: () => (variables ??= Object.fromEntries(getEnvironment())),
  call: (name, args) =>
    explained(
      () => tools.call(name, args),
      (error: { status: string; message: string }) => new CallError(error),
    ),
  log: (level, message) => log.log(level, message),
  progress: (done, total, message) => progress.report(done, total, message),
};
