// Signs in to the console at an independent issuer, oidc-provider, which insists on PKCE and checks the client.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const http = require("node:http");
const { balancer, call, run, setting } = require("./harness.cjs");

/** @typedef {import("playwright-core").Page} Page */

const AUDIENCE = "https://tools.example/mcp";
const issuer = setting.issuer ?? "";

/** Its sign-in page is a link for each person. Only erin is in the approvers' group. */
async function startIssuer() {
  // Only `require` looks in NODE_PATH.
  /** @type {typeof import("oidc-provider")} */
  const { default: Provider } = await import(require.resolve("oidc-provider"));
  const provider = new Provider(issuer, {
    clients: [{ client_id: "toolward", client_secret: "s3cret + more", redirect_uris: [`${balancer.url}/`] }],
    pkce: { methods: ["S256"], required: () => true },
    extraTokenClaims: (_, token) => ({ groups: "accountId" in token && token.accountId === "erin" ? ["leads"] : [] }),
    features: {
      devInteractions: { enabled: false },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: "toolward.approve", accessTokenFormat: "jwt" }),
      },
    },
  });
  const protocol = provider.callback();
  const server = http.createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", issuer);
    if (!pathname.startsWith("/interaction/")) return protocol(request, response);
    const accountId = searchParams.get("as");
    if (!accountId) {
      const links = ["erin", "frank", "nobody"].map((name) => `<a href="?as=${name}">${name}</a>`);
      return response.writeHead(200, { "content-type": "text/html" }).end(links.join(" "));
    }
    if (accountId === "nobody") return provider.interactionFinished(request, response, { error: "access_denied" });
    const grant = new provider.Grant({ accountId, clientId: "toolward" });
    grant.addOIDCScope("openid");
    grant.addResourceScope(AUDIENCE, "toolward.approve");
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  });
  await once(server.listen(Number(new URL(issuer).port), "127.0.0.1").unref(), "listening");
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function signInAs(page, name) {
  await page.context().clearCookies();
  await page.getByRole("button", { name: "Sign in at 127.0.0.1" }).click();
  await page.getByRole("link", { name }).click();
}

/** @param {Page} page */
async function beRefused(page) {
  await startIssuer();
  await page.goto(`${balancer.url}/?code=planted&state=by-a-stranger`);
  await page.getByText("was not begun in this tab").waitFor();
  await signInAs(page, "nobody");
  await page.getByText("The issuer refused: access_denied").waitFor();
  await signInAs(page, "frank");
  await page.getByText("This is not an approver's sign-in").waitFor();
}

/** @param {Page} page */
async function followALinkThroughTheIssuer(page) {
  const { id } = await call("pay", { order: "by link", amount: 1 });
  await page.goto(`${balancer.url}/#request?id=${id}`);
  await signInAs(page, "erin");
  await page.getByRole("button", { name: "Approve" }).click();
  await page.getByText("Approved by erin").waitFor();
  assert.equal(page.url(), `${balancer.url}/#request?id=${id}`);
  assert.equal((await call("resume_call", { id })).isError, false);
}

void run([beRefused, followALinkThroughTheIssuer]);
