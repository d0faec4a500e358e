"""What the SDK needs of a host. The sandbox has the real one, and a test has `toolward.testing.FakeHost`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ._results import CallError, Reply

Headers = list[tuple[str, str]]


@dataclass(frozen=True)
class HttpRequest:
    method: str
    url: str
    headers: Headers
    body: bytes


class RequestError(ConnectionError):
    """A request was refused, or got no whole answer."""

    def __init__(self, message: str, *, is_temporary: bool = False) -> None:
        super().__init__(message)
        self.is_temporary = is_temporary


class Exchange(Protocol):
    """A request that has been sent. Neither method blocks: None means "not yet". Both raise `RequestError`."""

    def head(self) -> tuple[int, Headers] | None: ...

    def read(self) -> bytes | None:
        """The next part of the body, which is empty at its end."""

    def close(self) -> None: ...


class Host(Protocol):
    def send(self, request: HttpRequest) -> Exchange: ...

    def wait(self, exchanges: Sequence[Exchange], seconds: float | None) -> None:
        """Blocks until one of the exchanges has more to give, or the time is up."""

    def state_get(self, key: str) -> bytes | None: ...

    def state_set(self, key: str, value: bytes) -> None: ...

    def state_delete(self, key: str) -> None: ...

    def state_keys(self, prefix: str) -> list[str]: ...

    def call(self, name: str, arguments: str) -> Reply | CallError: ...

    def call_each(self, name: str, arguments: list[str]) -> list[Reply | CallError]: ...

    def list_tools(self) -> str: ...

    def log(self, level: str, message: str) -> None: ...

    def progress(self, done: float, total: float | None, message: str | None) -> None: ...


connected: Host | None = None


def host() -> Host:
    if connected is None:
        raise RuntimeError(
            "there is no host here: use it inside a tool's function, and in a test under `toolward.testing.FakeHost()`"
        )
    return connected
