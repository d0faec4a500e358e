/** A `fetch` that follows redirects, which neither the engine nor the host does. Each step must be granted. */

import { host } from "../connection";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_ERROR_BODY_BYTES = 2000;
const engineFetch = globalThis.fetch;

/** The latest answer, if it was an error. */
let errorAnswer: { status: string; body: string } | undefined;

/** A server's reason is what a model needs to correct its call, and most code throws only the status. */
export function withErrorBody(message: string): string {
  if (!errorAnswer || message.includes(errorAnswer.body)) return message;
  return `${message}\n${errorAnswer.status}: ${errorAnswer.body}`;
}

/** A response like `original`, whose own body has been used. */
function withBody(original: Response, body: BodyInit | null): Response {
  const { status, statusText, headers, url, redirected } = original;
  const copy = new Response(body, { status, statusText, headers });
  return Object.defineProperties(copy, { url: { value: url }, redirected: { value: redirected } });
}

async function noteError(response: Response, method: string): Promise<Response> {
  const bytes = new Uint8Array(await response.arrayBuffer());
  const start = new TextDecoder().decode(bytes.subarray(0, MAX_ERROR_BODY_BYTES)).trim();
  // The query is left out, as it may hold a key.
  const status = `${method} ${response.url.split("?")[0]} answered ${response.status}`;
  errorAnswer = { status, body: bytes.length > MAX_ERROR_BODY_BYTES ? `${start}…` : start };
  return withBody(response, bytes);
}

async function fetch(input: RequestInfo | URL, init?: RequestInit): Promise<Response> {
  // The engine's own errors are made after the caller has left the stack.
  const { stack } = new Error();
  host();
  errorAnswer = undefined;
  const request = new Request(input, init);
  const headers = new Headers(request.headers);
  // Nothing would unpack the answer.
  headers.delete("accept-encoding");
  let { url, method } = request;
  let body = request.body ? await request.arrayBuffer() : undefined;
  for (let step = 0; step <= MAX_REDIRECTS; step++) {
    const response = await engineFetch(url, { method, headers, body, signal: request.signal }).catch((error) => {
      if (request.signal.aborted) throw request.signal.reason ?? error;
      throw Object.assign(new TypeError(`fetch failed: no answer from ${new URL(url).host}`), { stack });
    });
    const { status } = response;
    const location = response.headers.get("location");
    if (!REDIRECTS.includes(status) || location === null || init?.redirect === "manual") {
      if (step > 0) Object.defineProperty(response, "redirected", { value: true });
      return status >= 400 && status < 600 ? noteError(response, method) : response;
    }
    if (init?.redirect === "error") throw new TypeError(`${url} redirects`);
    const next = new URL(location, url);
    if (next.origin !== new URL(url).origin) {
      headers.delete("authorization");
      headers.delete("cookie");
    }
    if ((status === 303 && method !== "HEAD") || (status <= 302 && method === "POST")) {
      method = "GET";
      body = undefined;
      headers.delete("content-type");
      headers.delete("content-length");
    }
    url = next.href;
  }
  throw new TypeError(`${request.url} redirects more than ${MAX_REDIRECTS} times`);
}

/** The engine has no `clone`. The original goes on with one half of its body, and the clone gets the other. */
function clone(this: Response): Response {
  if (!this.body) return withBody(this, null);
  const [kept, given] = this.body.tee().map((half) => withBody(this, half)) as [Response, Response];
  for (const name of ["body", "bodyUsed", "arrayBuffer", "blob", "formData", "json", "text"] as const) {
    const get = () => (typeof kept[name] === "function" ? kept[name].bind(kept) : kept[name]);
    Object.defineProperty(this, name, { get, configurable: true });
  }
  return given;
}

export function installFetch(): void {
  globalThis.fetch = fetch;
  Response.prototype.clone ??= clone;
}
