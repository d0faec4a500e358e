"""The component's entry point. Everything at the top level runs once, before the snapshot."""

import base64
import gc
import importlib
import json
import pkgutil
import sys
from typing import Any

from componentize_py_types import Err
from wit_world import exports, imports
from wit_world.exports import provider as wit

from . import _connection, _failures
from ._results import Blob, ContentBlocks, Context, Fatal, InvalidInput, Retryable, ToolError
from ._sandbox import libraries, stored_files
from ._sandbox.project import Project
from ._sandbox.real_host import RealHost
from ._schema import to_json
from ._tool import TOOLS, Tool

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=to_json).encode


class Provider(exports.Provider):
    def describe(self) -> list[wit.ToolInfo]:
        return _DESCRIPTIONS

    def call(self, name: str, arguments: str, context: wit.CallContext) -> wit.Output:
        try:
            _connection.connected = RealHost()
            _PROJECT.start_call()
            return _output(
                TOOLS[name].run(json.loads(arguments), Context(context.call_id, context.user, context.session))
            )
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
    if isinstance(result, ContentBlocks):
        structured = None if result.structured is None else _well_formed(_encode(result.structured))
        return wit.Output([_content(block) for block in result.blocks], structured)
    text = _well_formed(_encode(result))
    return wit.Output([wit.Content_Text(text)], text)


def _content(block: dict[str, Any]) -> wit.Content:
    if block["type"] == "text":
        return wit.Content_Text(_well_formed(block["text"]))
    if block["type"] in ("image", "audio"):
        return wit.Content_Blob(wit.Blob(block["mimeType"], base64.b64decode(block["data"])))
    return wit.Content_Other(_well_formed(_encode(block)))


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
    # The operator's log gets the traceback, and the model only the author's line.
    print(_failures.trace(error), file=sys.stderr)
    return wit.Failure_Failed(_well_formed(_failures.describe(error)))


def _well_formed(text: str) -> str:
    """A lone surrogate cannot leave the component, and would crash it."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _describe(name: str, tool: Tool) -> wit.ToolInfo:
    return wit.ToolInfo(
        name=name,
        version=tool.version,
        description=tool.description,
        input_schema=_encode(tool.input_schema),
        output_schema=_encode(tool.output_schema) if tool.output_schema else None,
        risk=wit.Risk[tool.risk.upper()],
        idempotent=tool.idempotent,
        needs=tool.needs,
        extra=_encode({"title": tool.title}) if tool.title else None,
    )


def _take_snapshot() -> Project:
    libraries.prepare()
    stored_files.intercept()
    for module in ("host", "http", "state"):
        importlib.import_module(f"toolward.{module}")
    # componentize-py looks for these after this module has run, when their folder can no longer be searched.
    for binding in pkgutil.iter_modules(imports.__path__, f"{imports.__name__}."):
        importlib.import_module(binding.name)
    project = Project()
    try:
        project.import_for_snapshot()
    except ImportError as error:
        if _failures.native_cause(error):
            raise ImportError(_failures.describe(error)) from None
        raise
    libraries.finish()
    stored_files.store()
    return project


_PROJECT = _take_snapshot()
_DESCRIPTIONS = [_describe(name, tool) for name, tool in TOOLS.items()]
# A collection in a call would otherwise write to every page of the snapshot.
gc.collect()
gc.freeze()
