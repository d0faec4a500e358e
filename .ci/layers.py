"""Checks that imports between the host's folders point one way, as docs/architecture.md draws them."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# For each folder of modules, its layers from the bottom up. A module may use only those in layers below its own.
LAYERS = {
    "host/runtime/src": ["call fair_share", "store", "changes", "sandbox", "catalog", "gate"],
    "host/src": [
        "terminal",
        "workspace authoring/project",
        "programs run_python search",
        "apis federation",
        "open_gate",
        "agent authoring server",
        "cli",
    ],
    "host/src/server": ["reload", "web", "console mcp"],
}
CRATES = ["host/runtime/src", "host/src"]
# Each pattern may appear only under one folder.
CONFINED = [
    (r"\bclap(_complete)?::", "host/src/cli", "only cli/ knows clap"),
    (r"(?<!struct )(?<!impl )\bPermit \{", "host/runtime/src/gate", "only the gate makes a permit"),
]


def expand(tree: str) -> Iterator[str]:
    """The paths in a tree such as `a::{b, c::{d, e}}`."""
    head, brace, rest = tree.partition("{")
    if not brace:
        yield head.strip()
        return
    depth, start, body = 0, 0, rest[: rest.rindex("}")] + ","
    for index, char in enumerate(body):
        depth += (char == "{") - (char == "}")
        if char == "," and depth == 0:
            part, start = body[start:index].strip(), index + 1
            yield from (head + path for path in expand(part) if part)


def used_paths(crate: Path, file: Path) -> Iterator[Path]:
    """Every path of its own crate that a file names, as a place on disk."""
    code = re.sub(r"//.*", "", file.read_text().partition("#[cfg(test)]\nmod tests {")[0])
    trees = re.findall(r"\buse ((?:crate|super)::[^;]+);", code)
    paths = [path for tree in trees for path in expand(tree)] + re.findall(r"\b(?:crate|super)(?:::\w+)+", code)
    for path in paths:
        place = file.parent if file.name == "mod.rs" else file.with_suffix("")
        for name in path.split(" as ")[0].split("::"):
            place = {"crate": crate, "super": place.parent, "self": place}.get(name, place / name)
        yield place


def module_in(folder: Path, place: Path) -> str | None:
    parts = place.relative_to(folder).parts if place.is_relative_to(folder) else ()
    # The compilers are a layer of their own, since opening a gate may have to build run_python.
    if parts[:2] == ("authoring", "project"):
        return "authoring/project"
    return parts[0].removesuffix(".rs") if parts else None


def faults(crate: Path, file: Path) -> Iterator[str]:
    for pattern, home, rule in CONFINED:
        if not file.is_relative_to(home) and re.search(pattern, file.read_text()):
            yield rule
    for folder, layers in LAYERS.items():
        height = {name: index for index, layer in enumerate(layers) for name in layer.split()}
        own = module_in(Path(folder), file)
        if own is None or own in ("lib", "main", "mod"):
            continue
        if own not in height:
            yield f"{own} has no layer in .ci/layers.py"
            continue
        for used in {module_in(Path(folder), place) for place in used_paths(crate, file)} - {own}:
            if used is not None and height.get(used, len(layers)) >= height[own]:
                yield f"{own} may not use {used}, which is not in a layer below it"


def main() -> int:
    files = [(Path(crate), file) for crate in CRATES for file in sorted(Path(crate).rglob("*.rs"))]
    found = [f"{file}: {fault}" for crate, file in files for fault in faults(crate, file)]
    print("\n".join(found) or f"imports point one way in {len(files)} files")
    return 1 if found or not files else 0


if __name__ == "__main__":
    sys.exit(main())
