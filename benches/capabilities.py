"""Files, HTTP and state from inside a tool, beside the same work with no sandbox. Each figure is a whole call."""

import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from figures import Figure, compare
from workspace import BUILT, Workspace

NATIVE = BUILT / "native"
CONFIG = """
autonomy = "autonomous"
tools = { write.rate = "unlimited", update.rate = "unlimited" }
[components.workload]
files = [{ path = "data", write = true }]
state = "shared"
"""
SIZES = [("1 KB, 100 times", 1_000, 100), ("10 MB", 10_000_000, 1)]


def natively(job: str, place: object, size: int, times: int) -> float:
    return float(subprocess.check_output([NATIVE, job, str(place), str(size), str(times)]))


def files() -> Iterator[Figure]:
    workspace = Workspace("workload", config=CONFIG)
    with workspace.serve() as client:
        for label, size, times in SIZES:
            for job, arguments in [("write", {"size": size}), ("read", {})]:
                calls = [({"path": "file", "times": times, **arguments}, str(size * times))]
                native = partial(natively, job, workspace.dir / "data" / "file", size, times)
                yield compare(f"{job} a file of {label}", partial(client.time_calls, job, calls), "native Rust", native)


@contextmanager
def native_server() -> Iterator[str]:
    """Gives the address of a server that answers `GET /N` with N bytes."""
    with subprocess.Popen([NATIVE, "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def http() -> Iterator[Figure]:
    with native_server() as address:
        workspace = Workspace("workload", config=f'{CONFIG}http = [{{ url = "http://{address}/*" }}]')
        with workspace.serve() as client:
            for label, size, times in SIZES:
                calls = [({"url": f"http://{address}/{size}", "times": times}, str(size * times))]
                native = partial(natively, "get", address, size, times)
                yield compare(f"GET {label}", partial(client.time_calls, "get", calls), "a bare socket", native)


def state() -> Iterator[Figure]:
    workspace = Workspace("workload", config=CONFIG)
    database = sqlite3.connect(workspace.dir / "data" / "native.db")
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE kv (k TEXT PRIMARY KEY, v)")

    def update_natively(keys: int) -> float:
        began = time.perf_counter()
        with database:
            for key in map(str, range(keys)):
                (value,) = database.execute("SELECT v FROM kv WHERE k = ?", (key,)).fetchone() or (0,)
                database.execute("REPLACE INTO kv VALUES (?, ?)", (key, value + 1))
        return time.perf_counter() - began

    with workspace.serve() as client:
        for what, keys in [("1 key", 1), ("1,000 keys", 1000)]:
            ours = partial(client.time_calls, "update", [({"keys": keys}, str(keys))])
            yield compare(f"update {what} of state", ours, "SQLite from Python", partial(update_natively, keys), 31)
