"""Runs a model's Python code. The sandbox is the only guard, and the only one that is needed."""

import ast
import asyncio
import importlib
import importlib.metadata
import inspect
import io
import linecache
import re
import sys
import traceback
import types
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any

import folders
import pygal
from other_tools import Tools

from toolward import InvalidInput, ToolError, tool

FILE_NAME = "<code>"
LIBRARY_FILES = ("/0/", "/python/asyncio/")

# Imported before the snapshot, so that a call does not have to compile them. The rest load on demand.
COMMON_MODULES = """
    _strptime argparse array base64 bisect calendar collections configparser copy csv dataclasses datetime decimal
    difflib encodings.cp1252 encodings.latin_1 encodings.utf_16 encodings.utf_8_sig fractions functools glob gzip
    hashlib heapq html.parser itertools json logging math operator pathlib pickle pprint random re secrets shutil
    sqlite3 statistics string struct tarfile tempfile textwrap tomllib unicodedata unittest urllib.parse uuid
    xml.etree.ElementTree zipfile zoneinfo
"""
for module_name in COMMON_MODULES.split():
    importlib.import_module(module_name)

# A chart would otherwise fetch a script from pygal's site whenever someone opens it.
pygal.Config.js.value = []


def import_packages() -> list[str]:
    """Imports what requirements.txt lists, and returns the modules' names."""
    requirements = (line for one in importlib.metadata.distributions() for line in one.requires or [])
    indirect = {normal_name(line) for line in requirements if "extra ==" not in line}
    provided = importlib.metadata.packages_distributions().items()
    names = [name for name, owners in provided if name.isidentifier() and normal_name(owners[0]) not in indirect]
    for name in names:
        # One that cannot be imported says why to the program that tries.
        with suppress(Exception):
            importlib.import_module(name)
    return sorted(name for name in names if name in sys.modules and not name.startswith("_"))


def normal_name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


DESCRIPTION = f"""\
Runs a Python 3 program, and returns what it prints and the value of its last expression.

Use it for calculations, to analyse files, and to call other tools many times or on large data: print only what you \
need. It has the standard library and {", ".join(import_packages())} (openpyxl reads and writes XLSX, pypdf reads \
PDF, pygal draws SVG charts), but no pandas or numpy, no network and no subprocesses. It sees the file tools' \
folders at the same paths, and a private /tmp. Variables and /tmp do not last from one call to the next.

`tools.NAME(argument=value, ...)` calls another tool, with the arguments of its schema, and returns its whole result: \
JSON data if it has any, or else its text. A failure raises `tools.CallError`. `tools.NAME.each([{{...}}, ...])` makes \
many calls and returns a list; use it for changes, so that the user is asked once. `print(tools)` and \
`print(tools.find("some words"))` give Python signatures, and `print(tools.NAME)` the details of one."""


class Printed(io.BytesIO):
    """Also copies to the real stdout, which is all that the host has if a limit stops the program."""

    real = sys.stdout.buffer

    def write(self, data: Any) -> int:
        self.real.write(data)
        self.real.flush()
        return super().write(data)

    def close(self) -> None:
        """A program may close or wrap its stdout, and what it printed must outlast that."""


@tool(name="{{name}}", description=DESCRIPTION, needs=["files:read", "files:write", "tool:*"], version="2.0.0")
def run_python(code: str) -> str:
    """
    Args:
        code: The program's source.
    """
    try:
        steps = compile_steps(code)
    except (SyntaxError, ValueError) as error:
        raise InvalidInput("".join(traceback.format_exception_only(error)).rstrip()) from None
    printed = Printed()
    stream = io.TextIOWrapper(printed, encoding="utf-8", errors="replace", line_buffering=True)
    problem = None
    with redirect_stdout(stream), redirect_stderr(stream):
        try:
            execute(steps)
        except SystemExit as stop:
            problem = f"The program exited with {stop.code!r}." if stop.code else None
        except BaseException as error:
            problem = explain(error)
        sys.stdout.flush()
        with suppress(ValueError):
            stream.flush()
    output = printed.getvalue().decode(errors="replace").rstrip("\n")
    if problem:
        # The problem comes first, since long text is cut at its end.
        raise ToolError(f"{problem}\n\nIt had printed:\n{output}" if output else problem)
    return output or "The program printed nothing."


def compile_steps(code: str) -> list[types.CodeType]:
    """The program, with a last expression compiled as at the prompt, which prints its value."""
    linecache.cache[FILE_NAME] = (len(code), None, code.splitlines(keepends=True), FILE_NAME)
    statements = ast.parse(code, FILE_NAME).body
    last = [statements.pop()] if statements and isinstance(statements[-1], ast.Expr) else []
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    body = compile(ast.Module(statements, []), FILE_NAME, "exec", flags)
    return [body, compile(ast.Interactive(last), FILE_NAME, "single", flags)]


def execute(steps: list[types.CodeType]) -> None:
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    tools: Any = Tools()
    # Models write `import tools` as readily as they use the name bare.
    vars(program)["tools"] = sys.modules["tools"] = tools
    sys.argv = [FILE_NAME]
    folders.enter()
    for step in steps:
        if inspect.iscoroutine(awaited := eval(step, vars(program))):
            asyncio.run(awaited)


def explain(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(LIBRARY_FILES)]
    report = "".join(summary.format()).rstrip()
    if isinstance(error, FileNotFoundError | PermissionError) and error.filename:
        return f"{report}\nOnly these folders are in reach: {', '.join([*folders.granted, '/tmp'])}"
    return report
