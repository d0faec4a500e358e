// Signs in, and shows the view that the address names.

import { allowancesView } from "./allowances.js";
import { api, finishSignInAtIssuer, session, sessionEvents, signIn, signInAtIssuer, signOut } from "./api.js";
import { auditView } from "./audit.js";
import { fill, h, number, sentence, sleep } from "./dom.js";
import { Inbox } from "./inbox.js";
import { sessionView } from "./timeline.js";
import { toolsView } from "./tools.js";

const POLL_MS = 1500;

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const tokenField = /** @type {HTMLInputElement} */ (part("token"));

/** @type {Inbox | null} Present while signed in. It outlives its view, with any half-typed reason. */
let inbox = null;

/** @param {Inbox} polled */
async function poll(polled) {
  while (inbox === polled) {
    try {
      const waiting = await polled.refresh();
      const count = waiting ? number(waiting) : "";
      if (part("waiting").textContent !== count) fill(part("waiting"), count);
      document.title = waiting ? `(${count}) toolward` : "toolward";
      fill(part("offline"));
    } catch (error) {
      const notice = `${sentence(error)} What you see may be out of date.`;
      if (inbox === polled && part("offline").textContent !== notice) fill(part("offline"), notice);
    }
    await sleep(POLL_MS);
  }
}

/**
 * The view of this name, and the tab that it is under.
 * @param {Inbox} inbox
 * @param {string | undefined} name
 * @param {Record<string, string>} query
 * @returns {[string, HTMLElement | Promise<HTMLElement>]}
 */
function choose(inbox, name, query) {
  if (name === "audit") return [name, auditView(query)];
  if (name === "session") return ["audit", sessionView(query)];
  if (name === "tools") return [name, toolsView()];
  if (name === "allowances") return [name, allowancesView()];
  return ["inbox", inbox.view(name === "request" ? { id: query.id ?? "" } : query)];
}

async function route() {
  if (!inbox) return;
  inbox.leave();
  const { hash } = location;
  const [, name, search] = /^#?([^?]*)(.*)$/.exec(hash) ?? [];
  const [tab, loading] = choose(inbox, name, Object.fromEntries(new URLSearchParams(search)));
  for (const link of part("bar").querySelectorAll("a")) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  const view = await Promise.resolve(loading).catch((error) =>
    h("p", { className: "empty", role: "alert" }, sentence(error)),
  );
  if (!inbox || location.hash !== hash || view.isConnected) return;
  fill(part("view"), view);
  part("view").focus({ preventScroll: true });
  scrollTo(0, 0);
  // A view that has a place of its own to open at goes there now.
  view.dispatchEvent(new Event("shown"));
}

async function offerIssuer() {
  /** @type {{ issuer: string | null }} */
  const { issuer } = await api("session");
  part("at-issuer").hidden = !issuer;
  part("with-token").className = issuer ? "" : "primary";
  if (!issuer) return;
  fill(part("at-issuer"), `Sign in at ${new URL(issuer).host}`);
  if (!tokenField.value) part("at-issuer").focus();
}

/** @param {unknown} error */
const refuse = (error) => fill(part("refusal"), sentence(error));

/** @param {string} [notice] Why signing in is needed. */
function start(notice) {
  const user = session()?.user;
  inbox = user ? new Inbox() : null;
  part("bar").hidden = part("view").hidden = !user;
  part("sign-in").hidden = Boolean(user);
  document.title = "toolward";
  for (const id of ["view", "offline", "waiting"]) fill(part(id));
  fill(part("me"), user);
  fill(part("refusal"), notice);
  if (!inbox) {
    tokenField.focus();
    return void offerIssuer().catch(refuse);
  }
  void route();
  void poll(inbox);
}

part("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const signedIn = () => {
    tokenField.value = "";
    start();
  };
  signIn(tokenField.value.trim()).then(signedIn, refuse);
});
part("at-issuer").addEventListener("click", () => void signInAtIssuer().catch(refuse));
part("sign-out").addEventListener("click", () => {
  const unheard = "This browser has forgotten the sign-in, but the server could not be told to end it.";
  signOut().then(
    () => start(),
    () => start(unheard),
  );
});
sessionEvents.addEventListener("ended", (event) => inbox && start(sentence(/** @type {CustomEvent} */ (event).detail)));
// Another tab has signed in or out, and this one must not go on under the old name.
addEventListener("storage", () => start());
addEventListener("hashchange", route);
addEventListener("keydown", (event) => inbox?.takeKey(event));
history.scrollRestoration = "manual";
finishSignInAtIssuer().then(
  () => start(),
  (error) => start(sentence(error)),
);
