"""Runs a tool's functions under any Python, with a fake in place of the host.

with FakeHost() as host:
    host.reply("GET", "https://api.example.com/forecast*", json={"high": 21})
    assert forecast("Oslo") == {"high": 21}
"""

import copy
import fnmatch
import glob
import json as jsonlib
import os
import ssl
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self
from unittest import mock

from . import _connection, _sockets, _tls
from ._connection import Exchange, Headers, HttpRequest, RequestError
from ._results import CallError, Reply, ToolError
from ._schema import to_json

__all__ = ["FakeHost", "HttpRequest"]


@dataclass
class _CannedExchange:
    status: int
    headers: Headers
    unread: bytes

    def head(self) -> tuple[int, Headers]:
        return self.status, self.headers

    def read(self) -> bytes:
        body = self.unread
        self.unread = b""
        return body

    def close(self) -> None:
        """Nothing is open."""


class FakeHost:
    """While it is entered, it answers `toolward.http`, `state` and `host`, and urllib, requests and httpx too.

    Attributes:
        state: The tool's state, as JSON values. Set it beforehand, or look at it afterwards.
        tools: A function for each tool that may be called.
        requests: Each request so far, with its `method`, `url`, `headers` and `body`.
        logs: Each message for the operator's log.
        progress_reports: Each `(done, total, message)`.
    """

    def __init__(
        self, state: Mapping[str, Any] | None = None, tools: Mapping[str, Callable[..., Any]] | None = None
    ) -> None:
        self.state = dict(state or {})
        self.tools = dict(tools or {})
        self.requests: list[HttpRequest] = []
        self.logs: list[str] = []
        self.progress_reports: list[tuple[float, float | None, str | None]] = []
        self._replies: list[tuple[str, str, _CannedExchange]] = []
        self._patches = ExitStack()

    def reply(
        self,
        method: str,
        url: str,
        *,
        status: int = 200,
        json: Any = None,
        body: str | bytes = b"",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Answers requests for `url`, in which `*` stands for anything. The latest reply that matches is used."""
        named = {name.lower(): value for name, value in (headers or {}).items()}
        if json is not None:
            body = jsonlib.dumps(json, default=to_json)
            named.setdefault("content-type", "application/json")
        content = body.encode() if isinstance(body, str) else body
        pattern = "*".join(map(glob.escape, url.split("*")))
        self._replies.insert(0, (method.upper(), pattern, _CannedExchange(status, list(named.items()), content)))

    def __enter__(self) -> Self:
        replacements: list[tuple[object, str, object]] = [
            (_connection, "connected", self),
            (ssl.SSLContext, "wrap_socket", _tls.wrap_socket),
            (ssl.SSLContext, "wrap_bio", _tls.wrap_bio),
            *_sockets.REPLACEMENTS,
        ]
        for owner, name, replacement in replacements:
            self._patches.enter_context(mock.patch.object(owner, name, replacement))
        # The sandbox has no proxy, whatever this machine has.
        self._patches.enter_context(mock.patch.dict(os.environ, no_proxy="*", NO_PROXY="*"))
        return self

    def __exit__(self, *_: object) -> None:
        self._patches.close()

    # The rest is what the SDK asks of a host.

    def send(self, request: HttpRequest) -> Exchange:
        self.requests.append(request)
        for method, pattern, exchange in self._replies:
            if method == request.method and fnmatch.fnmatchcase(request.url, pattern):
                return copy.copy(exchange)
        raise RequestError(f"this tool may not {request.method} {request.url}: the FakeHost has no reply for it")

    def wait(self, exchanges: Sequence[Exchange], seconds: float | None) -> None:
        # Replies are always ready, so the wait is for a timer or a thread. The caller looks again, and comes back.
        time.sleep(0.001)

    def state_get(self, key: str) -> bytes | None:
        return jsonlib.dumps(self.state[key]).encode() if key in self.state else None

    def state_set(self, key: str, value: bytes) -> None:
        self.state[key] = jsonlib.loads(value)

    def state_delete(self, key: str) -> None:
        self.state.pop(key, None)

    def state_keys(self, prefix: str) -> list[str]:
        return sorted(key for key in self.state if key.startswith(prefix))

    def call(self, name: str, arguments: str) -> Reply | CallError:
        if name not in self.tools:
            return CallError("denied", f"this tool may not call {name}: the FakeHost has no such tool")
        try:
            result = self.tools[name](**jsonlib.loads(arguments))
        except ToolError as error:
            return error if isinstance(error, CallError) else CallError("failed", str(error))
        if isinstance(result, str):
            return Reply(result, None)
        text = jsonlib.dumps(result, default=to_json)
        return Reply(text, jsonlib.loads(text))

    def call_each(self, name: str, arguments: list[str]) -> list[Reply | CallError]:
        return [self.call(name, one) for one in arguments]

    def list_tools(self) -> str:
        listed = [
            {"name": name, "description": function.__doc__ or "", "input_schema": {"type": "object"}}
            for name, function in self.tools.items()
        ]
        return jsonlib.dumps(listed)

    def log(self, level: str, message: str) -> None:
        self.logs.append(message)

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        self.progress_reports.append((done, total, message))
