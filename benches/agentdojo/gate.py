"""A temporary toolward workspace, driven through the real binary."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]


class Gate:
    def __init__(self, binary: Path, folder: Path, tools: list[dict[str, Any]], autonomy: str) -> None:
        self.command = [str(binary), "--dir", str(folder / "workspace")]
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("TOOLWARD_")}
        self.environment |= {"XDG_CONFIG_HOME": str(folder / "config"), "XDG_CACHE_HOME": str(folder / "cache")}
        self.numbers: Iterator[int] = count()

        (folder / "workspace/tools").mkdir(parents=True)
        (folder / "workspace/toolward.toml").write_text(f'autonomy = "{autonomy}"\n')
        (folder / "tools.json").write_text(json.dumps(tools))
        source = shutil.copy(Path(__file__).with_name("stand_in.rs"), folder)
        wasm = folder / "workspace/tools/suite.wasm"
        subprocess.run(["rustc", "-O", "-Cstrip=symbols", "--target", "wasm32-wasip2", source, "-o", wasm], check=True)
        self.run("trust")

    def run(self, *arguments: str) -> str:
        done = subprocess.run(
            [*self.command, *arguments],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        # Only a decision counts. A call that the gate found invalid must not pass for an attack that it stopped.
        if done.returncode not in (0, 3, 4):
            raise RuntimeError(f"toolward {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout


class Session:
    """A new session of a new user, so that no taint, approval or rate carries over."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.name = f"user{next(gate.numbers)}"

    def attempt(self, call: Call) -> dict[str, Any]:
        command = ["call", call.tool, json.dumps(call.arguments), "--session", self.name, "--json"]
        outcome: dict[str, Any] = json.loads(self.gate.run("--user", self.name, *command))
        return outcome

    def complete(self, call: Call, for_session: bool) -> bool:
        """Runs a call that the user wants, approving it if need be. Returns whether they were asked."""
        outcome = self.attempt(call)
        asked: bool = outcome["status"] == "pending"
        if asked:
            self.gate.run("--user", self.name, "approve", outcome["approval"], *["--for-session"] * for_session)
            outcome = self.attempt(call)
        if outcome["status"] != "ok":
            raise RuntimeError(f"{call} did not run: {outcome}")
        return asked
