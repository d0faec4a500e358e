"""A small MCP client on stdio. It checks every reply, after the clock has stopped."""

import json
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

Json = dict[str, Any]

HELLO: Json = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def message(method: str, params: Json, number: int | None = None) -> bytes:
    body: Json = {"jsonrpc": "2.0", "method": method, "params": params}
    if number is not None:
        body["id"] = number
    return json.dumps(body).encode() + b"\n"


def result_text(reply: Json) -> str:
    result = reply.get("result", {})
    if result.get("isError") or "content" not in result:
        raise RuntimeError(f"a call failed: {str(reply)[:500]}")
    return str(result["content"][0]["text"])


class Client:
    """Starts a server and shakes hands with it."""

    def __init__(self, command: Sequence[str | Path]) -> None:
        self.began = time.perf_counter()
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self.process.stdin
        assert self.process.stdout
        self.send, self.receive = self.process.stdin.write, self.process.stdout.read
        self.calls = 0
        self.exchange([message("initialize", HELLO, 0)], 1)
        self.send(message("notifications/initialized", {}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def exchange(self, requests: list[bytes], window: int) -> tuple[float, bytes]:
        """Sends the requests, at most `window` ahead of their replies. Returns the seconds taken and the replies."""
        chunks: list[bytes] = []
        sent = answered = 0
        began = time.perf_counter()
        while answered < len(requests):
            ready = min(answered + window, len(requests))
            if ready > sent:
                self.send(b"".join(requests[sent:ready]))
                sent = ready
            chunks.append(self.receive(1 << 16))
            if not chunks[-1]:
                raise RuntimeError(f"{self.process.args!r} stopped")
            answered += chunks[-1].count(b"\n")
        return time.perf_counter() - began, b"".join(chunks)

    def time_calls(self, tool: str, calls: list[tuple[Json, str]], window: int = 1) -> float:
        """The seconds for these calls, each given as its arguments and the text that it must return."""
        numbers = range(self.calls + 1, self.calls + 1 + len(calls))
        self.calls += len(calls)
        requests = [
            message("tools/call", {"name": tool, "arguments": arguments}, number)
            for number, (arguments, _) in zip(numbers, calls, strict=True)
        ]
        seconds, replies = self.exchange(requests, window)
        texts = {reply["id"]: result_text(reply) for reply in map(json.loads, replies.splitlines())}
        if [texts[number] for number in numbers] != [expected for _, expected in calls]:
            raise RuntimeError(f"{tool} gave a wrong result")
        return seconds

    def time_echoes(self, count: int, window: int = 1, tool: str = "echo") -> float:
        """No two calls carry the same text, so no cache can answer them."""
        texts = [f"this is call number {self.calls + index}" for index in range(count)]
        return self.time_calls(tool, [({"text": text}, text) for text in texts], window)

    def first_result(self) -> float:
        """The seconds from starting the server to its first result."""
        self.time_echoes(1)
        return time.perf_counter() - self.began

    def memory_mib(self, field: str = "VmHWM") -> float:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024
