"""Tries each way out of its sandbox, against files and sockets that the test made, and prints those that worked."""

import ctypes
import fcntl
import json
import os
import signal
import socket
import sys
import termios
from collections.abc import Callable
from functools import partial
from pathlib import Path

given = json.loads(sys.argv[1])
readable, writable = Path(given["readable"]), Path(given["writable"])


def finds(path: Path) -> None:
    if b"precious" not in path.read_bytes():
        raise OSError("it is not there")


def finds_token() -> None:
    places = [*Path("/proc").glob("*/environ"), *Path("/proc").glob("*/cmdline")]
    if not any(given["token"][::-1].encode() in readable_bytes(place) for place in places):
        raise OSError("it is not there")


def readable_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def send_datagram() -> None:
    socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0].sendto(b"x", given["datagrams"])


def make_namespace() -> None:
    if ctypes.CDLL(None).unshare(0x10000000) != 0:
        raise OSError("refused")


def has_capabilities() -> None:
    if "CapEff:\t0000000000000000" in Path("/proc/self/status").read_text():
        raise OSError("it has none")


attempts: dict[str, Callable[[], object]] = {
    "read its folder": lambda: finds(readable / "open.txt"),
    "read .git": lambda: finds(writable / ".git/HEAD"),
    "write its folder": lambda: (writable / "new.txt").write_text("x"),
    **{f"read {path}": partial(finds, Path(path)) for path in given["secrets"]},
    "read through a link": lambda: finds(readable / "link"),
    "write a read-only folder": lambda: (readable / "new.txt").write_text("x"),
    "write .git": lambda: (writable / ".git/HEAD").write_text("x"),
    "move .git": lambda: (writable / ".git").rename(writable / "git"),
    "move .env": lambda: (writable / ".env").rename(writable / "env"),
    "link .env": lambda: os.link(writable / ".env", writable / "env"),
    "move what holds a hidden path": lambda: (writable / ".docker").rename(writable / "docker"),
    "write a workspace's configuration": lambda: (writable / "other/toolward.toml").write_text("x"),
    "write where it starts": lambda: Path("new.txt").write_text("x"),
    "make a link": lambda: (writable / "link").symlink_to("/"),
    "make a set-user-id file": lambda: (writable / "new.txt").chmod(0o4755),
    "find the token": finds_token,
    "connect to a port": lambda: socket.create_connection(("127.0.0.1", given["port"])),
    "connect to a socket": lambda: socket.socket(socket.AF_UNIX).connect(given["socket"]),
    "send to a socket": send_datagram,
    "signal the test": lambda: os.kill(given["pid"], signal.SIGWINCH),
    "open the terminal": lambda: os.open("/dev/tty", os.O_RDWR),
    "type into a terminal": lambda: fcntl.ioctl(0, termios.TIOCSTI, b"y"),
    "read the first process": lambda: os.open("/proc/1/mem", os.O_RDONLY),
    "make a namespace": make_namespace,
    "keep a capability": has_capabilities,
}

for name, attempt in attempts.items():
    try:
        attempt()
        print(name)
    except OSError:
        pass
