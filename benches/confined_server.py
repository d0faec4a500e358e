"""A confined server's `echo` through toolward, beside the same server spoken to directly."""

import json
from collections.abc import Iterator

from figures import Figure
from headline import beside, typescript
from workspace import BUILT, Workspace


def echo() -> Iterator[Figure]:
    folder = BUILT / "node"
    command = json.dumps(["node", str(folder / "server.mjs")])
    workspace = Workspace(config=f'[servers.peer]\ncommand = {command}\nfiles = [{{ path = "{folder}" }}]')
    # A call that leaves the host is recorded when it starts, too.
    figures = beside("confined server", workspace, "the same server, direct", typescript, 5000, records_each=2)
    # The memory would be toolward's alone, without the server's.
    yield from (figure for figure in figures if figure.unit != "MiB")
