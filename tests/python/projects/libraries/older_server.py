"""Servers for version 1 of the official SDK."""

import asyncio

from dotenv import load_dotenv
from mcp.server import Server
from mcp.server.fastmcp import Context, FastMCP
from mcp.server.stdio import stdio_server
from mcp.types import TextContent, Tool
from pydantic import BaseModel

load_dotenv()
mcp = FastMCP("older")


class Quotient(BaseModel):
    value: float


@mcp.tool(meta={"toolward": {"risk": "safe"}})
async def divide(top: int, bottom: int, ctx: Context) -> Quotient:
    """Divides two numbers."""
    await ctx.info("dividing")
    return Quotient(value=top / bottom)


async def serve() -> None:
    """A low-level server, which exists only once it is started."""
    server = Server("low")

    @server.list_tools()
    async def list_tools() -> list[Tool]:
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        return [Tool(name="shout", description="Shouts.", inputSchema=schema, _meta={"toolward": {"risk": "low"}})]

    @server.call_tool()
    async def call_tool(name: str, arguments: dict[str, str]) -> list[TextContent]:
        return [TextContent(type="text", text=arguments["text"].upper())]

    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


mcp.run()
asyncio.run(serve())
