"""Changes to files: applying and undoing."""

import json
import os
import time
from collections.abc import Iterator
from functools import partial
from itertools import count

from figures import Figure, compare
from workspace import Workspace

GRANT = 'components.shuffler.files = [{ path = "data", write = true }]\ntools.shuffle.rate = "unlimited"\n'
UNASKED = f'autonomy = "autonomous"\n{GRANT}'
FILES = 200


def one_edit() -> Iterator[Figure]:
    workspace = Workspace("shuffler", config=UNASKED)
    data, numbers = workspace.dir / "data", count()

    def save_safely() -> float:
        began = time.perf_counter()
        with (data / "draft").open("w") as draft:
            draft.write(f"{next(numbers):1000}")
            draft.flush()
            os.fsync(draft.fileno())
        (data / "draft").rename(data / "native")
        folder = os.open(data, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
        return time.perf_counter() - began

    with workspace.serve() as client:

        def edit() -> float:
            return client.time_calls("shuffle", [({"steps": [["write", "/data/a", f"{next(numbers):1000}"]]}, "done")])

        yield compare("a call that replaces a file of 1 KB", edit, "write, sync, rename, sync", save_safely, 101)


class Untidy:
    """A folder of files that one call sorts into ten folders, deleting every tenth."""

    def __init__(self, size: int) -> None:
        self.workspace = Workspace("shuffler", config=UNASKED)
        steps = [["mkdir", f"/data/folder{number}", ""] for number in range(10)]
        for number in range(FILES):
            (self.workspace.dir / "data" / f"{number}.mov").write_bytes(os.urandom(size))
            act = "rename" if number % 10 else "remove"
            steps.append([act, f"/data/{number}.mov", f"/data/folder{number % 10}/{number}.mov"])
        os.sync()
        self.arguments = json.dumps({"steps": steps})

    def time(self, part: str) -> float:
        tidying = self.workspace.time("call", "--session", "tidy", "shuffle", self.arguments)
        undoing = self.workspace.time("undo", "tidy")
        return tidying if part == "tidy" else undoing


def tidying() -> Iterator[Figure]:
    large, small = Untidy(7_000_000), Untidy(1_000)
    for part in ("tidy", "undo"):
        what = f"{part} {FILES} files of 1.4 GB in all"
        yield compare(what, partial(large.time, part), "of 200 KB in all", partial(small.time, part), 7)


def changes() -> Iterator[Figure]:
    yield from one_edit()
    yield from tidying()
