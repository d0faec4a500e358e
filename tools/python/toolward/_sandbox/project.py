"""Imports the author's code, so that what was true only during the build does not stay in the snapshot."""

import importlib
import os
import random
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

from .._failures import PACKAGES, PROJECT, is_authors
from .._tool import TOOLS
from .mcp_server import McpSdk

# It serves as a key, a number, a flag or a name.
_PLACEHOLDER = "1"


class Project:
    """If its top level reads a variable that it needs, every call imports it again, and so every tool needs that."""

    def __init__(self) -> None:
        sources = [path.read_text("utf-8", "replace") for path in Path(PROJECT).rglob("*.py") if is_authors(str(path))]
        self._entry = "tool" if Path(PROJECT, "tool.py").exists() else "server"
        self._unseeded: dict[int, random.Random] = {}
        # Needs are declared further down than variables are read, so they are taken from the text.
        self._needed_variables = {name for text in sources for name in re.findall(r"[\"']env:([\w.-]+)[\"']", text)}
        self._read_on_import: set[str] = set()
        self._mcp = McpSdk() if os.path.isdir(f"{PACKAGES}/mcp/server") else None

    def import_for_snapshot(self) -> None:
        with self._noting_unseeded_generators(), self._noting_variables():
            try:
                self._import()
            except (Exception, SystemExit):
                if not self._read_on_import:
                    raise
                # It insists on its variables.
                os.environ.update(dict.fromkeys(self._needed_variables, _PLACEHOLDER))
                self._import()
                for name in self._needed_variables:
                    os.environ.pop(name, None)
        for tool in TOOLS.values():
            tool.needs.extend(sorted({f"env:{name}" for name in self._read_on_import} - set(tool.needs)))
        if not TOOLS:
            raise LookupError(f"{self._entry}.py has no function marked with @tool, and makes no MCP server")

    def start_call(self) -> None:
        for generator in self._unseeded.values():
            generator.seed()
        if self._read_on_import:
            self._import()

    def _import(self) -> None:
        for name, module in list(sys.modules.items()):
            if is_authors(getattr(module, "__dict__", {}).get("__file__") or ""):
                del sys.modules[name]
        TOOLS.clear()
        with self._mcp.registering_tools() if self._mcp else nullcontext():
            importlib.import_module(self._entry)

    @contextmanager
    def _noting_unseeded_generators(self) -> Iterator[None]:
        """Remembers each `random.Random()` made meanwhile. The runtime reseeds only the module's own."""
        original = random.Random.seed

        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            self._unseeded.pop(id(generator), None)
            if a is None:
                self._unseeded[id(generator)] = generator
            original(generator, a, version)

        with mock.patch.object(random.Random, "seed", seed):
            yield

    @contextmanager
    def _noting_variables(self) -> Iterator[None]:
        environment: Any = type(os.environ)
        original_get = environment.__getitem__
        original_iterate = environment.__iter__

        def get(variables: object, name: str) -> Any:
            self._read_on_import |= self._needed_variables & {name}
            return original_get(variables, name)

        def iterate(variables: object) -> Any:
            self._read_on_import |= self._needed_variables
            return original_iterate(variables)

        with mock.patch.multiple(environment, __getitem__=get, __iter__=iterate):
            yield
