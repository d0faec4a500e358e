// Steps in the inbox: reading a request, answering it, and finding one among many.

const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { balancer, call, open, setting, toolward } = require("./harness.cjs");

/** @typedef {import("playwright-core").Page} Page */

const { markup } = setting;

/**
 * @param {Page} page
 * @param {string} id
 */
function cardOf(page, id) {
  const card = page.locator(`#${id}`);
  /** @type {(name: string) => import("playwright-core").Locator} */
  const button = (name) => card.getByRole("button", { name, exact: true });
  /** @type {(text: string, tone?: string) => Promise<void>} */
  const says = async (text, tone) => {
    await card.locator("form .verdict", { hasText: text }).waitFor();
    if (tone) assert.equal(await card.getAttribute("data-tone"), tone);
  };
  return { card, button, says };
}

/** @param {Page} page */
async function assertMarkupIsText(page) {
  await page.getByText(markup).first().waitFor();
  assert.equal(await page.locator("main img, main script, main b").count(), 0);
}

/** @param {Page} page */
async function approveByKeyboard(page) {
  await call("repeat", { text: markup });
  const { id } = await call("pay", { order: markup, amount: 5 });
  const { card, says } = cardOf(page, id);
  for (const text of ["pay", "high risk", "for alice", "Why it asks"]) await card.getByText(text).first().waitFor();
  assert.equal(await card.locator(".description").innerText(), markup);
  assert.ok((await card.locator(".arguments").innerText()).includes(`"${markup}"`));
  await card.locator(".earlier summary", { hasText: "repeat" }).click();
  await card.locator(".earlier h3", { hasText: "Result" }).waitFor();
  await assertMarkupIsText(page);
  for (let poll = 0; poll < 3; poll += 1) assert.equal((await call("resume_call", { id })).isError, true);

  await page.locator("main h1").click();
  for (const key of "ja") await page.keyboard.press(key);
  await says("Approved by carol. It has not run", "waits");
  assert.equal((await call("resume_call", { id })).isError, false);
  await says("It ran, and succeeded", "good");
}

/** @param {Page} page */
async function denyWhileTheInboxChanges(page) {
  const above = await call("pay", { order: "above", amount: 1 });
  const { id } = await call("pay", { order: "denied", amount: 1 });
  const { card, says } = cardOf(page, id);
  await card.getByRole("textbox").click();
  await page.keyboard.press("Enter");
  await says("Type a reason");
  await page.keyboard.type("half a");
  const place = await card.boundingBox();

  toolward("deny", above.id);
  const below = await call("pay", { order: "below", amount: 1 });
  await cardOf(page, above.id).says("Denied: alice said no");
  await page.locator(`#${below.id}`).waitFor();
  assert.deepEqual(await card.boundingBox(), place);
  await page.keyboard.type(" reason\n");
  await says("Denied: carol said no: half a reason", "bad");
  assert.match((await call("resume_call", { id })).text, /half a reason/);
  assert.deepEqual(await card.boundingBox(), place);

  // The driver's own click may scroll first.
  await card.getByRole("link", { name: "Timeline" }).dispatchEvent("click");
  await page.locator(".origin").waitFor();
  await page.evaluate(() => history.back());
  await card.waitFor();
  assert.deepEqual(await card.boundingBox(), place);
  toolward("deny", below.id);
}

/** @param {Page} page */
async function denyWhileAYesIsOnItsWay(page) {
  const { id } = await call("pay", { order: "regretted", amount: 1 });
  const { button, says } = cardOf(page, id);
  let release = () => {};
  balancer.answersWait = new Promise((resolve) => (release = () => resolve(null)));
  await button("Approve").click();
  await says("Approving…");
  await button("Deny").click();
  await says("Denying…");
  release();
  await says("The yes of carol was taken back", "bad");
  assert.equal((await call("resume_call", { id })).isError, true);
}

/** @param {Page} page */
async function seeAnApprovedCallFail(page) {
  const failing = await call("note", { text: "refuse" });
  const { button, says } = cardOf(page, failing.id);
  await button("Approve").click();
  await says("It has not run");
  await call("resume_call", { id: failing.id });
  await says("did not succeed", "bad");
}

/** @param {Page} page */
async function allowForTheDayAndEndThat(page) {
  const { id } = await call("note", { text: "asked" });
  const { card, button, says } = cardOf(page, id);
  await card.getByText("in all of alice’s clients until").waitFor();
  await button("Approve for the day").click();
  await says("It has not run");
  await call("resume_call", { id });
  await says("It ran, and succeeded");
  assert.equal((await call("note", { text: "allowed" })).isError, false);

  await open(page, "Allowances");
  await page.locator(".allowances li", { hasText: "given by carol" }).getByRole("button", { name: "End" }).click();
  await page.getByText("Ended. Its calls ask again.").waitFor();
  toolward("approve", (await call("note", { text: "asked again" })).id);
}

/** @param {Page} page */
async function takeBackAYesFromElsewhere(page) {
  await open(page, "Inbox");
  await page.getByLabel("Show").selectOption("approved");
  await page.getByText("1 approved, not yet run").waitFor();
  await page.getByRole("button", { name: "Take back" }).click();
  await page.getByText("The yes of alice was taken back").waitFor();
}

/** @param {Page} page */
async function readExactArgumentsByALink(page) {
  const label = `a\\u202eb\\u200b\\udb40\\udc41 é ${"x".repeat(200_000)}the end`;
  const { id } = await call("mirror", `{"count":9007199254740993,"label":"${label}"}`);
  await page.goto(`${balancer.url}/#request?id=${id}`);
  const { card, button } = cardOf(page, id);
  await card.locator("h2", { hasText: "count=9007199254740993" }).waitFor();
  await button("Show more").click();
  assert.equal(await button("Approve").isDisabled(), true);
  await card.getByRole("button", { name: "Show all" }).click();
  assert.equal(await button("Approve").isDisabled(), false);
  assert.ok((await card.locator(".arguments").innerText()).includes(`"${label}"`));
  assert.deepEqual(await card.locator(".arguments mark").allInnerTexts(), ["\\u202e", "\\u200b\\udb40\\udc41"]);
  toolward("deny", id);
}

/** @param {Page} page */
async function answerABatchAsOne(page) {
  const calls = ["one", "two", "three"].map((order) => ({ tool: "pay", arguments: { order, amount: 2 } }));
  const script = `${setting.workspace}/script.json`;
  fs.writeFileSync(script, JSON.stringify([{ calls }, { text: "Paid." }]));
  const run = ["run", "--json", "--model", `script:${script}`];
  const { stdout } = spawnSync(setting.toolward, [...run, "Pay."], { encoding: "utf8" });
  await open(page, "Inbox");
  const card = page.locator(".request", { hasText: "3 calls, in order" });
  await card.getByRole("button", { name: "Approve" }).click();
  await card.locator("form", { hasText: "It has not run" }).waitFor();
  toolward(...run, "--resume", JSON.parse(stdout).session);
  await card.locator("form", { hasText: "It ran, and succeeded" }).waitFor();
}

/** @param {Page} page */
async function answerOneUsersAmongMany(page) {
  await page.getByRole("button", { name: "Clear answered" }).click();
  for (const user of ["bob", "dave"]) {
    for (let order = 0; order < 12; order += 1) await call("pay", { order: `${user} ${order}`, amount: 1 }, user);
  }
  await page.getByRole("button", { name: "Show 4 more of 4" }).click();
  await page.locator(".request", { hasText: "dave 11" }).first().waitFor();
  await page.getByLabel("User").selectOption({ label: "dave (12)" });
  await page.getByText("12 of 24 waiting").waitFor();
  await page.getByRole("button", { name: "Select all shown" }).click();
  // What arrives after the selection is no part of it.
  const late = await call("pay", { order: "late", amount: 1 }, "dave");
  await page.locator(`#${late.id}`).waitFor();
  await page.getByLabel("Reason for all").fill("not today");
  await page.getByRole("button", { name: "Deny selected" }).click();
  await page.getByText("1 of 13 waiting").waitFor();
  await page.locator("form .verdict", { hasText: "not today" }).nth(11).waitFor();
}

const steps = [
  approveByKeyboard,
  denyWhileTheInboxChanges,
  denyWhileAYesIsOnItsWay,
  seeAnApprovedCallFail,
  allowForTheDayAndEndThat,
  takeBackAYesFromElsewhere,
  readExactArgumentsByALink,
  answerABatchAsOne,
  answerOneUsersAmongMany,
];
module.exports = { assertMarkupIsText, cardOf, steps };
