"""Runs a model's Python code. The sandbox is the only guard, and the only one that is needed."""

import ast
import importlib
import io
import linecache
import os
import sys
import traceback
import types
from contextlib import redirect_stderr, redirect_stdout

from toolward import InvalidInput, ToolError, tool

FILE_NAME = "<code>"

# Imported before the snapshot, so that a call does not have to compile them. The rest load on demand.
COMMON_MODULES = """
    _strptime argparse array base64 bisect calendar collections configparser copy csv dataclasses datetime decimal
    difflib encodings.cp1252 encodings.latin_1 encodings.utf_16 encodings.utf_8_sig fractions functools glob gzip
    hashlib heapq html.parser itertools json logging math operator pathlib pickle pprint random re secrets shutil
    sqlite3 statistics string struct tarfile tempfile textwrap tomllib unicodedata unittest urllib.parse uuid
    xml.etree.ElementTree zipfile
"""
for module_name in COMMON_MODULES.split():
    importlib.import_module(module_name)


class Printed(io.BytesIO):
    def close(self) -> None:
        """A program may close or wrap its stdout, and what it printed must outlast that."""


@tool(name="{{name}}", needs=["files:read", "files:write"], version="1.0.0")
def run_python(code: str) -> str:
    """Runs a Python 3 program, and returns what it prints and the value of its last expression.

    Use it for calculations and to analyse data. It has the standard library (csv, json, statistics, sqlite3 and
    so on), but no packages such as pandas, no network and no subprocesses. It sees only the folders granted to
    it: `os.listdir("/")` lists them. Variables do not last from one call to the next.

    Args:
        code: The program's source.
    """
    try:
        steps = compile_steps(code)
    except (SyntaxError, ValueError) as error:
        raise InvalidInput("".join(traceback.format_exception_only(error)).rstrip()) from None
    printed = Printed()
    stream = io.TextIOWrapper(printed, encoding="utf-8", errors="replace", write_through=True)
    problem = None
    with redirect_stdout(stream), redirect_stderr(stream):
        try:
            execute(steps)
        except SystemExit as stop:
            problem = f"The program exited with {stop.code!r}." if stop.code else None
        except BaseException as error:
            problem = explain(error)
        sys.stdout.flush()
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
    body = compile(ast.Module(statements, []), FILE_NAME, "exec")
    return [body, compile(ast.Interactive(last), FILE_NAME, "single")]


def execute(steps: list[types.CodeType]) -> None:
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.argv = [FILE_NAME]
    for step in steps:
        exec(step, vars(program))


def explain(error: BaseException) -> str:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != FILE_NAME:
        frames = frames.tb_next
    report = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    if isinstance(error, FileNotFoundError | PermissionError) and error.filename:
        folders = ", ".join(f"/{name}" for name in sorted(os.listdir("/")))
        return f"{report}\nOnly granted folders are in reach. In / there is: {folders or 'nothing'}"
    return report
