"""The other ways in: the command line, the agent loop and MCP over HTTP."""

import json
import os
import selectors
import socket
import time
from collections.abc import Iterator
from functools import partial

from figures import Figure, compare
from headline import typescript
from stdio import message, result_text
from workspace import Workspace, time_process

ALLOW_TOUCH = '[tools.touch]\nrate = "1000000/min"\n[[rules]]\ntool = "touch"\nthen = "allow"\n'


def command_line() -> Iterator[Figure]:
    call = partial(Workspace("basic").time, "call", "echo", '{"text": "hello"}')
    yield compare("`call`, the whole process", call, "`node -e ''`", partial(time_process, ["node", "-e", ""]), 41)


def agent_loop() -> Iterator[Figure]:
    workspace = Workspace("basic", config="[budget]\nsteps = 2000\ncalls = 2000\ntokens = 1_000_000_000")

    def run(steps: int) -> float:
        turns = [{"calls": [{"tool": "echo", "arguments": {"text": f"step {step}"}}]} for step in range(steps)]
        script = workspace.dir / "script.json"
        script.write_text(json.dumps([*turns, {"text": "done"}]))
        return workspace.time("run", "go", "--model", f"script:{script}")

    def step(steps: int) -> float:
        return (run(steps + 1) - run(1)) / steps

    yield compare("a step of the loop, at 1,000 steps", partial(step, 1000), "at 10 steps", partial(step, 10), 21)


def synced_call() -> Iterator[Figure]:
    workspace = Workspace("workload", config=ALLOW_TOUCH)
    with workspace.serve() as client, (workspace.dir / "data" / "log").open("wb", buffering=0) as log:

        def two_syncs() -> float:
            began = time.perf_counter()
            for _ in range(2):
                log.write(bytes(500))
                os.fsync(log.fileno())
            return time.perf_counter() - began

        yield compare("a `low` call", lambda: client.time_echoes(1, tool="touch"), "two `fsync`s", two_syncs, 500)
        yield compare(
            "a `low` call, 32 in flight", lambda: client.time_echoes(640, 32, "touch") / 640, "two `fsync`s", two_syncs
        )


def large_arguments() -> Iterator[Figure]:
    workspace = Workspace("workload")
    with workspace.serve() as ours, typescript() as theirs:
        for label, size, rounds in [("1 KB", 1_000, 3000), ("100 KB", 100_000, 200), ("5 MB", 5_000_000, 9)]:
            text = ('A line of "prose", as a file would have it.\n' * size)[:size]
            calls = [({"text": text}, str(size))]
            sides = [partial(client.time_calls, "length", calls) for client in (ours, theirs)]
            yield compare(f"{label} of arguments", sides[0], "TypeScript SDK", sides[1], rounds)


def time_posts(connections: list[socket.socket], token: str, count: int) -> float:
    """The seconds for each call, when every connection keeps one in flight."""
    host, port = connections[0].getpeername()
    head = (
        f"POST /mcp HTTP/1.1\r\nhost: {host}:{port}\r\nauthorization: Bearer {token}\r\n"
        "content-type: application/json\r\naccept: application/json, text/event-stream\r\n"
        "mcp-protocol-version: 2025-11-25\r\n"
    )
    bodies = [message("tools/call", {"name": "echo", "arguments": {"text": f"<{n}>"}}, n) for n in range(count)]
    waiting = [f"{head}content-length: {len(body)}\r\n\r\n".encode() + body for body in bodies]
    replies: list[bytes] = []
    with selectors.DefaultSelector() as selector:
        began = time.perf_counter()
        for connection in connections:
            selector.register(connection, selectors.EVENT_READ, (connection, bytearray()))
            connection.sendall(waiting.pop())
        while len(replies) < count:
            for key, _ in selector.select():
                connection, reply = key.data
                reply += connection.recv(1 << 16)
                if not b"HTTP/1.1 200".startswith(reply[:12]) or not reply:
                    raise RuntimeError(f"the server answered {bytes(reply)!r}")
                if reply.endswith(b"\r\n0\r\n\r\n" if b"chunked" in reply else b"}"):
                    replies.append(bytes(reply))
                    reply.clear()
                    if waiting:
                        connection.sendall(waiting.pop())
        seconds = time.perf_counter() - began
    texts = {result_text(json.loads(reply[reply.index(b"{") : reply.rindex(b"}") + 1])) for reply in replies}
    if texts != {f"<{n}>" for n in range(count)}:
        raise RuntimeError("echo gave a wrong result")
    return seconds / count


def over_http() -> Iterator[Figure]:
    workspace = Workspace("basic")
    token = json.loads(workspace.run("token", "create", "bench", "--json"))["token"]
    with workspace.serve_http() as port, workspace.serve() as stdio:
        connections = [socket.create_connection(("127.0.0.1", port)) for _ in range(200)]
        for what, clients in [("1 client", 1), ("200 clients", 200)]:
            ours = partial(time_posts, connections[:clients], token, 4000)
            yield compare(f"a call over HTTP, {what}", ours, "one on stdio", lambda: stdio.time_echoes(4000) / 4000, 5)
