"""Memory and open files over many calls, and an echo among calls that spin."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from time import sleep

from figures import Figure
from stdio import Client, message
from workspace import Workspace

CALLS = 200_000
SPINNERS = 8
# Only cancellation ends a spinning call.
CONFIG = '[tools.spin]\nlimits = { time = "1h", fuel = 9_000_000_000_000_000 }\n'


def held_after(client: Client, calls: int) -> tuple[float, int]:
    client.time_echoes(calls, 32)
    return client.memory_mib("VmRSS"), len(list(Path(f"/proc/{client.process.pid}/fd").iterdir()))


def echoes_ms(client: Client) -> list[float]:
    times = []
    for _ in range(300):
        sleep(0.003)
        times.append(client.time_echoes(1) * 1e3)
    return times


def soak() -> Iterator[Figure]:
    workspace = Workspace("basic", "mcp_probe", config=CONFIG)
    with workspace.serve() as client:
        early, late = held_after(client, CALLS // 10), held_after(client, CALLS * 9 // 10)
        for what, unit, before, after in zip(("memory", "open files"), ("MiB", "files"), early, late, strict=True):
            yield Figure(f"{what} after 200,000 calls", unit, after, before, "after 20,000")

        alone = echoes_ms(client)
        spins = [
            message("tools/call", {"name": "spin", "_meta": {"progressToken": n}}, -1 - n) for n in range(SPINNERS)
        ]
        _, started = client.exchange(spins, SPINNERS)
        if started.count(b"notifications/progress") != SPINNERS:
            raise RuntimeError(f"not every call began to spin: {started!r}")
        crowded = echoes_ms(client)
        yield Figure("an echo while eight calls spin, p50", "ms", median(crowded), median(alone), "with none")
        yield Figure("an echo while eight calls spin, slowest", "ms", max(crowded), max(alone), "with none")
