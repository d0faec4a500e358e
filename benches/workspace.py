"""Where `benches/run` puts what it builds, and workspaces made from that."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from stdio import Client

ROOT = Path(__file__).resolve().parent.parent
BUILT = ROOT / "target" / "bench"
BINARY = Path(os.environ.get("BENCH_BINARY", ROOT / "target" / "release" / "toolward"))


def cache_folder() -> Path:
    return Path(os.environ["XDG_CACHE_HOME"]) / "toolward"


def time_process(command: list[str | Path]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


class Workspace:
    """A workspace with warm caches. It is on the checkout's disk, since /tmp may not really sync."""

    def __init__(self, *guests: str, config: str = "") -> None:
        self.temporary = tempfile.TemporaryDirectory(dir=BUILT)
        self.dir = Path(self.temporary.name)
        for folder in ("tools", "data"):
            (self.dir / folder).mkdir()
        for guest in guests:
            self.add(guest, guest)
        self.configure(config)

    @classmethod
    def bundled(cls, config: str = "") -> Self:
        """With the tools that `init` gives."""
        workspace = cls()
        subprocess.run(workspace.command("init"), check=True, capture_output=True)
        workspace.configure(config)
        return workspace

    def add(self, guest: str, name: str) -> None:
        shutil.copy(BUILT / "guests" / f"{guest}.wasm", self.dir / "tools" / f"{name}.wasm")

    def configure(self, config: str) -> None:
        (self.dir / "toolward.toml").write_text(config)
        if config or any((self.dir / "tools").iterdir()):
            self.run("tools")
        self.run("audit", "--last", "1")

    def command(self, *args: str) -> list[str | Path]:
        return [BINARY, "--dir", self.dir, *args]

    def run(self, *args: str) -> str:
        return subprocess.run(self.command(*args), check=True, stdout=subprocess.PIPE, text=True).stdout

    def time(self, *args: str) -> float:
        return time_process(self.command(*args))

    def serve(self) -> Client:
        return Client(self.command("serve"))

    @contextmanager
    def serve_http(self) -> Iterator[int]:
        """Gives the port."""
        command = self.command("serve", "--http", "127.0.0.1:0")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                yield int(server.stderr.readline().rsplit(":", 1)[1])
            finally:
                server.kill()

    def records(self) -> int:
        return int(json.loads(self.run("audit", "verify", "--json"))["records"])
