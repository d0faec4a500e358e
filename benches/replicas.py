"""Throughput of one and of three replicas on PostgreSQL, and what limits it. Prints a Markdown table.

    python3 benches/replicas.py postgres://user@127.0.0.1/database

It works in a schema that it makes and drops, on a server on this machine. It uses the binary (or BENCH_BINARY) and the
guests that `benches/run` built, and needs Linux and psql.
"""

import argparse
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from threading import Thread

from figures import rounded
from interfaces import time_posts
from workspace import Workspace

ROUNDS = 3
TICKS = os.sysconf("SC_CLK_TCK")
# Whether a writer has its turn on the audit's chain, and whether it is waiting for the disk.
LOCK_SAMPLE = """
SELECT count(*), count(*) FILTER (WHERE wait_event IN ('WALSync', 'WALWrite', 'WalSync', 'WalWrite'))
FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND granted
\\watch 0.02
"""


@dataclass
class Replica:
    pid: int
    port: int


def psql(url: str, sql: str) -> list[str]:
    return subprocess.run(
        ["psql", "-XqAt", url, "-c", sql], check=True, stdout=subprocess.PIPE, text=True
    ).stdout.split()


def cpu_seconds(pids: list[int]) -> float:
    stats = [Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split() for pid in pids]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / TICKS


def idle_seconds() -> float:
    return sum(map(int, Path("/proc/stat").read_text().split()[4:6])) / TICKS


@contextmanager
def replica(workspace: Workspace) -> Iterator[Replica]:
    command = workspace.command("serve", "--http", "127.0.0.1:0")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield Replica(server.pid, int(server.stderr.readline().rsplit(":", 1)[1]))
        finally:
            server.terminate()


@contextmanager
def lock_samples(url: str) -> Iterator[list[list[int]]]:
    """The list fills while the block runs."""
    samples: list[list[int]] = []
    with subprocess.Popen(["psql", "-XqAt", url], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as watcher:
        assert watcher.stdin and watcher.stdout
        rows = ([int(count) for count in line.split("|")] for line in watcher.stdout if line.strip())
        reader = Thread(target=samples.extend, args=[rows])
        reader.start()
        watcher.stdin.write(LOCK_SAMPLE)
        watcher.stdin.close()
        try:
            yield samples
        finally:
            watcher.terminate()
            reader.join()


def measure(url: str, replicas: list[Replica], connections: list[socket.socket], token: str, calls: int) -> list[float]:
    """Calls a second; microseconds of CPU for a call, in three places; and three shares of the time, in percent."""
    backends = [int(pid) for pid in psql(url, "SELECT pid FROM pg_stat_activity WHERE application_name = 'toolward'")]
    places = [[replica.pid for replica in replicas], backends, [os.getpid()]]
    with lock_samples(url) as samples:
        cpu_before, idle_before, began = [cpu_seconds(pids) for pids in places], idle_seconds(), time.perf_counter()
        rate = 1 / time_posts(connections, token, calls)
        idle = (idle_seconds() - idle_before) / (time.perf_counter() - began) / (os.cpu_count() or 1)
        cpu = [(cpu_seconds(pids) - before) / calls * 1e6 for pids, before in zip(places, cpu_before, strict=True)]
    locked, syncing = (mean(column) for column in zip(*samples, strict=True))
    return [rate, *cpu, 100 * (1 - idle), 100 * locked, 100 * syncing]


def rows(url: str, workspace: Workspace, seconds: float) -> Iterator[list[float]]:
    token = workspace.run("token", "create", "bench").strip()
    made = workspace.records()
    for clients in (3, 96):
        for count in (1, 3):
            with ExitStack() as stack:
                replicas = [stack.enter_context(replica(workspace)) for _ in range(count)]
                addresses = [("127.0.0.1", replicas[client % count].port) for client in range(clients)]
                connections = [stack.enter_context(socket.create_connection(address)) for address in addresses]
                warm_up = 500
                calls = max(clients, int(seconds / min(time_posts(connections, token, warm_up) for _ in range(2))))
                rounds = sorted(measure(url, replicas, connections, token, calls) for _ in range(ROUNDS))
            made += 2 * warm_up + ROUNDS * calls
            yield [count, clients, *rounds[ROUNDS // 2]]
    if (verified := workspace.records()) != made:
        raise RuntimeError(f"the chain has {verified} records, and should have {made}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url", help="a postgres:// URL with no query")
    parser.add_argument("--seconds", type=float, default=4, help="the length of each round")
    options = parser.parse_args()
    schema = f"bench_{os.getpid()}"
    psql(options.url, f"CREATE SCHEMA {schema}")
    try:
        workspace = Workspace("basic", config=f'store = "{options.url}?options=-csearch_path%3D{schema}"')
        titles = ["Replicas", "Clients", "Calls/s", "µs a call: replicas", "PostgreSQL", "clients"]
        titles += ["CPU busy, %", "Lock held, %", "Holder syncs, %"]
        print(f"| {' | '.join(titles)} |\n|{'-:|' * len(titles)}")
        for row in rows(options.url, workspace, options.seconds):
            print(f"| {' | '.join(map(rounded, row))} |", flush=True)
    finally:
        psql(options.url, f"SET client_min_messages = warning; DROP SCHEMA {schema} CASCADE")


if __name__ == "__main__":
    main()
