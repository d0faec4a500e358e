"""Offers the tools of a server that is written with the official MCP SDK, version 1 or 2.

The real SDK runs, and is spoken to over MCP in memory, so schemas, lifespans and results are exactly its own.
"""

import asyncio
import functools
import importlib
import inspect
import logging
import math
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NoReturn
from unittest import mock

from .. import host
from .._failures import NativeCodeError
from .._results import ContentBlocks, Context, InvalidInput, ToolError
from .._schema import Json
from .._tool import Tool, register

_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "toolward", "version": "1"}}
_REQUEST_ID = 2
_METHOD_NOT_FOUND = -32601
_DECLARATION_KEYS = {"risk", "needs", "idempotent", "version"}
_LOG_LEVELS: dict[str, Any] = {"debug": "debug", "info": "info", "notice": "info", "warning": "warn"}
# Version 2 imports these at its top, for signing in and for calls that take several rounds.
_CRYPTOGRAPHY = {
    "cryptography.exceptions": "InvalidTag",
    "cryptography.hazmat.primitives.ciphers.aead": "AESGCM",
    "cryptography.hazmat.primitives.hashes": "SHA256",
    "cryptography.hazmat.primitives.kdf.hkdf": "HKDF",
}


class _MissingCryptography(Exception):
    """Can be named, as a class or in `except`, but not used."""

    def __init__(self, *_: object, **__: object) -> None:
        raise NativeCodeError("cryptography")


class _SingleRoundCodec:
    def __init__(self, *_: object) -> None:
        """Stands in for the SDK's cipher, which seals what a call remembers between rounds."""

    def seal(self, _: object) -> NoReturn:
        raise ToolError("this tool asks its client a question, which a component cannot do")

    unseal = seal


def _import_sdk() -> Any:
    stand_ins: Json = {
        module: types.SimpleNamespace(**{name: _MissingCryptography}) for module, name in _CRYPTOGRAPHY.items()
    }
    # Only its stdio transport uses this.
    stand_ins["fcntl"] = types.SimpleNamespace()
    sys.modules.update(stand_ins)
    sdk: Any = importlib.import_module("mcp.server")
    for module in stand_ins:
        del sys.modules[module]
    if hasattr(sdk, "request_state"):
        sdk.request_state.AESGCMRequestStateCodec = _SingleRoundCodec
    # It would report each request, and each failure a second time.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    return sdk


class McpSdk:
    def __init__(self) -> None:
        sdk = _import_sdk()
        self._high_level: Any = getattr(sdk, "MCPServer", None) or sdk.FastMCP
        self._low_level: Any = sdk.Server
        self._message_type = sys.modules["pydantic"].TypeAdapter(sys.modules["mcp.types"].JSONRPCMessage)
        # A script may start its server with no guard. Here the host does the serving.
        self._serve = self._low_level.run
        self._low_level.run = mock.AsyncMock()
        self._high_level.run = mock.Mock()
        for transport in ("stdio", "sse", "streamable_http"):
            setattr(self._high_level, f"run_{transport}_async", mock.AsyncMock())
        importlib.import_module("mcp.server.stdio").__dict__["stdio_server"] = lambda: nullcontext((None, None))

    @contextmanager
    def registering_tools(self) -> Iterator[None]:
        """Registers the tools of each server that is made meanwhile."""
        with _noting_instances(self._high_level) as servers, _noting_instances(self._low_level) as protocols:
            yield
        for server in servers:
            protocol = getattr(server, "_lowlevel_server", None) or server._mcp_server
            protocols.remove(protocol)
            # Asked directly, since a conversation would enter its lifespan, with no grants.
            for model in asyncio.run(server.list_tools()):
                listed = model.model_dump(mode="json", by_alias=True, exclude_none=True)
                _register(listed, functools.partial(self._call_high_level, server, protocol, listed["name"]))
        for protocol in protocols:
            for listed in self._list(protocol):
                _register(listed, functools.partial(self._call, protocol, listed["name"]))

    def _list(self, protocol: Any) -> Iterator[Json]:
        page = self._request(protocol, "tools/list", {})
        yield from page["tools"]
        while cursor := page.get("nextCursor"):
            page = self._request(protocol, "tools/list", {"cursor": cursor})
            yield from page["tools"]

    def _call_high_level(self, server: Any, protocol: Any, name: str, arguments: Json, context: Context) -> Any:
        raised: list[Exception] = []
        original = server._tool_manager.call_tool

        async def call_tool(*args: Any, **kwargs: Any) -> Any:
            """The SDK turns an exception into bare words, which would lose the author's line and an error's body."""
            try:
                return await original(*args, **kwargs)
            except Exception as error:
                raised.append(error)
                raise

        with mock.patch.object(server._tool_manager, "call_tool", call_tool):
            try:
                return self._call(protocol, name, arguments, context)
            except ToolError:
                if not raised:
                    raise
        raise _underlying(raised[0])

    def _call(self, protocol: Any, name: str, arguments: Json, _: Context) -> ContentBlocks:
        params = {"name": name, "arguments": arguments, "_meta": {"progressToken": 1}}
        result = self._request(protocol, "tools/call", params)
        if result.get("isError"):
            raise ToolError("\n".join(block["text"] for block in result["content"] if "text" in block))
        return ContentBlocks(result["content"], result.get("structuredContent"))

    def _request(self, protocol: Any, method: str, params: Json) -> Json:
        answer = asyncio.run(self._converse(protocol, method, params))
        if "error" in answer:
            raise ToolError(answer["error"]["message"])
        return dict(answer["result"])

    async def _converse(self, protocol: Any, method: str, params: Json) -> Json:
        """A whole session, for one request."""
        anyio: Any = sys.modules["anyio"]
        session_message = sys.modules["mcp.shared.message"].SessionMessage
        to_server, server_reads = anyio.create_memory_object_stream(math.inf)
        server_writes, from_server = anyio.create_memory_object_stream(math.inf)

        def send(**message: Any) -> None:
            to_server.send_nowait(session_message(self._message_type.validate_python({"jsonrpc": "2.0", **message})))

        async with anyio.create_task_group() as tasks, to_server:
            options = protocol.create_initialization_options()
            tasks.start_soon(self._serve, protocol, server_reads, server_writes, options)
            send(id=1, method="initialize", params=_HELLO)
            async for received in from_server:
                message: Json = received.message.model_dump(mode="json", by_alias=True)
                if "method" in message and "id" in message:
                    refusal = {"code": _METHOD_NOT_FOUND, "message": f"a component cannot use {message['method']}"}
                    send(id=message["id"], error=refusal)
                elif "method" in message:
                    _pass_on(message["method"], message["params"])
                elif message["id"] == _REQUEST_ID:
                    return message
                else:
                    send(method="notifications/initialized")
                    send(id=_REQUEST_ID, method=method, params=params)
        raise ToolError("the server stopped without answering")


@contextmanager
def _noting_instances(kind: Any) -> Iterator[list[Any]]:
    instances: list[Any] = []
    original = kind.__init__

    def note(instance: Any, *args: Any, **kwargs: Any) -> None:
        original(instance, *args, **kwargs)
        instances.append(instance)

    with mock.patch.object(kind, "__init__", note):
        yield instances


def _register(listed: Json, run: Callable[[Json, Context], Any]) -> None:
    name = listed["name"]
    hints = listed.get("annotations", {})
    declared = listed.get("_meta", {}).get("toolward", {})
    if unknown := declared.keys() - _DECLARATION_KEYS:
        raise TypeError(f"{name}: meta['toolward'] takes {', '.join(sorted(_DECLARATION_KEYS))}, not {min(unknown)}")
    needs = declared.get("needs", [])
    tool = Tool(
        run=run,
        description=inspect.cleandoc(listed.get("description", "")),
        input_schema=listed["inputSchema"],
        output_schema=listed.get("outputSchema"),
        risk=declared.get("risk", "safe" if hints.get("readOnlyHint") else "high"),
        needs=[needs] if isinstance(needs, str) else list(needs),
        idempotent=declared.get("idempotent", hints.get("idempotentHint", False)),
        version=declared.get("version", "0.1.0"),
        title=listed.get("title") or hints.get("title"),
    )
    register(name, tool)


def _underlying(wrapper: Exception) -> BaseException:
    """What the author's code raised, or else what the SDK objected to."""
    error = wrapper.__cause__ or wrapper
    if type(error).__module__.startswith("mcp."):
        return ToolError(str(error))
    # The SDK checks arguments with a pydantic model that it names after the function.
    if getattr(error, "title", "").endswith("Arguments"):
        return InvalidInput(str(error))
    return error


def _pass_on(method: str, params: Json) -> None:
    if method == "notifications/message":
        host.log(str(params["data"]), _LOG_LEVELS.get(params["level"], "error"))
    elif method == "notifications/progress":
        host.progress(params["progress"], params.get("total"), params.get("message"))
