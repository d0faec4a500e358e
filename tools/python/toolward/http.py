"""HTTP through the host, which checks each request against the grants and adds their credentials.

Needs `http:read` or `http:write`. `requests`, `httpx` and `urllib` take the same way; this client needs no package.
"""

import email.message
import json as jsonlib
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self, TypedDict, TypeVar, Unpack
from urllib.parse import urlencode, urljoin, urlsplit

from ._connection import Exchange, HttpRequest, RequestError, host
from ._failures import with_body
from ._results import Retryable, ToolError
from ._schema import to_json

_MAX_REDIRECTS = 10
_Part = TypeVar("_Part")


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
            raise kind(with_body(f"{self.url} answered {self.status}", self.text), self)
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
    try:
        with closing(host().send(HttpRequest(method, url, list(headers.items()), body))) as exchange:
            status, pairs = _when_ready(exchange, exchange.head)
            content = b"".join(iter(lambda: _when_ready(exchange, exchange.read), b""))
    except RequestError as error:
        raise (TemporaryHttpError if error.is_temporary else HttpError)(str(error)) from None
    joined: dict[str, str] = {}
    for name, value in pairs:
        joined[name] = f"{joined[name]}, {value}" if name in joined else value
    return Response(url, status, joined, content)


def _when_ready(exchange: Exchange, take: Callable[[], _Part | None]) -> _Part:
    while (part := take()) is None:
        host().wait([exchange], None)
    return part
