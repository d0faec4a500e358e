/** Uses each part of the JavaScript SDK. */

import { call, CallError, env, Fatal, files, InvalidInput, log, progress, Retryable, state, type Tool } from "./toolward";

function probe<Arguments>(name: string, needs: string[], run: Tool<Arguments>["run"]): Tool<Arguments> {
  return { name, description: `Probes ${name}.`, inputSchema: { type: "object" }, needs, idempotent: true, run };
}

// Drawn before the snapshot, which must not fix what comes next.
Math.random();

export default [
  probe("fail", [], async ({ how }: { how: string }) => {
    await new Promise((resolve) => setTimeout(resolve, 1));
    const kinds: Record<string, new (message: string) => Error> = {
      invalid: InvalidInput,
      retryable: Retryable,
      fatal: Fatal,
    };
    throw new (kinds[how] ?? RangeError)(`on purpose: ${how}`);
  }),
  probe("spin", [], () => {
    for (;;);
  }),
  probe("fresh", ["env:GREETING"], () => ({
    random: [Math.random(), crypto.randomUUID(), crypto.getRandomValues(new Uint32Array(2)).join()],
    now: Date.now() / 1000,
    env: env("GREETING"),
  })),
  probe("shout", ["files:write"], ({ source, target }: { source: string; target: string }) => {
    files.write(target, files.readText(source).toUpperCase());
    files.write(`${target}.scratch`, new Uint8Array(3));
    files.remove(`${target}.scratch`);
    return files.list(target.slice(0, target.lastIndexOf("/"))).map(({ name }) => name);
  }),
  probe("folders", ["files:write"], () => {
    files.makeFolder("/out/made");
    return { roots: files.roots(), entries: files.list("/out").filter(({ isFolder }) => isFolder) };
  }),
  probe("tally", ["state:write"], () => {
    state.set("count", (state.get<number>("count") ?? 0) + 1);
    state.set("scratch", null);
    state.remove("scratch");
    return { count: state.get("count"), keys: state.keys() };
  }),
  probe("send", ["http:write"], async ({ url, body }: { url: string; body?: string }) => {
    const response = await fetch(url, { method: body ? "POST" : "GET", headers: { "X-Probe": "yes" }, body });
    return { status: response.status, body: await response.json() };
  }),
  probe("relay", ["tool:weather"], ({ name }: { name: string }) => {
    log("relaying");
    progress(1, 2);
    try {
      return call(name).text;
    } catch (error) {
      if (error instanceof CallError) return error.status;
      throw error;
    }
  }),
  probe("picture", [], () => new Blob([new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0])], { type: "image/png" })),
];
