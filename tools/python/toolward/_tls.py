"""Marks a connection as HTTPS. TLS itself is the host's work, so nothing is encrypted here."""

import sys
from typing import Any

from ._sockets import START_TLS, Socket


def _require_verification(context: Any) -> None:
    ssl = sys.modules["ssl"]
    if context.verify_mode == ssl.CERT_NONE:
        raise ssl.SSLError("the host checks every certificate, and a tool cannot turn that off: remove verify=False")


def wrap_socket(context: Any, sock: Socket, *_: object, **__: object) -> Socket:
    _require_verification(context)
    sock.send(START_TLS)
    return sock


def wrap_bio(context: Any, incoming: Any, outgoing: Any, *_: object, **__: object) -> "PlainText":
    _require_verification(context)
    return PlainText(context, incoming, outgoing)


class PlainText:
    """An `ssl.SSLObject` that passes bytes on as they are."""

    server_side = False

    def __init__(self, context: Any, incoming: Any, outgoing: Any) -> None:
        self.context = context
        self._incoming = incoming
        self._outgoing = outgoing

    def do_handshake(self) -> None:
        self._outgoing.write(START_TLS)

    def write(self, data: bytes) -> int:
        return int(self._outgoing.write(data))

    def read(self, size: int = 1024, buffer: Any = None) -> bytes | int:
        if not self._incoming.pending and not self._incoming.eof:
            raise sys.modules["ssl"].SSLWantReadError()
        data: bytes = self._incoming.read(size)
        if buffer is None:
            return data
        buffer[: len(data)] = data
        return len(data)

    def _nothing(self, *_: object, **__: object) -> None:
        """The host does not tell a tool what it negotiated."""

    cipher = compression = get_channel_binding = getpeercert = selected_alpn_protocol = version = _nothing

    def unwrap(self) -> None:
        """There is no session to end."""
