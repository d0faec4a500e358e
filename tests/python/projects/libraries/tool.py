"""Ordinary code for each library that docs/languages/python.md names."""

import asyncio
import datetime
import importlib.metadata
import importlib.resources
import json
import os
import pkgutil
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import aiohttp
import httpx
import jinja2
import older_server  # noqa: F401
import requests
import yaml
from dateutil import tz
from pydantic import BaseModel, Field, field_validator

from toolward import http, tool

HERE = Path(__file__).parent
TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE / "templates"), autoescape=True)

Client = Literal["toolward", "urllib", "requests", "httpx", "httpx-async", "aiohttp"]


@tool(needs=["http:write"])
async def send(client: Client, url: str, body: str | None = None, timeout: float = 60) -> Any:
    """Sends a GET, or a POST if there is a body, and returns the answer's JSON."""
    method = "GET" if body is None else "POST"
    content = None if body is None else body.encode()
    headers = {"X-Probe": client}
    match client:
        case "toolward":
            return http.request(method, url, headers=headers, data=content or b"").raise_for_status().json()
        case "urllib":
            with urllib.request.urlopen(urllib.request.Request(url, content, headers), timeout=timeout) as answer:
                return json.load(answer)
        case "requests":
            response = requests.request(method, url, data=content, headers=headers, timeout=timeout)
            response.raise_for_status()
            return response.json()
        case "httpx":
            with httpx.Client(follow_redirects=True, timeout=timeout) as session:
                return session.request(method, url, content=content, headers=headers).raise_for_status().json()
        case "httpx-async":
            async with httpx.AsyncClient(follow_redirects=True, timeout=timeout) as session:
                answered = await session.request(method, url, content=content, headers=headers)
                return answered.raise_for_status().json()
        case "aiohttp":
            async with aiohttp.request(method, url, data=content, headers=headers) as reply:
                if not reply.ok:
                    raise RuntimeError(f"{reply.status}: {await reply.text()}")
                return await reply.json()


@tool(needs=["http:write"])
def upload_in_parts(url: str) -> Any:
    """Sends two bodies of unknown length through one session."""
    with requests.Session() as session:
        return [session.post(url, data=(part for part in [b"one\r\n", b"0", last])).json() for last in (b"a", b"b")]


@tool(needs=["http:read"])
async def gather(url: str, count: int) -> list[int]:
    """Has several requests open at once."""
    async with httpx.AsyncClient(timeout=60) as session:
        return [answer.status_code for answer in await asyncio.gather(*(session.get(url) for _ in range(count)))]


@tool(needs=["http:read"])
def weaken(url: str, how: Literal["unverified", "own roots", "client certificate"]) -> str:
    """Changes a setting of TLS."""
    file = str(HERE / "data" / "prices.yaml")
    options = {"unverified": {"verify": False}, "own roots": {"verify": file}, "client certificate": {"cert": file}}
    return requests.get(url, **options[how]).text


@tool
async def wait() -> list[object]:
    """Uses timers, tasks and what would be threads."""
    order = []

    async def note(seconds: float) -> None:
        await asyncio.sleep(seconds)
        order.append(seconds)

    async with asyncio.TaskGroup() as group:
        group.create_task(note(0.5))
        group.create_task(note(0))
    try:
        await asyncio.wait_for(asyncio.sleep(1000), 0.01)
    except TimeoutError:
        order.append("timed out")
    with ThreadPoolExecutor() as pool:
        return [*order, await asyncio.to_thread(len, "abc"), *pool.map(abs, [-1, -2])]


class Part(BaseModel):
    name: str = Field(description="What it is called.")
    count: int = Field(1, ge=1)
    parts: list["Part"] = []

    @field_validator("name")
    @classmethod
    def must_be_lower_case(cls, name: str) -> str:
        if not name.islower():
            raise ValueError("write it in lower case")
        return name


class Delivery(BaseModel, strict=True):
    day: datetime.date


class Total(BaseModel):
    piece_count: int = Field(serialization_alias="pieceCount")
    due: datetime.date


@tool
def count_pieces(
    part: Part, delivery: Delivery, spare: Annotated[int, Field(le=9)] = 0, days: int = Field(2, description="Delay.")
) -> Total:
    """Takes and returns pydantic models."""

    def count(part: Part) -> int:
        return part.count + sum(map(count, part.parts))

    return Total(piece_count=count(part) + spare, due=delivery.day + datetime.timedelta(days))


@tool
def convert_time(zone: str) -> list[str]:
    """Gives a summer's noon in UTC in another zone."""
    noon = datetime.datetime(2030, 7, 1, 12, tzinfo=datetime.UTC)
    return [noon.astimezone(found).isoformat() for found in (ZoneInfo(zone), tz.gettz(zone))]


@tool
def read_data() -> dict[str, object]:
    """Reads the project's and the packages' files."""
    import late_module

    with open("data/prices.yaml", encoding="utf-8") as file:
        prices = yaml.safe_load(file)
    return {
        "page": TEMPLATES.get_template("list.html").render(names=[*prices, "<b>"]),
        "dumped": yaml.safe_dump({"late": late_module.VALUE}),
        "files": sorted(str(path.relative_to(HERE)) for path in HERE.rglob("*") if is_data(path)),
        "walked": [files for _, _, files in os.walk(HERE / "data")],
        "resource": "BEGIN CERTIFICATE" in importlib.resources.files("certifi").joinpath("cacert.pem").read_text(),
        "package data": pkgutil.get_data("tzdata", "zoneinfo/UTC")[:4].decode(),
        "version": importlib.metadata.version("requests"),
    }


def is_data(path: Path) -> bool:
    return path.is_file() and path.suffix != ".py" and "toolward" not in path.parts


@tool
def scratch() -> str:
    """Writes and reads a temporary file."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "note").write_text("kept")
        return Path(folder, "note").read_text()


@tool
def sign() -> None:
    """Uses a package that needs C."""
    from cryptography.fernet import Fernet

    Fernet.generate_key()
