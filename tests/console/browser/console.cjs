// Drives the console as a person would, while MCP clients make calls. browser.rs starts the servers.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { assertMarkupIsText, cardOf, steps: answering } = require("./answering.cjs");
const { balancer, call, open, run, setting, toolward } = require("./harness.cjs");

/** @typedef {import("playwright-core").Page} Page */

const { alice: agent = "", carol: approver = "" } = setting.tokens;

/** @param {Page} page */
async function signIn(page) {
  await page.goto(balancer.url);
  await page.getByLabel("Approver’s token").fill(agent);
  await page.keyboard.press("Enter");
  await page.getByText("This is an agent's token").waitFor();
  await page.getByLabel("Approver’s token").fill(` ${approver} `);
  await page.keyboard.press("Enter");
  await page.getByText("Nothing is waiting").waitFor();
  assert.ok(!(await page.evaluate(() => JSON.stringify([localStorage, document.cookie]))).includes(approver));
  await page.reload();
  await page.getByText("Nothing is waiting").waitFor();
}

/** @param {Page} page */
async function shareAViewOfTheAudit(page) {
  await open(page, "Audit");
  await page.getByLabel("User").fill("d");
  await page.locator("#suggested-user option[value=dave]").waitFor({ state: "attached" });
  await page.getByLabel("User").fill("dave");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.locator(".readout", { hasText: "25 records in the last day" }).waitFor();
  await page.getByRole("button", { name: "Week" }).click();
  await page.locator(".readout", { hasText: "25 records in the last week" }).waitFor();
  await page.locator(".bar:has(span)").last().click();
  await page.locator(".bar.unlisted").first().waitFor();
  await page.mouse.move(0, 0);
  await page.reload();
  await page.locator(".readout", { hasText: "25 records in the last week" }).waitFor();
  assert.equal(await page.getByLabel("User").inputValue(), "dave");
  assert.notEqual(await page.getByLabel("From").inputValue(), "");

  await page.goto(`${balancer.url}/#audit?user=dave&approver=carol&since=2020-01-03`);
  await page.locator(".found", { hasText: "12 records" }).waitFor();
  // Over WebDriver BiDi, the driver cannot follow a download.
  if (setting.browser !== "chromium") return;
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByText("Export CSV").click()]);
  assert.equal(fs.readFileSync(await file.path(), "utf8").match(/not today/g)?.length, 12);
}

/** @param {Page} page */
async function followARecordToItsTimeline(page) {
  await page.goto(`${balancer.url}/#audit?tool=pay&status=approved`);
  await page.locator(".rows summary", { hasText: "img src" }).click();
  await assertMarkupIsText(page);
  await page.getByRole("link", { name: /^mcp-/ }).click();
  await page.locator(".origin", { hasText: /by carol for .*img src/ }).waitFor();
  const steps = await page.locator(".session summary .badge").allInnerTexts();
  assert.deepEqual(steps.slice(0, 4), ["ok", "pending", "approved", "ok"]);
  assert.equal(await page.locator(".session .times").first().innerText(), "4 times");
  await page
    .locator(".session", { hasText: "Files: Applied" })
    .locator(".added", { hasText: "note allowed" })
    .waitFor();
}

/** @param {Page} page */
async function seeReloadsAsTheyHappen(page) {
  const { id } = await call("pay", { order: "uncovered", amount: 1 });
  toolward("approve", id);
  await open(page, "Tools");
  const pay = page.locator(".tools > li", { hasText: setting.markup });
  for (const text of ["out at /out", "60 unasked calls in 1m"]) await pay.getByText(text).waitFor();
  await assertMarkupIsText(page);

  const file = `${setting.workspace}/toolward.toml`;
  const good = fs.readFileSync(file, "utf8");
  /** @param {string} text */
  const reload = (text) => {
    fs.writeFileSync(file, text);
    for (const { pid } of setting.replicas) process.kill(pid, "SIGHUP");
  };
  reload(`${good}\n[nonsense]`);
  await page.locator(".rejection", { hasText: "nonsense" }).waitFor();
  fs.mkdirSync(`${setting.workspace}/more`);
  reload(good.replace("files = [", 'files = [{ path = "more" }, '));
  await pay.getByText("more at /more").waitFor();
  await page.goto(`${balancer.url}/#request?id=${id}`);
  await cardOf(page, id).says("so it will not run", "bad");
}

/** @param {Page} page */
async function fitAPhoneWithLargeText(page) {
  await page.setViewportSize({ width: 360, height: 700 });
  await page.evaluate(() => (document.documentElement.style.fontSize = "200%"));
  const views = { Audit: ".rows > li", Tools: ".tools", Allowances: ".empty", Inbox: ".request" };
  for (const [view, content] of Object.entries(views)) {
    await open(page, view);
    await page.locator(content).first().waitFor();
    const overhanging = () =>
      [...document.querySelectorAll("body :is(a, button, input, select, pre, h2, .badge)")]
        .filter((part) => part.getBoundingClientRect().right > 360)
        .map((part) => part.outerHTML.slice(0, 100));
    assert.deepEqual(await page.evaluate(overhanging), [], `${view} is wider than a phone`);
  }
}

/** @param {Page} page */
async function beSignedOut(page) {
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Approver’s token").fill(approver);
  assert.deepEqual(await page.context().cookies(), []);
  await page.keyboard.press("Enter");
  await page.locator(".request").first().waitFor();
  toolward("token", "revoke", "carol");
  await page.getByText("has been revoked").waitFor();
  assert.equal(await page.locator("main *").count(), 0);
}

void run([
  signIn,
  ...answering,
  shareAViewOfTheAudit,
  followARecordToItsTimeline,
  seeReloadsAsTheyHappen,
  fitAPhoneWithLargeText,
  beSignedOut,
]);
