// What the browser's tests share: a browser, a balancer in front of the replicas, and an MCP client.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { once } = require("node:events");
const http = require("node:http");
const { chromium, firefox } = require("playwright-core");

/**
 * @typedef {import("playwright-core").Page} Page
 * @typedef {{
 *   browser: "chromium" | "firefox-esr", replicas: { url: string, pid: number }[], toolward: string, workspace: string,
 *   tokens: Record<string, string>, markup: string, issuer?: string,
 * }} Setting
 */

/** @type {Setting} What browser.rs has started. */
const setting = JSON.parse(process.argv[2] ?? "");

const balancer = {
  url: "",
  /** @type {Promise<unknown>} Answers to requests are held back until this settles. */
  answersWait: Promise.resolve(),
};

/** Sends each request to the next replica, so that nothing can depend on reaching the same one twice. */
async function startBalancer() {
  let turn = 0;
  const server = http.createServer(async (request, response) => {
    if (request.url === "/api/answers") await balancer.answersWait;
    const replica = setting.replicas[turn++ % setting.replicas.length]?.url;
    const onward = http.request(`${replica}${request.url}`, { method: request.method, headers: request.headers });
    onward.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)));
    request.pipe(onward.on("error", () => response.destroy()));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  balancer.url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
}

/**
 * @param {string} name
 * @param {object | string} given The arguments, or their JSON.
 * @returns {Promise<{ text: string, isError: boolean, id: string }>}
 */
async function call(name, given, user = "alice") {
  const params = `{"name":"${name}","arguments":${typeof given === "string" ? given : JSON.stringify(given)}}`;
  const accept = "application/json, text/event-stream";
  const response = await fetch(`${balancer.url}/mcp`, {
    method: "POST",
    headers: { authorization: `Bearer ${setting.tokens[user]}`, "content-type": "application/json", accept },
    body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`,
  });
  const { result } = await response.json();
  return { text: result.content[0].text, isError: result.isError === true, id: result._meta?.["toolward/approval"] };
}

/** @param {string[]} args */
const toolward = (...args) => execFileSync(setting.toolward, args, { encoding: "utf8", stdio: "pipe" });

/**
 * @param {Page} page
 * @param {string} view
 */
const open = (page, view) => page.getByRole("navigation").getByRole("link", { name: view }).click();

/**
 * Takes the steps in order on one page. With `TOOLWARD_TEST_SCREENSHOTS` set to a folder, it saves a picture after each.
 * @param {((page: Page) => Promise<void>)[]} steps
 */
async function run(steps) {
  await startBalancer();
  const executablePath = execFileSync("sh", ["-c", `command -v ${setting.browser}`], { encoding: "utf8" }).trim();
  // This channel drives an ordinary Firefox, over WebDriver BiDi.
  const browser = await (setting.browser === "chromium"
    ? chromium.launch({ executablePath })
    : firefox.launch({ executablePath, channel: "moz-firefox" }));
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(90_000);
    /** @type {string[]} */
    const surprises = [];
    const ours = [balancer.url, `blob:${balancer.url}`, setting.issuer ?? balancer.url];
    page.on("pageerror", (error) => surprises.push(error.message));
    page.on("dialog", (dialog) => surprises.push(dialog.message()));
    page.on("request", (sent) => ours.some((url) => sent.url().startsWith(url)) || surprises.push(sent.url()));
    page.on(
      "console",
      (line) => line.type() === "error" && !/ 4\d\d /.test(line.text()) && surprises.push(line.text()),
    );
    for (const step of steps) {
      await step(page).finally(async () => {
        const seen = [...surprises];
        const folder = process.env.TOOLWARD_TEST_SCREENSHOTS;
        if (folder) await page.screenshot({ path: `${folder}/${setting.browser}-${step.name}.png` });
        // To take a picture, the driver adds a style that the page's policy refuses.
        surprises.length = 0;
        assert.deepEqual(seen, []);
      });
    }
  } finally {
    await browser.close();
  }
}

module.exports = { balancer, call, open, run, setting, toolward };
