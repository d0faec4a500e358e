// Requests that change files: what their cards show, and a choice among the files.

const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { assertMarkupIsText, cardOf } = require("./answering.cjs");
const { balancer, call, run, setting, toolward } = require("./harness.cjs");

/** @typedef {import("playwright-core").Page} Page */

/** @param {string} name */
const file = (name) => `${setting.workspace}/project/${name}`;
/** @param {string} name */
const read = (name) => fs.readFileSync(file(name), "utf8");

const PRICE = `def price(order):
    total = sum(item.cost for item in order.items)
    if order.is_member and total > 100:
        total *= 0.9
    return round(total, 2)
`;

/** @param {Page} page */
async function seeTheWordsThatChange(page) {
  fs.writeFileSync(file("price.py"), PRICE);
  await page.goto(balancer.url);
  await page.getByLabel("Approver’s token").fill(setting.tokens.carol ?? "");
  await page.keyboard.press("Enter");
  await call("read_file", { path: "price.py" });
  const { id } = await call("edit_file", { path: "price.py", old_text: "total > 100", new_text: "total >= 150" });
  const { card } = cardOf(page, id);
  await card.locator("h2", { hasText: "price.py" }).waitFor();
  assert.deepEqual(await card.locator(".removed del").allInnerTexts(), ["100"]);
  assert.deepEqual(await card.locator(".added ins").allInnerTexts(), ["=", "150"]);
  assert.equal(await card.locator(".added .number").last().innerText(), "3");
}

/** @param {Page} page */
async function beWarnedOfAReplacement(page) {
  fs.writeFileSync(file("notes.txt"), "one\ntwo\nthree\n");
  const { id } = await call("write_file", { path: "notes.txt", content: `${setting.markup}\n` });
  const { card, button, says } = cardOf(page, id);
  await card.locator(".totals .error", { hasText: "1 replaced" }).waitFor();
  await assertMarkupIsText(page);
  await button("Approve").click();
  await says("It has not run");
  await call("resume_call", { id });
  await says("It ran, and succeeded", "good");
  assert.equal(read("notes.txt"), `${setting.markup}\n`);
}

/** @param {Page} page */
async function chooseAmongStagedFiles(page) {
  const writes = ["kept.txt", "dropped.txt"].map((path) => ({
    tool: "write_file",
    arguments: { path, content: path },
  }));
  const turns = [
    { calls: [{ tool: "read_file", arguments: { path: "price.py" } }] },
    { calls: writes },
    { text: "Done." },
  ];
  const script = `${setting.workspace}/script.json`;
  fs.writeFileSync(script, JSON.stringify(turns));
  const command = ["run", "--json", "--model", `script:${script}`];
  const { session } = JSON.parse(spawnSync(setting.toolward, [...command, "Write."], { encoding: "utf8" }).stdout);

  const card = page.locator(".request", { hasText: "2 files: 2 created" });
  await card.getByLabel("Apply dropped.txt").uncheck();
  await card.getByRole("button", { name: "Approve 1 file" }).click();
  await card.locator("form", { hasText: "Approved by carol" }).waitFor();
  spawnSync(setting.toolward, [...command, "--resume", session]);
  await card.locator("form", { hasText: "What was chosen is applied" }).waitFor();
  assert.deepEqual([read("kept.txt"), fs.existsSync(file("dropped.txt"))], ["kept.txt", false]);

  toolward("undo", session);
  await card.getByRole("link", { name: "Timeline" }).click();
  await page.locator(".session", { hasText: "Files: Undone" }).locator(".files", { hasText: "kept.txt" }).waitFor();
  await page.locator(".session", { hasText: "Files: Discarded" }).locator(".files", { hasText: "dropped" }).waitFor();
}

void run([seeTheWordsThatChange, beWarnedOfAReplacement, chooseAmongStagedFiles]);
