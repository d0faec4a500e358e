"""HTTP through the host, which checks each request against the grants and adds their credentials.

Needs `http:read` or `http:write`. The sandbox has no sockets, so `requests` and `urllib` cannot connect.
"""

import email.message
import json as jsonlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypedDict, Unpack
from urllib.parse import quote, urlencode, urljoin, urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import types as wit

from ._results import Retryable, ToolError
from ._schema import to_json

_MAX_REDIRECTS = 10
_WRITE_SIZE = 4096  # The most that WASI takes in one blocking write.
_READ_SIZE = 1 << 20
_URL_PUNCTUATION = "!#$%&'()*+,/:;=?@[]~"


class HttpError(ToolError):
    """A request was refused, got no answer, or got an error status."""

    def __init__(self, message: str, response: "Response | None" = None) -> None:
        super().__init__(message)
        self.response = response


class TemporaryHttpError(HttpError, Retryable):
    """The same request may well succeed later."""


@dataclass(frozen=True)
class Response:
    url: str
    status: int
    headers: dict[str, str]
    """Names are in lower case."""
    content: bytes

    @property
    def ok(self) -> bool:
        return self.status < 400

    @property
    def text(self) -> str:
        header = email.message.Message()
        header["content-type"] = self.headers.get("content-type", "")
        return self.content.decode(header.get_content_charset("utf-8"), errors="replace")

    def json(self) -> Any:
        return jsonlib.loads(self.content)

    def raise_for_status(self) -> Self:
        if not self.ok:
            kind = TemporaryHttpError if self.status in (408, 429, 502, 503, 504) else HttpError
            raise kind(f"{self.url} answered {self.status}", self)
        return self


class Options(TypedDict, total=False):
    params: Mapping[str, Any]
    """Added to the query."""
    headers: Mapping[str, str]
    json: Any
    data: bytes | str | Mapping[str, Any]
    """A body. A mapping is sent as a form."""
    follow_redirects: bool
    """True unless told. Each step must be granted."""


def get(url: str, **options: Unpack[Options]) -> Response:
    return request("GET", url, **options)


def post(url: str, **options: Unpack[Options]) -> Response:
    return request("POST", url, **options)


def put(url: str, **options: Unpack[Options]) -> Response:
    return request("PUT", url, **options)


def patch(url: str, **options: Unpack[Options]) -> Response:
    return request("PATCH", url, **options)


def delete(url: str, **options: Unpack[Options]) -> Response:
    return request("DELETE", url, **options)


def request(method: str, url: str, **options: Unpack[Options]) -> Response:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)}: use {', '.join(sorted(Options.__optional_keys__))}")
    method = method.upper()
    if params := options.get("params"):
        parts = urlsplit(url)
        url = parts._replace(query="&".join(filter(None, [parts.query, urlencode(params, doseq=True)]))).geturl()
    body, headers = _body(options)
    headers |= {name.lower(): value for name, value in options.get("headers", {}).items()}
    for _ in range(_MAX_REDIRECTS + 1):
        response = _send(method, url, headers, body)
        is_redirect = response.status in (301, 302, 303, 307, 308) and "location" in response.headers
        if not is_redirect or not options.get("follow_redirects", True):
            return response
        previous, url = url, urljoin(url, response.headers["location"])
        if urlsplit(previous)[:2] != urlsplit(url)[:2]:
            headers = {name: value for name, value in headers.items() if name not in ("authorization", "cookie")}
        if (response.status == 303 and method != "HEAD") or (response.status in (301, 302) and method == "POST"):
            method, body = "GET", b""
            headers.pop("content-type", None)
    raise HttpError(f"{url} redirects more than {_MAX_REDIRECTS} times")


def _body(options: Options) -> tuple[bytes, dict[str, str]]:
    if "json" in options:
        return jsonlib.dumps(options["json"], default=to_json).encode(), {"content-type": "application/json"}
    data = options.get("data", b"")
    if isinstance(data, Mapping):
        return urlencode(data, doseq=True).encode(), {"content-type": "application/x-www-form-urlencoded"}
    return data.encode() if isinstance(data, str) else data, {}


def _send(method: str, url: str, headers: dict[str, str], body: bytes) -> Response:
    if body or method in ("POST", "PUT", "PATCH"):
        headers = headers | {"content-length": str(len(body))}
    outgoing = _outgoing(method, url, headers)
    outgoing_body = outgoing.body()
    try:
        with outgoing_handler.handle(outgoing, None) as pending:
            _write(outgoing_body, body)
            with pending.subscribe() as ready:
                ready.block()
            match pending.get():
                case Ok(Ok(incoming)):
                    with incoming:
                        return Response(url, incoming.status(), _headers(incoming), _read(incoming))
                case Ok(Err(code)):
                    raise Err(code)
                case _:
                    raise Err(wit.ErrorCode_HttpResponseIncomplete())
    except Err as error:
        raise _explain(method, url, error.value) from None


def _outgoing(method: str, url: str, headers: dict[str, str]) -> wit.OutgoingRequest:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise HttpError(f"{url!r} is not an http:// or https:// address")
    try:
        fields = wit.Fields.from_list([(name, value.encode()) for name, value in headers.items()])
    except Err:
        raise HttpError(f"one of these headers is malformed, or is the host's to set: {', '.join(headers)}") from None
    outgoing = wit.OutgoingRequest(fields)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    try:
        outgoing.set_method(wit.Method_Other(method))
        outgoing.set_scheme(wit.Scheme_Https() if parts.scheme == "https" else wit.Scheme_Http())
        outgoing.set_authority(parts.netloc if parts.netloc.isascii() else parts.netloc.encode("idna").decode())
        outgoing.set_path_with_query(quote(target, safe=_URL_PUNCTUATION))
    except Err:
        raise HttpError(f"{method} {url} is not a valid request") from None
    return outgoing


def _write(outgoing_body: wit.OutgoingBody, body: bytes) -> None:
    try:
        with outgoing_body.write() as stream:
            for start in range(0, len(body), _WRITE_SIZE):
                stream.blocking_write_and_flush(body[start : start + _WRITE_SIZE])
        wit.OutgoingBody.finish(outgoing_body, None)
    except Err:
        pass  # The request was refused or answered early, and the response says which.


def _headers(incoming: wit.IncomingResponse) -> dict[str, str]:
    headers: dict[str, str] = {}
    with incoming.headers() as fields:
        for name, raw in fields.entries():
            value = raw.decode(errors="replace")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _read(incoming: wit.IncomingResponse) -> bytes:
    chunks = []
    with incoming.consume() as body, body.stream() as stream:
        try:
            while True:
                chunks.append(stream.blocking_read(_READ_SIZE))
        except Err as error:
            if isinstance(error.value, streams.StreamError_Closed):
                return b"".join(chunks)
            raise Err(wit.http_error_code(error.value.value) or wit.ErrorCode_HttpResponseIncomplete()) from None


def _explain(method: str, url: str, code: wit.ErrorCode) -> HttpError:
    if isinstance(code, wit.ErrorCode_HttpRequestDenied | wit.ErrorCode_DestinationIpProhibited):
        return HttpError(f"this tool may not {method} {url}")
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(code).__name__.removeprefix("ErrorCode_")).lower()
    detail = code.value if isinstance(code, wit.ErrorCode_InternalError) else None
    is_temporary = words.startswith("connection") or words.endswith(("timeout", "unavailable", "incomplete"))
    return (TemporaryHttpError if is_temporary else HttpError)(f"{method} {url} failed: {detail or words}")
