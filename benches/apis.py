"""Starting with a large OpenAPI document, and calling an operation."""

import json
import shutil
import sys
from collections.abc import Iterator
from functools import partial

from capabilities import native_server, natively
from documents import PACKAGES, api_sections, document
from figures import Figure, compare
from scale import first_result
from workspace import Workspace, cache_folder, time_process


def with_api(name: str, copies: int = 1) -> Workspace:
    workspace = Workspace("basic", config=api_sections(name, copies))
    paths = json.loads(document(name).read_text())["paths"]
    tools = [tool for tool in json.loads(workspace.run("tools", "--json")) if tool["source"] != "basic"]
    if len(tools) != copies * sum(map(len, paths.values())):
        raise RuntimeError(f"not every operation of {name} became a tool")
    return workspace


def cold_start(workspace: Workspace) -> float:
    for folder in cache_folder().glob("apis-*"):
        shutil.rmtree(folder)
    return first_result(workspace)


def starting() -> Iterator[Figure]:
    none = partial(first_result, Workspace("basic"))
    for name in PACKAGES:
        workspace = with_api(name)
        yield compare(f"first result, with {name}'s API", partial(first_result, workspace), "with no API", none)
        parse = partial(time_process, [sys.executable, "-c", f"import json; json.load(open({str(document(name))!r}))"])
        cold = partial(cold_start, workspace)
        yield compare(f"first result, with {name}'s API not yet cached", cold, "Python parsing it", parse, 3)
    one, ten = (partial(first_result, with_api("GitHub", copies)) for copies in (1, 10))
    yield compare("first result, with ten of GitHub's API", ten, "with one", one, 5)


def sizes_api(workspace: Workspace, address: str) -> str:
    """Describes the native server as an API with the one operation `get`, and returns its configuration."""
    spec = {"openapi": "3.1.0", "paths": {"/{size}": {"get": {"operationId": "get"}}}}
    (workspace.dir / "sizes.json").write_text(json.dumps(spec))
    return f'[apis.sizes]\nspec = "sizes.json"\nurl = "http://{address}"\n'


def calling() -> Iterator[Figure]:
    workspace = Workspace()
    with native_server() as address:
        workspace.configure(sizes_api(workspace, address))
        with workspace.serve() as client:
            for label, size in [("5 KB", 5_000), ("50 KB", 50_000)]:
                ours = partial(client.time_calls, "get", [({"size": str(size)}, "x" * size)] * 100)
                native = partial(natively, "get", address, size, 100)
                yield compare(f"100 calls of an API's GET of {label}", ours, "a bare socket", native)


def apis() -> Iterator[Figure]:
    yield from starting()
    yield from calling()
