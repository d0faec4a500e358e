"""Calls to other tools, the operator's log, and progress reports."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ._connection import host
from ._results import CallError, Reply
from ._schema import to_json

__all__ = ["CallError", "Reply", "call", "call_each", "log", "progress", "tools"]


def call(name: str, /, **arguments: Any) -> Reply:
    """Calls another tool through the gate, as the same user. Needs `tool:NAME`."""
    reply = host().call(name, json.dumps(arguments, default=to_json))
    if isinstance(reply, CallError):
        raise reply
    return reply


def call_each(name: str, calls: Iterable[Mapping[str, Any]]) -> list[Reply | CallError]:
    """Calls a tool once for each set of arguments, in order. Those that need a yes are one question."""
    return host().call_each(name, [json.dumps(arguments, default=to_json) for arguments in calls])


def tools() -> list[dict[str, Any]]:
    """The `name`, `description` and `input_schema` of each tool that this call may call."""
    return list(json.loads(host().list_tools()))


def log(message: str, level: Literal["debug", "info", "warn", "error"] = "info") -> None:
    """Writes to the operator's log. The model never sees it."""
    host().log(level, message)


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Tells a client that shows progress how far the call has come."""
    host().progress(float(done), None if total is None else float(total), message)
