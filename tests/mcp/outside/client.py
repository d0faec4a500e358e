"""Uses toolward through the official Python client, and prints what it saw.

Arguments: VERSION http URL TOKEN, or VERSION stdio PROGRAM ARGUMENT...
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client


async def main(version: str, kind: str, target: str, *rest: str) -> None:
    questions: list[str] = []
    steps: list[float] = []

    async def answer(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        questions.append(params.message)
        if "wanted-order" in params.message:
            return types.ElicitResult(action="accept", content={"approve": True})
        return types.ElicitResult(action="decline")

    async def note_progress(progress: float, total: float | None, message: str | None) -> None:
        steps.append(progress)

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {rest[0]}"}, timeout=120, trust_env=False) as http,
        Client(
            streamable_http_client(target, http_client=http)
            if kind == "http"
            else StdioServerParameters(command=target, args=list(rest), env=dict(os.environ)),
            mode="legacy" if version < "2026" else version,
            elicitation_callback=answer,
        ) as client,
    ):

        async def call(name: str, **arguments: str) -> object:
            return (await client.call_tool(name, arguments)).model_dump(mode="json", by_alias=True, exclude_none=True)

        listed = await client.list_tools()
        await client.call_tool("nap", {"ms": 100}, progress_callback=note_progress)
        seen = {
            "version": client.protocol_version,
            "tools": [tool.name for tool in listed.tools],
            "measured": await call("measure", text="héllo"),
            "media": await call("media"),
            "approved": await call("ship", order="wanted-order"),
            "declined": await call("ship", order="other-order"),
            "progress": steps,
            "questions": questions,
        }
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
