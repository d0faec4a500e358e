"""How often `find_tools` finds the right one of GitHub's operations, how fast, and how small the prompt stays."""

import json
import os
import subprocess
import threading
import tomllib
from collections.abc import Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

from documents import api_sections
from figures import Figure, compare
from stdio import Client, message, result_text
from workspace import BUILT, ROOT, Workspace

REQUESTS: dict[str, dict[str, str]] = tomllib.loads((ROOT / "benches" / "github_requests.toml").read_text())
COUNT_TOKENS = "console.log(require('gpt-tokenizer/encoding/o200k_base').countTokens(fs.readFileSync(0, 'utf8')))"


def searching(workspace: Workspace) -> Client:
    return Client(workspace.command("serve", "--search"))


def find(client: Client, query: str) -> tuple[float, list[str]]:
    seconds, reply = client.exchange(
        [message("tools/call", {"name": "find_tools", "arguments": {"query": query}}, 1)], 1
    )
    return seconds, [tool["name"] for tool in json.loads(result_text(json.loads(reply)))["tools"]]


def accuracy(workspace: Workspace) -> Iterator[Figure]:
    with searching(workspace) as client:
        for label, requests in REQUESTS.items():
            answers = [(operation.replace("/", "_"), find(client, query)[1]) for query, operation in requests.items()]
            for what, places in [("first", 1), ("in the first five", 5)]:
                hits = sum(right in found[:places] for right, found in answers)
                yield Figure(f"the right operation is {what}, `{label}`", "requests", hits, len(answers), "all")


def tokens(text: bytes) -> int:
    return int(subprocess.check_output(["node", "-e", COUNT_TOKENS], cwd=BUILT / "node", input=text))


def first_request(workspace: Workspace) -> bytes:
    """What the loop sends to a model's server first. This one then refuses it, which ends the run."""
    bodies = []

    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response_only(400)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        model = ["--model", "openai-chat:any", "--base-url", f"http://127.0.0.1:{server.server_port}/v1"]
        command = workspace.command("run", "Close the oldest issue.", "--write", str(workspace.dir / "data"), *model)
        environment = {**os.environ, "OPENAI_API_KEY": "sk-for-no-one"}
        ran = subprocess.run(command, check=False, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        server.shutdown()
    if not bodies:
        raise RuntimeError(f"the run sent nothing: {ran.stderr!r}")
    return bodies[0]


def prompt_size() -> Iterator[Figure]:
    workspace = Workspace.bundled(api_sections("GitHub"))
    with workspace.serve() as client:
        _, whole_list = client.exchange([message("tools/list", {}, 1)], 1)
    ours = tokens(first_request(workspace))
    yield Figure("the first request, with GitHub's API", "tokens", ours, tokens(whole_list), "every tool listed")


def first_search(workspace: Workspace) -> float:
    with searching(workspace) as client:
        client.time_echoes(1)
        return find(client, "merge a pull request")[0]


def later_search(client: Client) -> float:
    queries = REQUESTS["held_out"]
    return sum(find(client, query)[0] for query in queries) / len(queries)


def search() -> Iterator[Figure]:
    one, ten = (Workspace("basic", config=api_sections("GitHub", copies)) for copies in (1, 10))
    yield from accuracy(one)
    yield from prompt_size()
    larger = "with ten of GitHub's API"
    yield compare(f"the first search, {larger}", partial(first_search, ten), "with one", partial(first_search, one), 3)
    with searching(ten) as ours, searching(one) as theirs:
        yield compare(
            f"a later search, {larger}", partial(later_search, ours), "with one", partial(later_search, theirs), 5
        )
