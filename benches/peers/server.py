"""The peer for Python tools: the official Python SDK, with no sandbox, gate or audit."""

from mcp.server import MCPServer


async def echo(text: str) -> str:
    """Returns its text."""
    return text


peer = MCPServer("peer")
peer.tool()(echo)
peer.run()
