"""Calls to other tools, the operator's log, and progress reports."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from componentize_py_types import Err
from wit_world.imports import log as wit_log
from wit_world.imports import progress as wit_progress
from wit_world.imports import tools as wit_tools

from ._results import ToolError
from ._schema import to_json


@dataclass(frozen=True)
class Reply:
    text: str
    structured: Any


class CallError(ToolError):
    """Another tool's call did not succeed. `status` is `denied`, `invalid`, `failed` and so on."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


def call(name: str, /, **arguments: Any) -> Reply:
    """Calls another tool through the gate, as the same user. Needs `tool:NAME`."""
    try:
        reply = wit_tools.call(name, json.dumps(arguments, default=to_json))
    except Err as error:
        raise CallError(error.value.status, error.value.message) from None
    return Reply(reply.text, None if reply.structured is None else json.loads(reply.structured))


def log(message: str, level: Literal["debug", "info", "warn", "error"] = "info") -> None:
    """Writes to the operator's log. The model never sees it."""
    wit_log.log(wit_log.Level[level.upper()], message)


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Tells a client that shows progress how far the call has come."""
    wit_progress.report(float(done), None if total is None else float(total), message)
