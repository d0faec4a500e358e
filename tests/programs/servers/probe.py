"""An MCP server on stdio that does whatever it is told, so that tests can see what its sandbox allows."""

import json
import subprocess
import sys
from typing import Any

TOOLS = [
    {"name": "shell", "inputSchema": {"type": "object"}},
    {"name": "look", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}},
]


def run(arguments: dict[str, str]) -> dict[str, Any]:
    command = [sys.executable, "-c", arguments["python"]] if "python" in arguments else ["sh", "-c", arguments["sh"]]
    ran = subprocess.run(
        command, check=False, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return {"content": [{"type": "text", "text": ran.stdout}], "isError": ran.returncode != 0}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "probe", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    return {"tools": TOOLS} if method == "tools/list" else run(params["arguments"])


for line in sys.stdin:
    asked = json.loads(line)
    if "id" in asked:
        result = answer(asked["method"], asked.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
