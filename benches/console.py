"""The console's filters of the audit, in a store of the usual size and in one of ten times that."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection

from figures import Figure, compare
from workspace import Workspace

USUAL_RECORDS = 50_000
# All but the first match only the oldest record, which is the hardest to find from the newest.
FILTERS = {"": 100, "user=needle": 1, "tool=needle": 1, "session=needle": 1, "status=invalid": 1}


def time_page(connection: HTTPConnection, token: str, query: str) -> float:
    began = time.perf_counter()
    connection.request("GET", f"/api/audit?{query}", headers={"authorization": f"Bearer {token}"})
    page = connection.getresponse().read()
    seconds = time.perf_counter() - began
    if len(json.loads(page).get("records", [])) != FILTERS[query]:
        raise RuntimeError(f"the filter {query!r} gave {page[:500]!r}")
    return seconds


@contextmanager
def console(records: int) -> Iterator[Callable[[str], float]]:
    """Gives a function that times the page of one filter."""
    workspace = Workspace("basic")
    needle = workspace.command("call", "--user", "needle", "--session", "needle", "needle")
    subprocess.run(needle, check=False, stdin=subprocess.DEVNULL, capture_output=True)
    with workspace.serve() as client:
        client.time_echoes(records, 32)
    token = json.loads(workspace.run("token", "create", "bench", "--approver", "--json"))["token"]
    with workspace.serve_http() as port:
        yield partial(time_page, HTTPConnection("127.0.0.1", port), token)


def filters() -> Iterator[Figure]:
    with console(10 * USUAL_RECORDS) as large, console(USUAL_RECORDS) as usual:
        for query in FILTERS:
            what = f"the console's audit, {f'`{query}`' if query else 'unfiltered'}, {10 * USUAL_RECORDS:,} records"
            yield compare(what, partial(large, query), f"{USUAL_RECORDS:,} records", partial(usual, query))
