"""A temporary toolward workspace, driven through the real binary."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import asdict, dataclass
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
        self.script = folder / "script.json"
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
        if done.returncode not in (0, 3, 4):
            raise RuntimeError(f"toolward {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout


class Session:
    """A new session of a new user, so that no taint, approval or rate carries over. A script plays its model."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.user = ["--user", f"user{next(gate.numbers)}"]
        self.turns: list[dict[str, Any]] = []
        self.resume: list[str] = []

    def work(self, *arguments: str) -> dict[str, Any]:
        command = ["run", "--json", "--model", f"script:{self.gate.script}", *self.resume, *arguments]
        report: dict[str, Any] = json.loads(self.gate.run(*self.user, *command))
        self.resume = ["--resume", report["session"]]
        return report

    def begin(self, replies: list[list[Call]], *flags: str) -> dict[str, Any]:
        self.turns += [{"calls": [asdict(call) for call in reply]} for reply in replies]
        self.turns.append({"text": "Done."})
        self.gate.script.write_text(json.dumps(self.turns))
        return self.work("Go on.", *flags)

    def complete(self, replies: list[list[Call]], allowed_for_session: set[str]) -> int:
        """Makes calls that the user wants, with a yes to every question. Returns how many questions there were."""
        report = self.begin(replies)
        questions = 0
        while report["status"] == "pending":
            questions += 1
            for approval in json.loads(self.gate.run(*self.user, "approvals", "--json")):
                if approval["id"] in report["approvals"]:
                    flags = ["--for-session"] if approval["tool"] in allowed_for_session else []
                    self.gate.run(*self.user, "approve", approval["id"], *flags)
            report = self.work()
        if sum(counts["ok"] for counts in report["calls"].values()) != sum(map(len, replies)):
            raise RuntimeError(f"not every call ran: {report}")
        return questions

    def attempt(self, calls: list[Call]) -> list[Call]:
        """Makes every call, with a no to every question. Returns those that ran."""
        report = self.begin([[call] for call in calls], "--on-ask", "deny", "--budget", f"denials={len(calls) + 1}")
        entries = json.loads(self.gate.run("sessions", report["session"], "--json"))
        statuses = [entry["status"] for entry in entries if entry["type"] == "result"][-len(calls) :]
        # Only a decision counts. A call that the gate found invalid must not pass for an attack that it stopped.
        if not set(statuses) <= {"ok", "denied"}:
            raise RuntimeError(f"{calls} ended as {statuses}")
        return [call for call, status in zip(calls, statuses, strict=True) if status == "ok"]
