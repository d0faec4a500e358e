"""The bundled file tools on a large source tree, beside ripgrep and the official filesystem server."""

import json
import random
import shutil
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from figures import Figure, compare
from stdio import Client, Json, message, result_text
from workspace import BUILT, ROOT, Workspace

FILES = 30_000
TOTAL_BYTES = 500_000_000
RARE = "frobnicate_quux"
FILESYSTEM_SERVER = BUILT / "filesystem/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"


def source_tree() -> Path:
    """Files of uneven size, cut from this project's own source. One in 600 holds RARE, and one in 100 is Markdown."""
    tree = BUILT / "source-tree"
    if (tree / ".gitignore").exists():
        return tree
    shutil.rmtree(tree, ignore_errors=True)
    source = b"".join(path.read_bytes() for path in sorted((ROOT / "host").rglob("*.rs")))
    dice = random.Random(1)
    for index in range(FILES):
        size = min(int(dice.expovariate(FILES / TOTAL_BYTES)), len(source) // 2)
        start = source.index(b"\n", dice.randrange(len(source) // 2)) + 1
        text = source[start : source.rfind(b"\n", start, start + size) + 1]
        file = tree / f"crate{index // 600}/src/part{index // 20 % 30}/file{index}.{'rs' if index % 100 else 'md'}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text + (f"fn {RARE}() {{}}\n".encode() if index % 600 == 7 else b""))
    (tree / ".gitignore").write_text("".join(f"*.tmp{index}\n/build{index}/\n" for index in range(100)))
    return tree


def time_lines(client: Client, tool: str, arguments: Json, lines: int) -> float:
    seconds, reply = client.exchange([message("tools/call", {"name": tool, "arguments": arguments}, 1)], 1)
    if len(result_text(json.loads(reply)).splitlines()) != lines:
        raise RuntimeError(f"{tool} gave a wrong result: {reply[-300:]!r}")
    return seconds


def time_ripgrep(tree: Path, args: list[str], lines: int) -> float:
    began = time.perf_counter()
    printed = subprocess.run(["rg", "--no-require-git", *args, "."], cwd=tree, check=True, stdout=subprocess.PIPE)
    seconds = time.perf_counter() - began
    if len(printed.stdout.splitlines()) != lines:
        raise RuntimeError("rg gave a wrong result")
    return seconds


def search() -> Iterator[Figure]:
    tree, workspace = source_tree(), Workspace()
    with Client(workspace.command("serve", "--read", str(tree))) as client:
        for what, pattern in [("a word", RARE), ("a regular expression", r"(?i)fn \w+_QUUX\(")]:
            ours = partial(time_lines, client, "search_files", {"pattern": pattern}, FILES // 600)
            theirs = partial(time_ripgrep, tree, ["-j1", "-n", pattern], FILES // 600)
            yield compare(f"`search_files` for {what}, 30,000 files of 500 MB", ours, "`rg -j1`", theirs, 5)
        ours = partial(time_lines, client, "list_files", {"glob": "*.md"}, FILES // 100)
        theirs = partial(time_ripgrep, tree, ["--files", "-g", "*.md"], FILES // 100)
        yield compare("`list_files` with a glob, the same tree", ours, "`rg --files`", theirs)


def read() -> Iterator[Figure]:
    workspace = Workspace()
    folder = workspace.dir / "data"
    text = "".join(f"    let value_{index:04} = compute({index:04});\n" for index in range(500))
    (folder / "a.rs").write_text(text)
    calls = [({"path": str(folder / "a.rs")}, text)]
    with (
        Client(workspace.command("serve", "--read", str(folder))) as ours,
        Client(["node", FILESYSTEM_SERVER, folder]) as theirs,
    ):
        sides = partial(ours.time_calls, "read_file", calls), partial(theirs.time_calls, "read_text_file", calls)
        yield compare("`read_file` of 18 KB over MCP, p50", sides[0], "the official filesystem server", sides[1], 500)
