"""Uses each part of the Python SDK."""

import datetime
import enum
import os
import random
import secrets
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, NotRequired, TypedDict

from toolward import Blob, Context, Fatal, InvalidInput, Retryable, host, http, state, tool

GENERATOR = random.Random()
SEEDED = random.Random(7)


class Unit(enum.Enum):
    KILOGRAM = "kg"
    PIECE = "piece"


@dataclass
class Line:
    """One line of an order.

    Attributes:
        item: What is ordered.
    """

    item: str
    count: Annotated[int, "How many.", {"minimum": 1}] = 1
    unit: Unit = Unit.PIECE
    tags: set[str] = field(default_factory=set)


class Address(TypedDict):
    city: str
    floor: NotRequired[int]


@dataclass
class Receipt:
    lines: list[Line]
    due: datetime.date
    user: str
    kinds: list[str]


@tool(risk="low", version="2.1.0", title="Order")
def order(
    lines: list[Line],
    day: datetime.date,
    context: Context,
    to: Address | Line | None = None,
    speed: Literal["slow", "fast"] = "slow",
) -> Receipt:
    """Places an order.

    Args:
        lines: What to order,
            on two lines.
        day (date): When to send it.
    """
    kinds = [type(value).__name__ for value in (lines[0], lines[0].count, lines[0].unit, lines[0].tags, to)]
    return Receipt(lines, day + datetime.timedelta(days=1 if speed == "fast" else 7), context.user, kinds)


@tool(idempotent=True)
def fail(how: str) -> None:
    """Fails as told.

    :param how: The kind of failure.
    """
    if how == "exit":
        raise SystemExit(3)
    kinds = {"invalid": InvalidInput, "retryable": Retryable, "fatal": Fatal}
    raise kinds.get(how, ValueError)(f"on purpose: {how}")


@tool
def spin() -> None:
    """Never ends."""
    while True:
        pass


@tool(needs=["env:GREETING"])
def fresh() -> dict[str, object]:
    """Reports what must not be frozen in the snapshot."""
    drawn = [random.random(), GENERATOR.random(), str(uuid.uuid4()), secrets.token_hex()]
    return {"random": drawn, "seeded": SEEDED.randrange(1000), "now": time.time(), "env": os.environ.get("GREETING")}


@tool(needs=["files:write"])
def shout(source: str, target: str) -> list[str]:
    """Copies a file in upper case, and lists the target's folder.

    Parameters
    ----------
    source : str
        The file to read.
    """
    Path(target).write_text(Path(source).read_text(encoding="utf-8-sig").upper(), encoding="utf-8")
    return sorted(os.listdir(Path(target).parent))


@tool(needs=["state:write"])
def tally() -> dict[str, object]:
    """Counts its calls."""
    state.set("count", state.get("count", 0) + 1)
    state.set("scratch", None)
    state.delete("scratch")
    return {"count": state.get("count"), "keys": state.keys()}


@tool(needs=["http:write"])
def send(url: str, body: str | None = None) -> dict[str, object]:
    """Sends a GET, or a POST if there is a body."""
    headers = {"X-Probe": "yes"}
    response = http.get(url, headers=headers) if body is None else http.post(url, headers=headers, data=body)
    return {"status": response.status, "body": response.json()}


@tool(needs=["tool:weather"])
def relay(name: str) -> str:
    """Calls another tool."""
    host.log("relaying")
    host.progress(1, 2)
    try:
        return host.call(name).text
    except host.CallError as error:
        return error.status


@tool
def picture() -> Blob:
    """Returns bytes."""
    return Blob(b"\x89PNG\x00", "image/png")


@tool
def late() -> str:
    """Uses modules that nothing imported before the snapshot."""
    import colorsys

    markdown = __import__("markdown")
    table = markdown.markdown("a|b\n-|-\n1|2", extensions=["markdown.extensions.tables"])
    year = datetime.datetime.strptime("2031-02-03", "%Y-%m-%d").year
    return f"{year} {'é'.encode('cp1252').hex()} {colorsys.rgb_to_hsv(1, 0, 0)[2]} {table[:7]}"
