"""What confining a program costs."""

import json
from collections.abc import Iterator

from figures import Figure, compare
from workspace import ROOT, Workspace

SERVER = ["/usr/bin/python3", str(ROOT / "tests" / "programs" / "servers" / "quirky.py")]


def confinement() -> Iterator[Figure]:
    """Each figure is a whole `toolward call`, from its start to its exit."""
    sections = {
        "a command": ("run", '[commands.run]\ndescription = "Does nothing."\ncommand = ["true"]'),
        "a Python server": ("act", f"[servers.s]\ncommand = {json.dumps(SERVER)}"),
    }
    for what, (tool, section) in sections.items():
        yield with_and_without(what, tool, f'autonomy = "autonomous"\n{section}\n')


def with_and_without(what: str, tool: str, config: str) -> Figure:
    confined = Workspace(config=f'{config}files = [{{ path = "data", write = true }}]')
    free = Workspace(config=f"{config}sandbox = false")
    return compare(
        f"Starting and calling {what}, confined",
        lambda: confined.time("call", tool),
        "`sandbox = false`",
        lambda: free.time("call", tool),
    )
