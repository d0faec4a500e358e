/** A tool's schemas: plain JSON Schema, or a Standard Schema (standardschema.dev) that can describe itself as one. */

type Side = "input" | "output";

interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

type Verdict = { value: unknown; issues?: undefined } | { issues: readonly Issue[] };

interface Standard {
  vendor: string;
  validate(value: unknown): Verdict | Promise<Verdict>;
  jsonSchema?: Record<Side, (options: { target: string }) => object>;
}

const CONVERTERS: Record<string, string> = {
  zod: 'use zod 4.2 or later, imported from "zod"',
  valibot: "wrap it in `toStandardJsonSchema` from @valibot/to-json-schema",
};

function standardOf(schema: unknown): Standard | undefined {
  return (schema as { "~standard"?: Standard } | null | undefined)?.["~standard"];
}

/** Throws, with words that follow the schema's key, unless `schema` is JSON all the way down. */
function requireJson(schema: unknown, path: string[]): void {
  const where = path.length > 0 ? ` at ${path.join(".")}` : "";
  // zod marks the JSON Schemas that it makes as Standard Schemas too, and those are plain objects.
  const vendor = standardOf(schema)?.vendor;
  const isPlain = typeof schema === "object" && [Object.prototype, null].includes(Object.getPrototypeOf(schema ?? {}));
  if (vendor && (!isPlain || Object.keys(schema as object).includes("~standard"))) {
    throw new TypeError(`holds a ${vendor} schema${where}: make the whole of it one, as \`z.object({ … })\` does`);
  }
  if (isPlain || Array.isArray(schema)) {
    for (const [key, inner] of Object.entries(schema ?? {})) requireJson(inner, [...path, key]);
  } else if (typeof schema === "object" || typeof schema === "function") {
    throw new TypeError(`is neither a JSON Schema nor a Standard Schema${where}`);
  }
}

/** The text of the JSON Schema that the host publishes and checks. */
export function jsonSchemaOf(schema: object, side: Side): string {
  const standard = standardOf(schema);
  if (!standard) {
    requireJson(schema, []);
    return JSON.stringify(schema);
  }
  if (!standard.jsonSchema) {
    const fix = CONVERTERS[standard.vendor] ?? "convert it to one, or use a library that has Standard JSON Schema";
    throw new TypeError(`is a ${standard.vendor} schema that cannot give a JSON Schema: ${fix}`);
  }
  try {
    return JSON.stringify(standard.jsonSchema[side]({ target: "draft-2020-12" }));
  } catch (error) {
    throw new TypeError(`has no form in JSON Schema: ${(error as Error).message}`);
  }
}

/** The value as a Standard Schema parses it, with its defaults and transforms. The host checks a JSON Schema. */
export async function parsed(schema: unknown, value: unknown, reject: (problems: string) => Error): Promise<unknown> {
  const standard = standardOf(schema);
  if (!standard) return value;
  const verdict = await standard.validate(value);
  if (!verdict.issues) return verdict.value;
  const problems = Array.from(verdict.issues, ({ message, path = [] }) => {
    const keys = Array.from(path, (step) => String(typeof step === "object" ? step.key : step));
    return keys.length > 0 ? `${keys.join(".")}: ${message}` : message;
  });
  throw reject(problems.join("\n"));
}
