/** Sends the requests of `fetch`, and of the default agents of `node:http` and `node:https`, to one function. */

import http from "node:http";
import https from "node:https";
import { Duplex, PassThrough } from "node:stream";
import { buffer } from "node:stream/consumers";

type Answer = (request: Request) => Promise<Response>;

async function respond(scheme: string, incoming: http.IncomingMessage, outgoing: http.ServerResponse, answer: Answer) {
  const bytes = new Uint8Array(await buffer(incoming));
  const headers = incoming.headers as Record<string, string>;
  const init = { method: incoming.method, headers, body: bytes.length > 0 ? bytes : undefined };
  const response = await answer(new Request(`${scheme}://${headers.host}${incoming.url}`, init));
  response.headers.forEach((value, name) => outgoing.appendHeader(name, value));
  outgoing.writeHead(response.status, { connection: "close" }).end(new Uint8Array(await response.arrayBuffer()));
}

/** An agent whose connections lead, through memory, to a server that listens on no port. */
function agentFor(scheme: string, agent: http.Agent, answer: Answer): http.Agent {
  const createConnection = () => {
    const up = new PassThrough();
    const down = new PassThrough();
    const client = Duplex.from({ writable: up, readable: down });
    const server = http.createServer((incoming, outgoing) => {
      respond(scheme, incoming, outgoing, answer).catch((error) => client.destroy(error));
    });
    server.emit("connection", Duplex.from({ writable: down, readable: up }));
    const same = () => client;
    return Object.assign(client, { setKeepAlive: same, setNoDelay: same, setTimeout: same });
  };
  return Object.assign(agent, { createConnection });
}

/** Returns the function that ends it. */
export function interceptHttp(answer: Answer): () => void {
  const real = { fetch: globalThis.fetch, plain: http.globalAgent, secure: https.globalAgent };
  globalThis.fetch = async (input, init) => answer(new Request(input, init));
  http.globalAgent = agentFor("http", new http.Agent(), answer);
  https.globalAgent = agentFor("https", new https.Agent(), answer) as https.Agent;
  return () => {
    globalThis.fetch = real.fetch;
    http.globalAgent = real.plain;
    https.globalAgent = real.secure;
  };
}
