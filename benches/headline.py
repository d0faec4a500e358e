"""An echo tool over MCP on stdio, beside the official SDKs."""

import sys
from collections.abc import Callable, Iterator
from statistics import median

from figures import Figure
from stdio import Client
from workspace import BUILT, ROOT, Workspace

ROUNDS = 7
MEASURES = [("first result", "ms"), ("p50", "µs"), ("p99", "µs"), ("32 in flight", "calls/s"), ("peak memory", "MiB")]


def typescript() -> Client:
    return Client(["node", BUILT / "node" / "server.mjs"])


def python() -> Client:
    return Client([sys.executable, ROOT / "benches" / "peers" / "server.py"])


def measure(start: Callable[[], Client], calls: int) -> list[float]:
    with start() as client:
        first = client.first_result()
        client.time_echoes(calls, 32)
        single = sorted(client.time_echoes(1) for _ in range(calls // 5))
        rate = calls / client.time_echoes(calls, 32)
        return [first * 1e3, median(single) * 1e6, single[len(single) * 99 // 100] * 1e6, rate, client.memory_mib()]


def beside(
    label: str, workspace: Workspace, against: str, peer: Callable[[], Client], calls: int, records_each: int = 1
) -> Iterator[Figure]:
    rounds = [(measure(workspace.serve, calls), measure(peer, calls)) for _ in range(ROUNDS)]
    if workspace.records() != records_each * ROUNDS * (1 + 2 * calls + calls // 5):
        raise RuntimeError("not every call was recorded")
    for index, (what, unit) in enumerate(MEASURES):
        ours, theirs = (median(figures[index] for figures in side) for side in zip(*rounds, strict=True))
        yield Figure(f"{label}, {what}", unit, ours, theirs, against)


def private_memory_mib(start: Callable[[], Client]) -> float:
    """Unlike peak memory, this leaves out the pages of the binary, which every process of it shares."""
    with start() as client:
        client.time_echoes(5000, 32)
        return client.memory_mib("RssAnon")


def private_memory() -> Iterator[Figure]:
    starts = (Workspace("basic").serve, typescript)
    ours, theirs = (median(private_memory_mib(start) for _ in range(3)) for start in starts)
    yield Figure("Rust tool, private memory after 5,000 calls", "MiB", ours, theirs, "TypeScript SDK")


def rust_tool() -> Iterator[Figure]:
    return beside("Rust tool", Workspace("basic"), "TypeScript SDK", typescript, 10_000)


def python_tool() -> Iterator[Figure]:
    return beside("Python tool", Workspace("python"), "Python SDK", python, 2_000)
