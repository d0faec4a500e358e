"""Makes a relative path mean what it means to the file tools."""

import builtins
import functools
import io
import os
import sqlite3
from collections.abc import Callable
from typing import Any

from wit_world.imports import preopens

# Each module's functions that take paths, with how many of their first arguments are paths.
PATH_FUNCTIONS: list[tuple[Any, dict[str, int]]] = [
    (builtins, {"open": 1}),
    (io, {"open": 1}),
    (os.path, {"abspath": 1, "realpath": 1}),
    (sqlite3, {"connect": 1}),
    (os, dict.fromkeys(["access", "chdir", "listdir", "lstat", "mkdir", "open", "remove", "rmdir", "scandir"], 1)),
    (os, {"stat": 1, "unlink": 1, "utime": 1, "rename": 2, "replace": 2}),
]

granted: list[str] = []
real_lstat = os.lstat


def enter() -> None:
    """Starts in the first granted folder, which is a writable one if any is."""
    granted[:] = [path for _, path in preopens.get_directories() if path != "/"]
    os.chdir(granted[0] if granted else "/tmp")


def resolve(path: Any) -> Any:
    """A path may start with a granted folder's name, or with something that is in any of them."""
    if not isinstance(path, str | os.PathLike) or not granted or os.getcwd() != granted[0]:
        return path
    text = os.fsdecode(path)
    first, _, rest = os.path.normpath(text).partition("/")
    if first in ("", ".", ".."):
        return path
    for folder in granted:
        if os.path.basename(folder) == first:
            return os.path.join(folder, rest) if rest else folder
    for folder in granted:
        try:
            real_lstat(os.path.join(folder, first))
        except (OSError, ValueError):
            continue
        return os.path.join(folder, text)
    return path


def resolving(function: Callable[..., Any], count: int) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if any(name.endswith("dir_fd") and value is not None for name, value in options.items()):
            return function(*arguments, **options)
        return function(*map(resolve, arguments[:count]), *arguments[count:], **options)

    return call


for module, functions in PATH_FUNCTIONS:
    for name, count in functions.items():
        setattr(module, name, resolving(getattr(module, name), count))
