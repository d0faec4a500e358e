"""The component's entry point. Everything at the top level runs once, before the snapshot."""

import gc
import importlib
import json
import traceback
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import provider as wit

from . import _snapshot
from ._results import Blob, Context, Fatal, InvalidInput, Retryable, ToolError
from ._schema import to_json
from ._tool import TOOLS, Tool

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=to_json).encode


class Provider(exports.Provider):
    def describe(self) -> list[wit.ToolInfo]:
        return _DESCRIPTIONS

    def call(self, name: str, arguments: str, context: wit.CallContext) -> wit.Output:
        try:
            _snapshot.reseed()
            tool = TOOLS[name]
            try:
                values = tool.arguments.load(json.loads(arguments))
            except ValueError as error:
                raise InvalidInput(error) from None
            if tool.context_parameter:
                values[tool.context_parameter] = Context(context.call_id, context.user, context.session)
            return _output(tool.function(**values))
        except BaseException as error:
            raise Err(_failure(error)) from None


def _output(result: Any) -> wit.Output:
    if result is None:
        return wit.Output([], None)
    if isinstance(result, str):
        return wit.Output([wit.Content_Text(_well_formed(result))], None)
    if isinstance(result, bytes):
        result = Blob(result)
    if isinstance(result, Blob):
        return wit.Output([wit.Content_Blob(wit.Blob(result.mime_type, bytes(result.data)))], None)
    text = _well_formed(_encode(result))
    return wit.Output([wit.Content_Text(text)], text)


def _failure(error: BaseException) -> wit.Failure:
    message = _well_formed(str(error))
    if isinstance(error, InvalidInput):
        return wit.Failure_InvalidInput(message)
    if isinstance(error, Retryable):
        return wit.Failure_Retryable(message)
    if isinstance(error, Fatal):
        return wit.Failure_Fatal(message)
    if isinstance(error, ToolError):
        return wit.Failure_Failed(message)
    # The operator's log gets the traceback, and the model only the message.
    traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
    return wit.Failure_Failed(f"{type(error).__name__}: {message}" if message else type(error).__name__)


def _well_formed(text: str) -> str:
    """A lone surrogate cannot leave the component, and would crash it."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _describe(name: str, tool: Tool) -> wit.ToolInfo:
    return wit.ToolInfo(
        name=name,
        version=tool.version,
        description=tool.description,
        input_schema=_encode(tool.arguments.schema),
        output_schema=_encode(tool.output_schema) if tool.output_schema else None,
        risk=wit.Risk[tool.risk.upper()],
        idempotent=tool.idempotent,
        needs=tool.needs,
        extra=_encode({"title": tool.title}) if tool.title else None,
    )


# A tool may import these inside a function, so that its module also loads outside the sandbox.
for _module in ("host", "http", "state"):
    importlib.import_module(f"toolward.{_module}")
with _snapshot.noting_unseeded_generators():
    importlib.import_module("tool")
if not TOOLS:
    raise LookupError("tool.py has no function marked with @tool")
_DESCRIPTIONS = [_describe(name, tool) for name, tool in TOOLS.items()]
_snapshot.keep_importable()
# A collection in a call would otherwise write to every page of the snapshot.
gc.collect()
gc.freeze()
