"""Sockets for libraries that speak HTTP/1.1: what is written to one is parsed, and sent through the host.

The host checks, authenticates and encrypts each request, as it does for `toolward.http`. It also keeps the real
connections open, so each of these serves one request and answers `Connection: close`.
"""

import errno
import io
import itertools
import re
import selectors
import socket
import time
import weakref
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any, Self

from ._connection import Exchange, Headers, HttpRequest, RequestError, host

# Sent in place of a TLS handshake. It travels as data, since asynchronous clients never show TLS their socket.
START_TLS = b"\x16HTTPS\n"

_REQUEST_LINE = re.compile(rb"([A-Z-]+) (/\S*) HTTP/1\.[01]")
_ONLY_HTTP = "a tool's connections can carry only HTTP/1.1 requests, with no proxy"
_HOP_BY_HOP = {"connection", "host", "http2-settings", "keep-alive", "te", "transfer-encoding", "upgrade"}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}

# Far above any real descriptor, so that a mix-up fails.
_descriptors = itertools.count(1 << 20)
_open: weakref.WeakValueDictionary[int, "Socket"] = weakref.WeakValueDictionary()


class _RequestParser:
    """Collects one request. Each byte is examined once, however it is split up."""

    def __init__(self) -> None:
        self._unread = bytearray()
        self._body = bytearray()
        self._scheme = "http"
        self._head: tuple[str, str, Headers] | None = None
        self._length: int | None = None

    def feed(self, data: bytes, authority: str) -> HttpRequest | None:
        self._unread += data
        if self._head is None:
            self._head = self._take_head()
        if self._head is None or not self._take_body():
            return None
        method, target, headers = self._head
        passed_on = [(name, value) for name, value in headers if name not in _HOP_BY_HOP]
        authority = authority.removesuffix(":443" if self._scheme == "https" else ":80")
        return HttpRequest(method, f"{self._scheme}://{authority}{target}", passed_on, bytes(self._body))

    def _take_head(self) -> tuple[str, str, Headers] | None:
        if self._unread.startswith(START_TLS):
            self._scheme = "https"
            del self._unread[: len(START_TLS)]
        first_line, has_line, _ = self._unread.partition(b"\r\n")
        start = _REQUEST_LINE.fullmatch(bytes(first_line))
        if has_line and not start:
            raise RequestError(_ONLY_HTTP)
        head, is_whole, rest = self._unread.partition(b"\r\n\r\n")
        if not start or not is_whole:
            return None
        self._unread = rest
        lines = (line.partition(":") for line in head.decode("latin-1").split("\r\n")[1:])
        headers = [(name.lower(), value.strip()) for name, _, value in lines]
        by_name = dict(headers)
        if "upgrade" in by_name:
            raise RequestError(f"{_ONLY_HTTP}, and no upgrade to {by_name['upgrade']}")
        self._length = None if "transfer-encoding" in by_name else int(by_name.get("content-length", 0))
        return start[1].decode(), start[2].decode(), headers

    def _take_body(self) -> bool:
        if self._length is not None:
            self._body = self._unread
            return len(self._body) >= self._length
        while (line_end := self._unread.find(b"\r\n")) >= 0:
            size = int(self._unread[:line_end].partition(b";")[0], 16)
            start = line_end + 2
            if len(self._unread) < start + size + 2:
                break
            if size == 0:
                return True
            self._body += self._unread[start : start + size]
            del self._unread[: start + size + 2]
        return False


class Socket:
    """As much of `socket.socket` as HTTP clients and asyncio use."""

    def __init__(self, family: int = socket.AF_INET, type: int = socket.SOCK_STREAM, proto: int = 0) -> None:
        if type != socket.SOCK_STREAM:
            raise RequestError(_ONLY_HTTP)
        self.family = family
        self.type = type
        self.proto = proto
        self.exchange: Exchange | None = None
        self._address: tuple[str, int] | None = None
        self._parser = _RequestParser()
        self._timeout = socket.getdefaulttimeout()
        self._received = bytearray()
        self._has_head = False
        self._has_ended = False
        self._error: RequestError | None = None
        self._users = 1
        self._is_closed = False
        self._descriptor = next(_descriptors)
        _open[self._descriptor] = self

    def connect(self, address: Any) -> None:
        if not isinstance(address, tuple):
            raise RequestError(_ONLY_HTTP)
        self._address = address[:2]

    def send(self, data: Any, flags: int = 0) -> int:
        name, port = self.getpeername()
        if self.exchange is not None:
            raise BrokenPipeError(errno.EPIPE, "this connection has had its one request")
        written = bytes(data)
        if request := self._parser.feed(written, f"[{name}]:{port}" if ":" in name else f"{name}:{port}"):
            self.exchange = host().send(request)
        return len(written)

    def sendall(self, data: Any, flags: int = 0) -> None:
        self.send(data)

    def is_readable(self) -> bool:
        """Takes what the host has ready, and says whether `recv` would now return at once."""
        if self.exchange and not (self._received or self._has_ended):
            try:
                self._receive(self.exchange)
            except RequestError as error:
                self._error = error
                self._has_ended = True
        return bool(self._received) or self._has_ended

    def _receive(self, exchange: Exchange) -> None:
        if self._has_head:
            part = exchange.read()
            self._has_ended = part == b""
            self._received += part or b""
        elif head := exchange.head():
            status, headers = head
            lines = [f"HTTP/1.1 {status} {_PHRASES.get(status, '')}", "connection: close"]
            lines += [f"{name}: {value}" for name, value in headers if name not in _HOP_BY_HOP]
            self._received += "\r\n".join([*lines, "", ""]).encode()
            self._has_head = True

    def recv(self, size: int, flags: int = 0) -> bytes:
        if self.exchange is None and self._timeout != 0:
            raise RequestError(_ONLY_HTTP)
        if not _wait_for_any([self], self._timeout):
            raise BlockingIOError(errno.EAGAIN, "no data yet") if self._timeout == 0 else TimeoutError("timed out")
        if self._error:
            raise self._error
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def recv_into(self, buffer: Any, size: int = 0, flags: int = 0) -> int:
        data = self.recv(size or len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def makefile(self, mode: str = "rb", buffering: int | None = None) -> io.BufferedReader:
        if mode != "rb":
            raise RequestError(_ONLY_HTTP)
        # http.client closes the socket, and goes on reading the body from this.
        self._users += 1
        reader: Any = socket.SocketIO(self, "rb")  # type: ignore[arg-type]
        return io.BufferedReader(reader)

    def _decref_socketios(self) -> None:
        """The name by which `socket.SocketIO` says that it has been closed."""
        self._users -= 1
        if self._users == 0 and self.exchange:
            self.exchange.close()
            self._has_ended = True

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._decref_socketios()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def fileno(self) -> int:
        return -1 if self._is_closed else self._descriptor

    def getpeername(self) -> tuple[str, int]:
        if self._address is None:
            raise OSError(errno.ENOTCONN, "the socket is not connected")
        return self._address

    def getsockname(self) -> tuple[str, int]:
        return ("0.0.0.0", 0)

    def gettimeout(self) -> float | None:
        return self._timeout

    def settimeout(self, seconds: float | None) -> None:
        self._timeout = seconds

    def setblocking(self, blocks: bool) -> None:
        self._timeout = None if blocks else 0

    def getsockopt(self, *_: object) -> int:
        return 0

    def setsockopt(self, *_: object) -> None:
        """The real connection is the host's, and so are its options."""

    def shutdown(self, how: int) -> None:
        """A request ends where its headers say."""

    def bind(self, address: object) -> None:
        raise RequestError("a tool cannot listen, or choose its own address")


class _WakeUpSocket(Socket):
    """Both ends of the pair through which an event loop is woken: it reads back what it is sent."""

    def send(self, data: Any, flags: int = 0) -> int:
        self._received += data
        return len(data)


def _wait_for_any(sockets: list[Socket], seconds: float | None) -> list[Socket]:
    deadline = None if seconds is None else time.monotonic() + seconds
    while not (ready := [one for one in sockets if one.is_readable()]):
        left = None if deadline is None else deadline - time.monotonic()
        if left is not None and left <= 0:
            break
        host().wait([one.exchange for one in sockets if one.exchange], left)
    return ready


class _Selector(selectors.SelectSelector):
    """Lets asyncio's own event loop wait on the host."""

    def _select(
        self, readers: Iterable[int], writers: Iterable[int], _: object, seconds: float | None
    ) -> tuple[list[int], list[int], list[int]]:
        writable = list(writers)
        sockets = {_open[descriptor]: descriptor for descriptor in readers if descriptor in _open}
        readable = _wait_for_any(list(sockets), 0 if writable else seconds)
        return [sockets[one] for one in readable], writable, []


def _getaddrinfo(host: str | bytes, port: str | int | None, *_: object, **__: object) -> list[Any]:
    """The host resolves names, after it has checked them against the grants."""
    name = host.decode() if isinstance(host, bytes) else host
    return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (name, int(port or 0)))]


# What to put in place of which attribute of the standard library.
REPLACEMENTS: list[tuple[object, str, object]] = [
    (socket, "socket", Socket),
    (socket, "socketpair", lambda: (_WakeUpSocket(),) * 2),
    (socket, "getaddrinfo", _getaddrinfo),
    (selectors, "DefaultSelector", _Selector),
]
