"""Runs the named benchmarks, or all of them, and prints a Markdown table. Start it with `benches/run`."""

import sys
from collections.abc import Callable, Iterator

import apis
import authoring
import capabilities
import changes
import confined_server
import console
import files
import headline
import interfaces
import programs
import scale
import scripts
import soak
import tool_search
from figures import Figure
from plot import plot
from workspace import BUILT

BENCHMARKS: dict[str, Callable[[], Iterator[Figure]]] = {
    "rust": headline.rust_tool,
    "python": headline.python_tool,
    "memory": headline.private_memory,
    "first": authoring.first_call,
    "rebuild": authoring.rebuilds,
    "call": interfaces.command_line,
    "loop": interfaces.agent_loop,
    "sync": interfaces.synced_call,
    "http": interfaces.over_http,
    "arguments": interfaces.large_arguments,
    "files": capabilities.files,
    "changes": changes.changes,
    "grep": files.search,
    "read": files.read,
    "requests": capabilities.http,
    "state": capabilities.state,
    "apis": apis.apis,
    "search": tool_search.search,
    "scripts": scripts.scripts,
    "server": confined_server.echo,
    "console": console.filters,
    "components": scale.components,
    "rules": scale.rules,
    "programs": programs.confinement,
    "soak": soak.soak,
    "store": scale.large_store,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"there is no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
    print("| What | toolward | Baseline | The baseline is | Ratio |\n|-|-:|-:|-|-:|")
    headlines = []
    for name in names or BENCHMARKS:
        for figure in BENCHMARKS[name]():
            print(figure.row(), flush=True)
            if name in ("rust", "python") and "p99" not in figure.what:
                headlines.append(figure)
    if headlines:
        (BUILT / "performance.svg").write_text(plot(headlines))


if __name__ == "__main__":
    main(sys.argv[1:])
