// Talks to the server. Addresses are relative, so that a proxy may put the console under any path.

/** @typedef {{ user: string, csrf: string }} Session The page's part of the sign-in. A cookie has the rest. */

const STORED = `toolward ${location.pathname}`;
const TIMEOUT_MS = 30_000;

/** Fires `ended`, with the reason as its detail, when the server no longer accepts the sign-in. */
export const sessionEvents = new EventTarget();

/** @returns {Session | null} */
export const session = () => JSON.parse(localStorage.getItem(STORED) ?? "null");

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function send(path, options) {
  const sent = fetch(`api/${path}`, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  const response = await sent.catch(() => Promise.reject(new Error("the server cannot be reached")));
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw Object.assign(new Error(body.error ?? `the server answered ${response.status}`), { status: response.status });
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function sendSigned(path, options) {
  const csrf = session()?.csrf ?? "";
  const headers = { "X-CSRF-Token": csrf, "Content-Type": "application/json" };
  return send(path, { headers, ...options }).catch((error) => {
    // A late answer to an earlier sign-in says nothing about this one.
    if (csrf && [401, 403].includes(error.status) && csrf === session()?.csrf) {
      localStorage.removeItem(STORED);
      sessionEvents.dispatchEvent(new CustomEvent("ended", { detail: error }));
    }
    throw error;
  });
}

/**
 * @template Answer
 * @param {string} path
 * @param {object} [posted]
 * @returns {Promise<Answer>}
 */
export async function api(path, posted) {
  const response = await sendSigned(path, { method: posted ? "POST" : "GET", body: JSON.stringify(posted) });
  return response.json();
}

/**
 * @param {string} path
 * @param {Record<string, string>} query
 */
export const withQuery = (path, query) => `${path}?${new URLSearchParams(query)}`;

/**
 * Saves what the server sends as a file, however long that takes.
 * @param {string} path
 * @param {string} name
 */
export async function download(path, name) {
  const address = URL.createObjectURL(await (await sendSigned(path, { signal: null })).blob());
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), TIMEOUT_MS);
}

/** @param {string} token */
export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new Error("this is not a token: one has no spaces, and only plain characters");
  const response = await send("session", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
  localStorage.setItem(STORED, await response.text());
}

/** Leaves for the issuer. Only this tab knows the state, so nobody can make it finish a sign-in of theirs. */
export async function signInAtIssuer() {
  /** @type {{ url: string, state: string, verifier: string }} */
  const { url, state, verifier } = await api("redirection", {});
  sessionStorage.setItem(STORED, JSON.stringify({ state, verifier, view: location.hash }));
  location.assign(url);
}

/** If the issuer has just sent the browser back, signs in, and returns to the view that was wanted. */
export async function finishSignInAtIssuer() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return;
  const { state, verifier, view = "" } = JSON.parse(sessionStorage.getItem(STORED) ?? "{}");
  sessionStorage.removeItem(STORED);
  history.replaceState(null, "", location.pathname + view);
  if (state !== answer.get("state")) throw new Error("this sign-in was not begun in this tab; begin again");
  const code = answer.get("code");
  if (!code) throw new Error(`the issuer refused: ${answer.get("error_description") ?? answer.get("error")}`);
  localStorage.setItem(STORED, JSON.stringify(await api("code", { code, verifier })));
}

/** The sign-in is forgotten here even if the server cannot be told, which is then an error. */
export async function signOut() {
  const headers = { "X-CSRF-Token": session()?.csrf ?? "" };
  localStorage.removeItem(STORED);
  await send("session", { method: "DELETE", headers });
}
