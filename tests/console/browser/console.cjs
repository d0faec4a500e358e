// Drives the console as a person would, while an MCP client makes calls. browser.rs starts the server.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");

/** @typedef {import("playwright-core").Page} Page */

/** @type {{ url: string, agent: string, approver: string, markup: string, toolward: string }} */
const { url, agent, approver, markup, toolward } = JSON.parse(process.argv[2] ?? "");

/**
 * @param {string} name
 * @param {object | string} given The arguments, or their JSON.
 * @returns {Promise<{ text: string, isError: boolean, id: string }>}
 */
async function call(name, given) {
  const params = `{"name":"${name}","arguments":${typeof given === "string" ? given : JSON.stringify(given)}}`;
  const accept = "application/json, text/event-stream";
  const response = await fetch(`${url}/mcp`, {
    method: "POST",
    headers: { authorization: `Bearer ${agent}`, "content-type": "application/json", accept },
    body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`,
  });
  const { result } = await response.json();
  return { text: result.content[0].text, isError: result.isError === true, id: result._meta?.["toolward/approval"] };
}

/** @param {Page} page */
async function assertMarkupIsText(page) {
  await page.getByText(markup).first().waitFor();
  assert.equal(await page.locator("main img, main script, main b").count(), 0);
}

/** @param {Page} page */
async function signIn(page) {
  await page.goto(url);
  await page.locator("#token:focus").waitFor();
  await page.keyboard.type(`${agent}\n`);
  await page.getByText("This is an agent's token").waitFor();
  await page.getByLabel("Approver’s token").fill(` ${approver} `);
  await page.keyboard.press("Enter");
  await page.getByText("Nothing is waiting").waitFor();
  assert.ok(!(await page.evaluate(() => JSON.stringify([localStorage, document.cookie]))).includes(approver));
  await page.reload();
  await page.getByText("Nothing is waiting").waitFor();
}

/** @param {Page} page */
async function approveByKeyboard(page) {
  await call("note", { text: markup });
  const { id } = await call("pay", { order: markup, amount: 5 });
  const card = page.locator(`#${id}`);
  for (const text of ["pay", "high risk", "for alice", "Why it asks"]) await card.getByText(text).first().waitFor();
  assert.equal(await card.locator(".description").innerText(), markup);
  assert.equal(await card.locator(".json .string").innerText(), `"${markup}"`);
  await card.locator(".earlier summary", { hasText: "note" }).click();
  assert.equal(await card.locator(".earlier pre").last().innerText(), markup);
  await assertMarkupIsText(page);
  assert.equal((await call("resume_call", { id })).isError, true);

  await card.getByRole("textbox").focus();
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await card.locator(":focus", { hasText: "Approved by carol" }).waitFor();
  assert.equal((await call("resume_call", { id })).isError, false);
  assert.equal((await call("resume_call", { id })).isError, true);
}

/** @param {Page} page */
async function denyWhileTheInboxChanges(page) {
  const above = await call("pay", { order: "above", amount: 1 });
  const { id } = await call("pay", { order: "denied", amount: 1 });
  const card = page.locator(`#${id}`);
  await card.getByRole("textbox").click();
  await page.keyboard.type("half a");
  const place = await card.boundingBox();

  execFileSync(toolward, ["deny", above.id]);
  const below = await call("pay", { order: "below", amount: 1 });
  await page.locator(`#${above.id}`).getByText("Denied: alice said no").waitFor();
  await page.locator(`#${below.id}`).waitFor();
  assert.deepEqual(await card.boundingBox(), place);
  await page.keyboard.type(" reason\n");
  await card.getByText("Denied: carol said no: half a reason").waitFor();
  assert.match((await call("resume_call", { id })).text, /half a reason/);
}

/** @param {Page} page */
async function readExactArguments(page) {
  const long = `${"x".repeat(200_000)}the end`;
  const label = `a\\u202eb\\u200b\\udb40\\udc41\\u00a0\\u0007 \\\\n\\": é ${long}`;
  const { id } = await call("mirror", `{"count":9007199254740993,"label":"${label}"}`);
  const [card, shown] = [page.locator(`#${id}`), page.locator(`#${id} .json`)];
  assert.equal(await card.getByRole("button", { name: "Approve" }).isDisabled(), true);
  await card.getByRole("button", { name: "Show all" }).click();
  assert.equal(await card.getByRole("button", { name: "Approve" }).isDisabled(), false);
  assert.equal(await shown.locator(".literal").innerText(), "9007199254740993");
  assert.equal(await shown.locator(".string").innerText(), `"${label}"`);
  assert.deepEqual(await shown.locator("mark").allInnerTexts(), ["\\u202e", "\\u200b\\udb40\\udc41\\u00a0"]);
}

/** @param {Page} page */
async function readTheAuditAndTools(page) {
  await page.getByRole("link", { name: "Audit" }).click();
  await page.locator(".readout", { hasText: "4 calls 2 denied" }).waitFor();
  await page.getByLabel("Tool", { exact: true }).fill("pay");
  await page.getByLabel("Status").selectOption("ok");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.waitForFunction(() => document.querySelectorAll(".rows > li").length === 1);
  await page.locator(".rows summary").click();
  await assertMarkupIsText(page);

  await page.getByRole("link", { name: /^mcp-/ }).click();
  await page.locator(".session .badge").first().waitFor();
  const steps = await page.locator(".session .badge").allInnerTexts();
  assert.deepEqual(steps.slice(0, 6), ["ok", "pending", "pending", "approved", "ok", "denied"]);

  await page.getByRole("link", { name: "Tools" }).click();
  await page.locator(".tools > li", { hasText: markup }).getByText("out at /out").waitFor();
  await assertMarkupIsText(page);
}

/** @param {Page} page */
async function fitAPhone(page) {
  await page.setViewportSize({ width: 360, height: 700 });
  for (const [view, content] of Object.entries({ Inbox: ".request", Audit: ".rows > li", Tools: ".tools" })) {
    await page.getByRole("navigation").getByRole("link", { name: view }).click();
    await page.locator(content).first().waitFor();
    const overhang = () =>
      [...document.querySelectorAll("button, input, pre, .badge")].map((part) => part.getBoundingClientRect().right);
    assert.ok(Math.max(...(await page.evaluate(overhang))) <= 360, `${view} is wider than a phone`);
  }
}

/** @param {Page} page */
async function beSignedOut(page) {
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Approver’s token").fill(approver);
  assert.deepEqual(await page.context().cookies(), []);
  await page.keyboard.press("Enter");
  await page.locator(".tools").waitFor();
  execFileSync(toolward, ["token", "revoke", "carol"]);
  await page.getByText("has been revoked").waitFor();
  assert.equal(await page.locator("main *").count(), 0);
}

async function main() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(90_000);
    /** @type {string[]} */
    const surprises = [];
    page.on("pageerror", (error) => surprises.push(error.message));
    page.on("dialog", (dialog) => surprises.push(dialog.message()));
    page.on("request", (request) => request.url().startsWith(url) || surprises.push(request.url()));
    page.on("console", (line) => line.type() === "error" && !/40[13]/.test(line.text()) && surprises.push(line.text()));
    const steps = [
      signIn,
      approveByKeyboard,
      denyWhileTheInboxChanges,
      readExactArguments,
      readTheAuditAndTools,
      fitAPhone,
      beSignedOut,
    ];
    for (const step of steps) {
      await step(page).finally(() => assert.deepEqual(surprises, []));
    }
  } finally {
    await browser.close();
  }
}

void main();
