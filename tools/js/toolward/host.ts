/** Variables, calls to other tools, the operator's log, and progress reports. */

import * as witLog from "toolward:tool/log@1.0.0";
import * as witProgress from "toolward:tool/progress@1.0.0";
import * as witTools from "toolward:tool/tools@1.0.0";
import { getEnvironment } from "wasi:cli/environment@0.2.0";
import { explained, ToolError } from "./errors";

/** Another tool's call did not succeed. */
export class CallError extends ToolError {
  /** `denied`, `invalid`, `failed` and so on. */
  readonly status: string;

  constructor({ status, message }: { status: string; message: string }) {
    super(message);
    this.status = status;
  }
}

/** Calls another tool through the gate, as the same user. Needs `tool:NAME`. */
export function call(name: string, args: object = {}): { text: string; structured: unknown } {
  const { text, structured } = explained(
    () => witTools.call(name, JSON.stringify(args)),
    (error: { status: string; message: string }) => new CallError(error),
  );
  return { text, structured: structured === undefined ? undefined : JSON.parse(structured) };
}

/** A granted variable. Needs `env:NAME`, and works only during a call. */
export function env(name: string): string | undefined {
  return getEnvironment().find(([key]) => key === name)?.[1];
}

/** Writes to the operator's log. The model never sees it. */
export function log(message: string, level: "debug" | "info" | "warn" | "error" = "info"): void {
  witLog.log(level, String(message));
}

/** Tells a client that shows progress how far the call has come. */
export function progress(done: number, total?: number, message?: string): void {
  witProgress.report(done, total, message);
}
