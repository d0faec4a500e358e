"""The host, as a component's imports reach it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import cast
from urllib.parse import quote, urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import batch, log, monotonic_clock, outgoing_handler, poll, progress, state, streams, tools
from wit_world.imports import wasi_http_types as http

from .._connection import Exchange, Headers, HttpRequest, RequestError
from .._results import CallError, Reply, Retryable, ToolError

_WRITE_SIZE = 4096  # The most that WASI takes in one blocking write.
_READ_SIZE = 1 << 20
_URL_PUNCTUATION = "!#$%&'()*+,/:;=?@[]~"


class RealHost:
    def send(self, request: HttpRequest) -> Exchange:
        return _WasiExchange(request)

    def wait(self, exchanges: Sequence[Exchange], seconds: float | None) -> None:
        if not exchanges and seconds is None:
            raise RuntimeError("every task is waiting, and no request or timer is left that could wake one")
        with ExitStack() as held:
            events = [held.enter_context(cast(_WasiExchange, exchange).subscribe()) for exchange in exchanges]
            if seconds is not None:
                events.append(held.enter_context(monotonic_clock.subscribe_duration(int(seconds * 1e9))))
            poll.poll(events)

    def state_get(self, key: str) -> bytes | None:
        with _state_errors():
            return state.get(key)

    def state_set(self, key: str, value: bytes) -> None:
        with _state_errors():
            state.set(key, value)

    def state_delete(self, key: str) -> None:
        with _state_errors():
            state.delete(key)

    def state_keys(self, prefix: str) -> list[str]:
        with _state_errors():
            return state.keys(prefix)

    def call(self, name: str, arguments: str) -> Reply | CallError:
        try:
            return _reply(tools.call(name, arguments))
        except Err as error:
            return _reply(error.value)

    def call_each(self, name: str, arguments: list[str]) -> list[Reply | CallError]:
        return [_reply(answer.value) for answer in batch.call_each(name, arguments)]

    def list_tools(self) -> str:
        return batch.list_tools()

    def log(self, level: str, message: str) -> None:
        log.log(log.Level[level.upper()], message)

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        progress.report(done, total, message)


def _reply(answer: tools.Reply | tools.Error) -> Reply | CallError:
    if isinstance(answer, tools.Error):
        return CallError(answer.status, answer.message)
    return Reply(answer.text, None if answer.structured is None else json.loads(answer.structured))


@contextmanager
def _state_errors() -> Iterator[None]:
    try:
        yield
    except Err as error:
        kind = Retryable if isinstance(error.value, state.Error_Unavailable) else ToolError
        raise kind(error.value.value) from None


class _WasiExchange:
    def __init__(self, request: HttpRequest) -> None:
        self._action = f"{request.method} {request.url}"
        # WASI traps if a resource is dropped before those that were made from it.
        self._held = ExitStack()
        self._stream: streams.InputStream | None = None
        outgoing = _outgoing(request)
        outgoing_body = outgoing.body()
        try:
            self._pending = self._held.enter_context(outgoing_handler.handle(outgoing, None))
        except Err as error:
            raise self._explain(error.value) from None
        _write(outgoing_body, request.body)

    def subscribe(self) -> poll.Pollable:
        return (self._stream or self._pending).subscribe()

    def head(self) -> tuple[int, Headers] | None:
        match self._pending.get():
            case None:
                return None
            case Ok(Ok(incoming)):
                self._held.enter_context(incoming)
                with incoming.headers() as fields:
                    headers = [(name, value.decode(errors="replace")) for name, value in fields.entries()]
                body = self._held.enter_context(incoming.consume())
                self._stream = self._held.enter_context(body.stream())
                return incoming.status(), headers
            case Ok(Err(code)):
                raise self._explain(code)
            case _:
                raise self._explain(http.ErrorCode_HttpResponseIncomplete())

    def read(self) -> bytes | None:
        try:
            return (self._stream and self._stream.read(_READ_SIZE)) or None
        except Err as error:
            if isinstance(error.value, streams.StreamError_Closed):
                return b""
            code = http.http_error_code(error.value.value)
            raise self._explain(code or http.ErrorCode_HttpResponseIncomplete()) from None

    def close(self) -> None:
        self._held.close()

    __del__ = close

    def _explain(self, code: http.ErrorCode) -> RequestError:
        if isinstance(code, http.ErrorCode_HttpRequestDenied | http.ErrorCode_DestinationIpProhibited):
            return RequestError(f"this tool may not {self._action}")
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(code).__name__.removeprefix("ErrorCode_")).lower()
        detail = code.value if isinstance(code, http.ErrorCode_InternalError) else None
        is_temporary = words.startswith("connection") or words.endswith(("timeout", "unavailable", "incomplete"))
        return RequestError(f"{self._action} failed: {detail or words}", is_temporary=is_temporary)


def _outgoing(request: HttpRequest) -> http.OutgoingRequest:
    parts = urlsplit(request.url)
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise RequestError(f"{request.url!r} is not an http:// or https:// address")
    # The host measures the body itself.
    headers = [(name, value.encode()) for name, value in request.headers if name != "content-length"]
    try:
        outgoing = http.OutgoingRequest(http.Fields.from_list(headers))
    except Err:
        names = ", ".join(name for name, _ in headers)
        raise RequestError(f"one of these headers is malformed, or is the host's to set: {names}") from None
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    try:
        outgoing.set_method(http.Method_Other(request.method))
        outgoing.set_scheme(http.Scheme_Https() if parts.scheme == "https" else http.Scheme_Http())
        outgoing.set_authority(parts.netloc if parts.netloc.isascii() else parts.netloc.encode("idna").decode())
        outgoing.set_path_with_query(quote(target, safe=_URL_PUNCTUATION))
    except Err:
        raise RequestError(f"{request.method} {request.url} is not a valid request") from None
    return outgoing


def _write(outgoing_body: http.OutgoingBody, body: bytes) -> None:
    try:
        with outgoing_body.write() as stream:
            for start in range(0, len(body), _WRITE_SIZE):
                stream.blocking_write_and_flush(body[start : start + _WRITE_SIZE])
        http.OutgoingBody.finish(outgoing_body, None)
    except Err:
        pass  # The request was refused or answered early, and the response says which.
