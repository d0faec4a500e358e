/** Presents a project as `toolward:tool/provider`. */

import { connect } from "../connection";
import { ToolError } from "../errors";
import { describe, invoke } from "../invoke";
import { forgetChanges } from "../node/process";
import type { Output } from "../results";
import type { Context, Tool } from "../tool";
import { readAtBuild, standIns, variable } from "../variables";
import { facts } from "./facts";
import { withErrorBody } from "./fetch";
import { toolsOfServer } from "./mcp";
import { realHost } from "./real-host";
import { summary, traced } from "./stack";
import { uncaught } from "./timers";

type Load = () => Promise<{ default?: unknown }>;

/** Each runs the top level of the author's modules afresh. Packages are shared, and run once. */
interface Copies {
  atBuild: Load;
  withStandIns: Load;
  inCall: Load;
}

/** Passes as a key, and as a URL. */
const STAND_IN = "https://not-set-during-the-build.invalid";

async function toolsOf(load: Load): Promise<Tool<never>[]> {
  const exported = (await load()).default;
  const served = await toolsOfServer();
  if (served) return served;
  if (exported !== undefined) return [exported].flat() as Tool<never>[];
  throw new TypeError(
    "it has no tools: export a tool object as the default, or connect an MCP server to a StdioServerTransport",
  );
}

/** Many servers refuse to start without their key, so they get a second try in which it seems to be set. */
async function toolsAtBuild(copies: Copies): Promise<Tool<never>[]> {
  try {
    return await toolsOf(copies.atBuild);
  } catch (error) {
    if (!facts.variables.some(wasReadAtBuild)) throw error;
    for (const name of facts.variables) standIns[name] = STAND_IN;
    return toolsOf(copies.withStandIns);
  }
}

async function toolsInCall(copies: Copies): Promise<Tool<never>[]> {
  forgetChanges();
  try {
    return await toolsOf(copies.inCall);
  } catch (error) {
    const unset = facts.variables.find((name) => wasReadAtBuild(name) && variable(name) === undefined);
    if (unset === undefined) throw error;
    console.error(traced(error));
    throw new ToolError(`it does not start without ${unset}: this tool must have the need env:${unset}, and the grant`);
  }
}

function wasReadAtBuild(name: string): boolean {
  return readAtBuild.all || readAtBuild.names.has(name);
}

function failure(error: unknown) {
  if (error instanceof ToolError) return { tag: error.kind, val: withErrorBody(error.message) };
  // The operator's log gets the stack, and the model only the message.
  console.error(traced(error));
  return { tag: "failed", val: withErrorBody(summary(error)) };
}

async function prepare(copies: Copies) {
  const built = await toolsAtBuild(copies);
  const descriptions = built.map(describe);
  const needs = descriptions.flatMap((description) => description.needs);
  // The snapshot holds what was read during the build, when nothing was granted.
  const mustReload = needs.some((need) => need.startsWith("env:") && wasReadAtBuild(need.slice("env:".length)));

  async function run(name: string, args: string, context: Context): Promise<Output> {
    const tools = mustReload ? await toolsInCall(copies) : built;
    const tool = tools.find((candidate) => candidate.name === name);
    if (!tool) throw new ToolError(`there is no tool ${name}`);
    return invoke(tool, args, context);
  }

  return {
    describe: () => descriptions,
    call(name: string, args: string, { callId, user, session }: Context): Promise<Output> {
      connect(realHost);
      return Promise.race([run(name, args, { callId, user, session }), uncaught]).catch((error) => {
        throw failure(error);
      });
    },
  };
}

export function providerOf(copies: Copies) {
  return prepare(copies).catch((error) => {
    // `toolward build` finds this among all that jco prints.
    throw new Error(`toolward-report ${JSON.stringify({ "load-failed": traced(error) })}`);
  });
}
