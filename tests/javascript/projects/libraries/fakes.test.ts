import assert from "node:assert/strict";
import { test } from "node:test";
import { book, count, request } from "./tool";
import { files } from "./toolward";
import { FakeHost } from "./toolward/testing";

for (const client of ["fetch", "axios"]) {
  for (const url of ["http://api.invalid/a?b=1", "https://api.invalid:8443/a"]) {
    test(`${client} reaches the fake at ${url}`, async () => {
      const host = new FakeHost({ http: async (sent) => Response.json([sent.method, sent.url, await sent.text()]) });
      assert.deepEqual((await host.call(request, { client, url, form: "é" })).structured, ["POST", url, "form=%C3%A9"]);
      assert.equal(host.requests.length, 1);
    });
  }
  test(`${client} fails when there is no fake`, async () => {
    await assert.rejects(new FakeHost().call(request, { client, url: "http://api.invalid/" }), /nothing answers GET/);
  });
}

test("state lasts from call to call, and variables are the fake's", async () => {
  const host = new FakeHost({ state: { count: 1 }, env: { STEP: "2" } });
  await host.call(count);
  await host.call(count);
  assert.deepEqual(host.state, { count: 5 });
});

test("a Standard Schema checks the arguments", async () => {
  assert.equal((await new FakeHost().call(book, { city: "Oslo", nights: 0 })).status, "invalid");
});

test("files come from the named folders only", async () => {
  const host = new FakeHost({ folders: { "/data": "lib" } });
  assert.deepEqual(await host.run(() => files.list("/data")), [{ name: "crash.ts", isFolder: false }]);
  await assert.rejects(host.run(() => files.readText("/data/../tool.ts")), /not permitted/);
});
