"""`run_python`: plain work beside the machine's Python, and calls of other tools from a script."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from figures import Figure, compare
from stdio import Client, message, result_text
from workspace import Workspace

CSV_BYTES = 50_000_000
SUM = """
import csv
with open({path!r}, newline="") as file:
    print(sum(int(row["cents"]) for row in csv.DictReader(file)))
"""
ECHOES = "print(sum(tools.echo(text=str(n)) == str(n) for n in range({count})))"


def write_sales(path: Path) -> int:
    """Returns the total."""
    row = "{},2026-{:02}-{:02},region {},a product with an ordinary name,{}\n"
    count = CSV_BYTES // len(row.format(100_000, 1, 1, 1, 1000))
    with path.open("w") as file:
        file.write("id,day,region,product,cents\n")
        file.writelines(row.format(n, n % 12 + 1, n % 28 + 1, n % 7, n % 9973) for n in range(count))
    return sum(n % 9973 for n in range(count))


def check(printed: str, expected: int) -> None:
    if printed.strip() != str(expected):
        raise RuntimeError(f"a script printed {printed[:500]!r}, and not {expected}")


def time_script(client: Client, code: str, expected: int) -> float:
    seconds, reply = client.exchange([message("tools/call", {"name": "run_python", "arguments": {"code": code}}, 1)], 1)
    check(result_text(json.loads(reply)), expected)
    return seconds


def time_natively(code: str, expected: int) -> float:
    began = time.perf_counter()
    check(subprocess.check_output([sys.executable, "-c", code], text=True), expected)
    return time.perf_counter() - began


def scripts() -> Iterator[Figure]:
    workspace = Workspace("basic", config="[python]")
    sales = workspace.dir / "data" / "sales.csv"
    job = (SUM.format(path=str(sales)), write_sales(sales))
    with Client(workspace.command("serve", "--read", str(sales.parent))) as client:
        ours, native = partial(time_script, client, *job), partial(time_natively, *job)
        yield compare("summing a 50 MB CSV in `run_python`", ours, "the machine's Python", native, 3)
        for count in (500, 5000):
            inner = partial(time_script, client, ECHOES.format(count=count), count)
            yield compare(f"{count:,} calls from a script", inner, "over MCP", partial(client.time_echoes, count), 3)
