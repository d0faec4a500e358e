"""`toolward.testing`, under the machine's own Python."""

import asyncio
import json
import socket
import urllib.request
from collections.abc import Callable
from typing import Any

import httpx
import pytest
import requests

from toolward import ToolError, host, http, state
from toolward.testing import FakeHost


async def post_async(url: str) -> Any:
    async with httpx.AsyncClient() as client:
        return (await client.post(url, content=b"sent")).json()


CLIENTS: dict[str, Callable[[str], Any]] = {
    "toolward": lambda url: http.post(url, data=b"sent").json(),
    "urllib": lambda url: json.load(urllib.request.urlopen(url, b"sent")),
    "requests": lambda url: requests.post(url, data=b"sent").json(),
    "httpx": lambda url: httpx.post(url, content=b"sent").json(),
    "httpx-async": lambda url: asyncio.run(post_async(url)),
}


@pytest.mark.parametrize("origin", ["http://localhost:1", "https://localhost:1"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_request_gets_its_reply_and_any_other_fails(client: str, origin: str) -> None:
    with FakeHost() as fake:
        fake.reply("POST", f"{origin}/notes?page=*", json={"saved": True})
        assert CLIENTS[client](f"{origin}/notes?page=2") == {"saved": True}
        with pytest.raises((OSError, ToolError, httpx.TransportError)):
            CLIENTS[client](f"{origin}/other")
    sent = [(request.method, request.url, request.body) for request in fake.requests]
    assert sent == [("POST", f"{origin}/notes?page=2", b"sent"), ("POST", f"{origin}/other", b"sent")]


def test_state_is_a_dict() -> None:
    with FakeHost(state={"count": 1, "old": None}) as fake:
        state.set("count", state.get("count") + 1)
        state.delete("old")
        assert state.keys("c") == ["count"]
    assert fake.state == {"count": 2}


def test_other_tools_are_functions() -> None:
    with FakeHost(tools={"double": lambda number: {"value": 2 * number}}) as fake:
        host.log("calling")
        assert host.call("double", number=2).structured == {"value": 4}
        with pytest.raises(host.CallError, match="may not call triple"):
            host.call("triple")
    assert fake.logs == ["calling"]


def test_nothing_is_faked_afterwards() -> None:
    real = socket.socket
    with FakeHost():
        assert socket.socket is not real
    assert socket.socket is real
    with pytest.raises(RuntimeError, match="FakeHost"):
        state.get("count")
