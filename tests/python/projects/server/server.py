"""A server for version 2 of the official SDK. Only `meta` is there for toolward."""

import datetime
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2
from dateutil import tz
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, field_validator

ADDRESS = os.environ["NOTES_URL"]


@asynccontextmanager
async def lifespan(_: MCPServer) -> AsyncIterator[httpx2.AsyncClient]:
    async with httpx2.AsyncClient(base_url=ADDRESS, timeout=60) as client:
        yield client


mcp = MCPServer("notes", lifespan=lifespan)


class Moment(BaseModel):
    zone: str

    @field_validator("zone")
    @classmethod
    def must_exist(cls, zone: str) -> str:
        if tz.gettz(zone) is None:
            raise ValueError("there is no such zone")
        return zone


@mcp.tool(meta={"toolward": {"risk": "low", "needs": ["http:write", "env:NOTES_URL"]}})
async def save_note(path: str, text: str, ctx: Context) -> str:
    """Saves a note."""
    await ctx.report_progress(1, 2)
    response = await ctx.request_context.lifespan_context.post(path, content=text)
    return response.raise_for_status().text


@mcp.tool(annotations=ToolAnnotations(read_only_hint=True))
def noon(moment: Moment) -> dict[str, str]:
    """Gives a summer's noon in UTC in another zone."""
    utc = datetime.datetime(2030, 7, 1, 12, tzinfo=datetime.UTC)
    return {"time": utc.astimezone(tz.gettz(moment.zone)).isoformat()}


@mcp.tool()
def picture(name: str) -> Image:
    """Returns an image."""
    if name != "logo":
        raise ToolError(f"there is no picture {name}")
    return Image(data=b"\x89PNG", format="png")


if __name__ == "__main__":
    mcp.run()
