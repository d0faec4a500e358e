// Signs in, and shows the view that the address names.

import { session, sessionEvents, signIn, signOut } from "./api.js";
import { auditView, sessionView } from "./audit.js";
import { fill, h, number, sentence } from "./dom.js";
import { Inbox } from "./inbox.js";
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
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

async function route() {
  if (!inbox) return;
  const { hash } = location;
  const [, name, search] = /^#?([^?]*)(.*)$/.exec(hash) ?? [];
  const query = new URLSearchParams(search);
  const tab = name === "audit" || name === "session" ? "audit" : name === "tools" ? "tools" : "inbox";
  for (const link of part("bar").querySelectorAll("a")) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  let view;
  try {
    if (name === "audit") view = auditView(query);
    else if (name === "session") view = await sessionView(query.get("id") ?? "");
    else view = name === "tools" ? await toolsView() : inbox.view();
  } catch (error) {
    view = h("p", { className: "empty", role: "alert" }, sentence(error));
  }
  if (inbox && location.hash === hash) {
    fill(part("view"), view);
    part("view").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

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
  if (!inbox) return tokenField.focus();
  void route();
  void poll(inbox);
}

part("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const signedIn = () => {
    tokenField.value = "";
    start();
  };
  signIn(tokenField.value.trim()).then(signedIn, (error) => fill(part("refusal"), sentence(error)));
});
part("sign-out").addEventListener("click", () => void signOut().then(() => start()));
sessionEvents.addEventListener("ended", (event) => inbox && start(sentence(/** @type {CustomEvent} */ (event).detail)));
// Another tab has signed in or out, and this one must not go on under the old name.
addEventListener("storage", () => start());
addEventListener("hashchange", route);
start();
