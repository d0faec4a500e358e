/** Describes and calls a plain tool object, in a component and in a test alike. */

import { InvalidInput } from "./errors";
import { type Output, outputOf } from "./results";
import { jsonSchemaOf, parsed } from "./schemas";
import type { Context, Tool } from "./tool";

const RISKS = ["safe", "low", "high", "forbidden"];
const KEYS = [
  ...["name", "description", "inputSchema", "outputSchema"],
  ...["risk", "needs", "idempotent", "version", "title", "run"],
];

/** Runs at build time, so a mistake here stops the build. */
export function describe(tool: Tool<never>) {
  const check = (holds: boolean, problem: string) => {
    if (!holds) throw new TypeError(`${tool?.name ?? "a tool"} ${problem}`);
  };
  const schema = (value: object, side: "input" | "output") => {
    try {
      return jsonSchemaOf(value, side);
    } catch (error) {
      throw new TypeError(`the \`${side}Schema\` of ${tool.name} ${(error as Error).message}`);
    }
  };
  check(typeof tool?.name === "string", "needs a `name`: the default export is a tool object, or an array of them");
  check(typeof tool.description === "string", "needs a `description`");
  check(Object(tool.inputSchema) === tool.inputSchema, "needs an `inputSchema`: a JSON Schema, or one such as zod's");
  check(typeof tool.run === "function", "needs a `run` function");
  check(RISKS.includes(tool.risk ?? "safe"), `has a \`risk\` that is none of ${RISKS.join(", ")}`);
  check(Array.isArray(tool.needs ?? []), "has `needs` that are not an array");
  // A mistyped `risk` would otherwise leave the tool safe.
  for (const key of Object.keys(tool)) {
    check(KEYS.includes(key), `has the key \`${key}\`, which is none of ${KEYS.join(", ")}`);
  }
  return {
    name: tool.name,
    version: tool.version ?? "0.1.0",
    description: tool.description,
    inputSchema: schema(tool.inputSchema, "input"),
    outputSchema: tool.outputSchema && schema(tool.outputSchema, "output"),
    risk: tool.risk ?? "safe",
    idempotent: tool.idempotent ?? false,
    needs: tool.needs ?? [],
    extra: tool.title === undefined ? undefined : JSON.stringify({ title: tool.title }),
  };
}

export async function invoke(tool: Tool<never>, args: string, context: Context): Promise<Output> {
  const checked = await parsed(tool.inputSchema, JSON.parse(args), (problems) => new InvalidInput(problems));
  return outputOf(await tool.run(checked as never, context), tool.outputSchema);
}
