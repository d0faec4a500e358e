"""What a tool receives beside its arguments, and what it may return or raise."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Context:
    """Set by the host. A parameter of this type is filled in, and hidden from the model."""

    call_id: str
    """The same on every retry of one call, so it serves as an idempotency key."""
    user: str
    session: str


@dataclass(frozen=True)
class Blob:
    """A result that is not text, such as an image."""

    data: bytes
    mime_type: str = "application/octet-stream"


class ToolError(Exception):
    """This call did not succeed, though others may. The model reads the message."""


class InvalidInput(ToolError):
    """The model should correct its arguments."""


class Retryable(ToolError):
    """A passing fault, such as a timeout upstream."""


class Fatal(ToolError):
    """No call will succeed, as when a key is revoked. The tool is withdrawn for the task."""


@dataclass(frozen=True)
class ContentBlocks:
    """A result in MCP's own form."""

    blocks: list[dict[str, Any]]
    structured: Any


@dataclass(frozen=True)
class Reply:
    """What another tool returned."""

    text: str
    structured: Any


class CallError(ToolError):
    """Another tool's call did not succeed. `status` is `denied`, `invalid`, `failed` and so on."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status
