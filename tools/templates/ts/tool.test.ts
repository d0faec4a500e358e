import assert from "node:assert/strict";
import { test } from "node:test";
import tool from "./tool";
import { FakeHost } from "./toolward/testing";

test("the words of a text are counted", async () => {
  // It can also fake the network and the store: new FakeHost({ http: () => Response.json([]), state: { runs: 1 } })
  const host = new FakeHost();
  assert.deepEqual(await host.call(tool, { text: "hello there" }), { status: "ok", text: "hello there (words: 2)" });
  assert.equal((await host.call(tool, { text: " " })).status, "invalid");
});
