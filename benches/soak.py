#!/usr/bin/env python3
"""Checks that `toolward serve` stays flat over many calls, and answers promptly while other calls spin.

    soak.py target/release/toolward basic.wasm mcp_probe.wasm

The components are those of tests/guests/basic (`echo`) and tests/guests/mcp-probe (`spin`). Prints one JSON object,
and exits with 1 if a bound is missed. Linux only.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stdio import Client, message

IN_FLIGHT = 32
SPINNERS = 8
MAX_ECHO_MS = 50
MAX_GROWTH_MIB = 4

# Only cancellation ends a spinning call.
CONFIG = '[tools.spin]\nlimits = { time = "1h", fuel = 9_000_000_000_000_000 }\n'


def soak(client: Client, calls: int) -> dict[str, list[float]]:
    """Memory and open files after each tenth of the calls."""
    samples: dict[str, list[float]] = {"resident_mib": [], "open_files": []}
    for _ in range(10):
        client.time_echoes(calls // 10, IN_FLIGHT)
        samples["resident_mib"].append(round(client.memory_mib("VmRSS"), 1))
        samples["open_files"].append(len(list(Path(f"/proc/{client.process.pid}/fd").iterdir())))
    return samples


def echo_among_spinners(client: Client, samples: int) -> dict[str, float]:
    """Milliseconds to an echo. A spinner that ends early sends a reply, which fails the run."""
    spins = [message("tools/call", {"name": "spin", "_meta": {"progressToken": n}}, -1 - n) for n in range(SPINNERS)]
    _, started = client.exchange(spins, SPINNERS)
    if started.count(b"notifications/progress") != SPINNERS:
        raise RuntimeError(f"not every call began to spin: {started!r}")
    times = []
    for _ in range(samples):
        time.sleep(0.003)
        times.append(client.time_echoes(1) * 1e3)
    return {"p50": round(statistics.median(times), 2), "max": round(max(times), 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("components", type=Path, nargs="+")
    parser.add_argument("--calls", type=int, default=200_000)
    parser.add_argument("--samples", type=int, default=100, help="echoes to time among the spinning calls")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as workspace:
        Path(workspace, "toolward.toml").write_text(CONFIG)
        Path(workspace, "tools").mkdir()
        for component in options.components:
            shutil.copy(component, Path(workspace, "tools"))
        command = [options.binary.resolve(), "--dir", workspace]
        subprocess.run([*command, "tools"], check=True, stdout=subprocess.DEVNULL)
        with Client([*command, "serve"]) as client:
            samples = soak(client, options.calls)
            echo_ms = echo_among_spinners(client, options.samples)
    memory, files = samples["resident_mib"], samples["open_files"]
    bounds = {
        "memory_is_flat": memory[-1] - memory[0] <= MAX_GROWTH_MIB,
        "open_files_are_flat": files[-1] <= files[0],
        "echo_is_prompt": echo_ms["max"] <= MAX_ECHO_MS,
    }
    print(json.dumps({"calls": options.calls, **samples, "echo_among_spinners_ms": echo_ms, **bounds}))
    sys.exit(0 if all(bounds.values()) else 1)


if __name__ == "__main__":
    main()
