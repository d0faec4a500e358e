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
  const sent = fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const response = await sent.catch(() => Promise.reject(new Error("the server cannot be reached")));
  const body = await response.json().catch(() => ({}));
  return { response, body, error: new Error(body.error ?? `the server answered ${response.status}`) };
}

/**
 * @template Answer
 * @param {string} path
 * @param {object} [posted]
 * @returns {Promise<Answer>}
 */
export async function api(path, posted) {
  const headers = { "X-CSRF-Token": session()?.csrf ?? "", "Content-Type": "application/json" };
  const { response, body, error } = await send(path, {
    method: posted ? "POST" : "GET",
    headers,
    body: JSON.stringify(posted),
  });
  if (response.ok) return body;
  // A late answer to an earlier sign-in says nothing about this one.
  if ([401, 403].includes(response.status) && headers["X-CSRF-Token"] === (session()?.csrf ?? "")) {
    localStorage.removeItem(STORED);
    sessionEvents.dispatchEvent(new CustomEvent("ended", { detail: error }));
  }
  throw error;
}

/** @param {string} token */
export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new Error("this is not a token: one has no spaces, and only plain characters");
  const { response, body, error } = await send("session", {
    method: "POST",
    headers: { Authorization: `Bearer ${token}` },
  });
  if (!response.ok) throw error;
  localStorage.setItem(STORED, JSON.stringify(body));
}

export async function signOut() {
  const headers = { "X-CSRF-Token": session()?.csrf ?? "" };
  localStorage.removeItem(STORED);
  // Without the page's part the cookie is useless, so it may stay if the server is away.
  await send("session", { method: "DELETE", headers }).catch(() => {});
}
