"""What a newcomer waits for: the very first call, and each turn of editing a tool."""

import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import Figure, compare
from headline import typescript
from workspace import BINARY, BUILT, Workspace

# A toolward to compare the rebuilds with, such as the last release's.
EARLIER_BINARY = os.environ.get("BENCH_EARLIER_BINARY")
SOURCES = {
    "python": ("Python", "tool.py", "EDIT = {}\n"),
    "ts": ("TypeScript", "tool.ts", "Object.assign(globalThis, {{ edit: {} }});\n"),
}


def very_first_call() -> float:
    """With no workspace and an empty cache."""
    with tempfile.TemporaryDirectory(dir=BUILT) as home:
        environment = {**os.environ, "XDG_CONFIG_HOME": f"{home}/config", "XDG_CACHE_HOME": f"{home}/cache"}
        command = [str(BINARY), "call", "calculator", '{"expression": "6 * 7"}']
        began = time.perf_counter()
        ran = subprocess.run(command, check=True, cwd=home, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - began
    if ran.stdout.strip() != "42":
        raise RuntimeError(f"the calculator said {ran.stdout!r}")
    return seconds


def typescript_first_result() -> float:
    with typescript() as client:
        return client.first_result()


def first_call() -> Iterator[Figure]:
    yield compare("the very first `call`", very_first_call, "TypeScript SDK, first result", typescript_first_result, 5)


def editing(binary: Path | str, language: str) -> Callable[[], float]:
    """Starts a project. The function changes its code, builds it and calls it."""
    workspace = Workspace()
    _, source, statement = SOURCES[language]
    edits = itertools.count(time.time_ns() // 1_000_000)

    def run(*args: str) -> None:
        subprocess.run([binary, "--dir", workspace.dir, *args], check=True, cwd=workspace.dir, capture_output=True)

    def edit_build_and_call() -> float:
        with (workspace.dir / "sample" / source).open("a") as file:
            file.write(statement.format(next(edits)))
        began = time.perf_counter()
        run("build", "sample")
        run("call", "sample", '{"text": "hello there"}')
        return time.perf_counter() - began

    run("new", "sample", "--lang", language)
    return edit_build_and_call


def rebuilds() -> Iterator[Figure]:
    for language, (name, _, _) in SOURCES.items():
        what, ours = f"edit, build and call a {name} tool", editing(BINARY, language)
        if EARLIER_BINARY:
            yield compare(what, ours, "the earlier toolward", editing(EARLIER_BINARY, language), 3)
        else:
            yield compare(what, ours, "TypeScript SDK, first result", typescript_first_result, 3)
