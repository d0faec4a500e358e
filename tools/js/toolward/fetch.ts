/** Makes `fetch` follow redirects, which neither the engine nor the host does. Each step must be granted. */

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const send = globalThis.fetch;

globalThis.fetch = async (input, init) => {
  const request = new Request(input, init);
  const headers = new Headers(request.headers);
  let { url, method } = request;
  let body = request.body ? await request.arrayBuffer() : undefined;
  for (let step = 0; step <= MAX_REDIRECTS; step++) {
    const response = await send(url, { method, headers, body, signal: request.signal });
    const [status, location] = [response.status, response.headers.get("location")];
    if (!REDIRECTS.includes(status) || location === null || init?.redirect === "manual") return response;
    if (init?.redirect === "error") throw new TypeError(`${url} redirects`);
    const next = new URL(location, url);
    if (next.origin !== new URL(url).origin) {
      headers.delete("authorization");
      headers.delete("cookie");
    }
    if ((status === 303 && method !== "HEAD") || (status <= 302 && method === "POST")) {
      [method, body] = ["GET", undefined];
      headers.delete("content-type");
      headers.delete("content-length");
    }
    url = next.href;
  }
  throw new TypeError(`${request.url} redirects more than ${MAX_REDIRECTS} times`);
};
