"""Rewrites host/layout.ld, the list of functions that a start and a call run. Use `benches/run layout`.

It serves some calls from a copy of the binary that has a breakpoint on every function, and notes which are hit.
"""

import ctypes
import os
import re
import signal
import struct
import subprocess
from collections import Counter
from pathlib import Path

from stdio import HELLO, message
from workspace import BINARY, BUILT, ROOT, Workspace

TRACEME, CONTINUE, PEEKUSER, POKEUSER, SETOPTIONS = 0, 7, 3, 6, 0x4200
FOLLOW_THREADS, WAIT_FOR_THREADS = 0x8, 0x4000_0000
# Where x86-64 keeps the instruction pointer among a thread's registers.
RIP = 16 * 8
CALLS = 600
HEADER = """\
/* Written by `benches/run layout`; do not edit. These functions are linked side by side, so that a start
   maps a few megabytes of code and not most of the binary. A stale entry costs speed and nothing else. */
SECTIONS {
.text.served : {
"""
FOOTER = "*(.text.unlikely.*)\n}\n} INSERT BEFORE .text;\n"

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long


def functions() -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for line in subprocess.check_output(["nm", "--defined-only", "--print-size", BINARY], text=True).splitlines():
        match line.split():
            case [address, _, "t" | "T" | "W", name]:
                found.setdefault(int(address, 16), []).append(name)
    return found


def code_offset(image: bytearray) -> int:
    """How far the code's addresses lie from its place in the file."""
    (table,), (size, count) = struct.unpack_from("<Q", image, 32), struct.unpack_from("<HH", image, 54)
    segments = (struct.unpack_from("<IIQQ", image, table + index * size) for index in range(count))
    return next(int(address - offset) for kind, flags, offset, address in segments if kind == 1 and flags & 1)


def trace(copy: Path, workspace: Workspace, original: dict[int, bytes]) -> set[int]:
    calls = [message("tools/call", {"name": "echo", "arguments": {"text": "a"}}, n) for n in range(1, CALLS)]
    (workspace.dir / "hello").write_bytes(message("initialize", HELLO, 0) + message("notifications/initialized", {}))
    (workspace.dir / "calls").write_bytes(b"".join([*calls, message("tools/list", {}, CALLS)]))
    script = "cat hello; sleep 2; cat calls; sleep 3"
    client = subprocess.Popen(["sh", "-c", script], cwd=workspace.dir, stdout=subprocess.PIPE)
    server = subprocess.Popen(
        [copy, *workspace.command("serve")[1:]],
        stdin=client.stdout,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: ptrace(TRACEME, 0, 0, 0),  # noqa: PLW1509 (this script has no threads)
    )
    os.waitpid(server.pid, 0)
    base = int(Path(f"/proc/{server.pid}/maps").read_text().split("-", 1)[0], 16)
    memory = os.open(f"/proc/{server.pid}/mem", os.O_RDWR)
    ptrace(SETOPTIONS, server.pid, 0, FOLLOW_THREADS)
    ptrace(CONTINUE, server.pid, 0, 0)
    hit: set[int] = set()
    while True:
        thread, status = os.waitpid(-1, WAIT_FOR_THREADS)
        if thread == server.pid and not os.WIFSTOPPED(status):
            if status != 0:
                raise RuntimeError("the traced server failed")
            return hit
        address = ptrace(PEEKUSER, thread, RIP, 0) - 1 - base
        if status >> 8 == signal.SIGTRAP and address in original:
            hit.add(address)
            os.pwrite(memory, original[address], base + address)
            ptrace(POKEUSER, thread, RIP, base + address)
        ptrace(CONTINUE, thread, 0, 0)


def family(symbol: str) -> str:
    """A pattern for the symbol without its hashes, which change with the compiler and the dependencies."""
    stable = re.sub(r"17h[0-9a-f]{16}E.*$" if symbol.startswith("_ZN") else r"\..*$", "*", symbol)
    return re.sub(r"Cs[0-9A-Za-z]{9,11}_", "Cs*_", stable)


def exact(symbol: str) -> str:
    return symbol.split(".llvm.")[0] + "*"


def patterns_for(hit: list[str], members: Counter[str]) -> list[str]:
    """A generic function keeps its hash when most of its other instances did not run."""
    ran = Counter(map(family, hit))
    return [family(name) if members[family(name)] <= 2 * ran[family(name)] else exact(name) for name in hit]


def main() -> None:
    named, image = functions(), bytearray(BINARY.read_bytes())
    offset = code_offset(image)
    original = {address: bytes([image[address - offset]]) for address in named}
    for address in named:
        image[address - offset] = 0xCC
    copy = BUILT / "traced"
    copy.write_bytes(image)
    copy.chmod(0o755)
    governed = '[components.basic]\n[[rules]]\ntool = "*"\nwhen = "args.text == \'b\'"\nthen = "deny"\n'
    # What every server runs comes first, and then what only a configuration adds.
    patterns: dict[str, None] = {}
    members = Counter(family(name) for names in named.values() for name in names)
    for config in ("", governed):
        hit = trace(copy, Workspace("basic", config=config), original)
        patterns |= dict.fromkeys(sorted(patterns_for([name for at in hit for name in named[at]], members)))
    (ROOT / "host" / "layout.ld").write_text(HEADER + "".join(f"*(.text.{name})\n" for name in patterns) + FOOTER)
    print(f"wrote {len(patterns)} patterns; build again to use them")


if __name__ == "__main__":
    main()
