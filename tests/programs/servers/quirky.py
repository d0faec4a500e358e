"""An MCP server with the quirks that real ones have. It speaks on stdio, or with `http`, in both of HTTP's ways.

Over HTTP, /mcp is open, /sse is the older transport, and /private wants OAuth, which this server also provides.
"""

import base64
import hashlib
import json
import os
import queue
import sys
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

OBJECT = {"type": "object"}
TOOLS = [
    {"name": "no_schema"},
    {"name": "null_schema", "inputSchema": None, "annotations": "none"},
    {"description": "It has no name."},
    *({"name": name, "inputSchema": OBJECT} for name in ["notes:search", "Mower Status", "a.b", "a/b", "act"]),
]
sessions: set[str] = set()
tokens: dict[str, str] = {}
stream: queue.Queue[str] = queue.Queue()


def act(what: str, token: str) -> dict[str, Any]:
    if what == "die":
        os._exit(1)
    if what == "ping":
        for number in range(20_000):
            print(json.dumps({"jsonrpc": "2.0", "id": f"{number:04000}", "method": "ping"}))
    if what == "many":
        return {"content": [], "structuredContent": {"all": [{"": 0}] * 1_500_000}}
    if what == "odd":
        return {"content": [{"type": "new"}, *[0] * 240_000]}
    if what == "restart":
        sessions.clear()
    if what == "expire":
        tokens["access"] = "expired"
    texts = {"half": "cut \ud83d", "token": token}
    return {"content": [{"type": "text", "text": texts.get(what, what)}]}


def answer(asked: dict[str, Any], token: str = "") -> str:
    params = asked.get("params", {})
    result: dict[str, Any]
    if asked["method"] == "initialize":
        about = {"name": "quirky", "version": "1"}
        result = {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": about}
    elif asked["method"] == "tools/list":
        result = {"tools": TOOLS, "nextCursor": ""}
    else:
        result = act(params["arguments"].get("what", params["name"]), token)
    return json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result})


class Handler(BaseHTTPRequestHandler):
    def reply(self, status: int, body: object = "", headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"content-type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def refuse(self) -> None:
        challenge = f'Bearer resource_metadata="{origin}/.well-known/oauth-protected-resource/private"'
        self.reply(401, headers={"www-authenticate": challenge})

    def do_GET(self) -> None:
        path, query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        if path == "/sse":
            self.reply(200, "event: endpoint\ndata: /messages\n\n", {"content-type": "text/event-stream"})
            while True:
                self.wfile.write(f"event: message\ndata: {stream.get()}\n\n".encode())
        elif path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, {"resource": f"{origin}/private", "authorization_servers": [origin]})
        elif path == "/.well-known/oauth-authorization-server":
            ends = {f"{name}_endpoint": f"{origin}/{name}" for name in ["authorization", "token", "registration"]}
            supported = {"code_challenge_methods_supported": ["S256"], "response_types_supported": ["code"]}
            self.reply(200, {"issuer": origin, **ends, **supported})
        elif path == "/authorization":
            tokens["challenge"] = query["code_challenge"]
            self.reply(302, headers={"location": f"{query['redirect_uri']}?code=the-code&state={query['state']}"})
        elif path == "/private" and "authorization" not in self.headers:
            self.refuse()
        else:
            self.reply(405)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        token = self.headers.get("authorization", "").removeprefix("Bearer ")
        if self.path == "/registration":
            self.reply(201, {"client_id": "the-client", "redirect_uris": json.loads(body)["redirect_uris"]})
        elif self.path == "/token":
            self.grant(dict(parse_qsl(body)))
        elif self.path == "/sse":
            self.reply(405)
        elif self.path == "/private" and token != tokens.get("access"):
            self.refuse()
        else:
            self.converse(json.loads(body), token)

    def grant(self, form: dict[str, str]) -> None:
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        if proof.decode().rstrip("=") != tokens["challenge"] and form.get("refresh_token", "") != tokens.get("refresh"):
            return self.reply(400, {"error": "invalid_grant"})
        tokens.update(access=uuid.uuid4().hex, refresh=uuid.uuid4().hex)
        self.reply(200, {"token_type": "Bearer", "access_token": tokens["access"], "refresh_token": tokens["refresh"]})

    def converse(self, asked: dict[str, Any], token: str) -> None:
        if "id" not in asked:
            self.reply(202)
        elif self.path == "/messages":
            stream.put(answer(asked))
            self.reply(202)
        elif asked["method"] == "initialize":
            sessions.add(session := uuid.uuid4().hex)
            self.reply(200, answer(asked), {"mcp-session-id": session})
        elif self.headers.get("mcp-session-id") in sessions:
            self.reply(200, f"data: {answer(asked, token)}\n\n", {"content-type": "text/event-stream"})
        else:
            self.reply(400, {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "No valid session"}})


if sys.argv[1:] == ["http"]:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    origin = f"http://127.0.0.1:{server.server_port}"
    print(origin, flush=True)
    server.serve_forever()

for line in sys.stdin:
    if "method" in (message := json.loads(line)) and "id" in message:
        print(answer(message), flush=True)
