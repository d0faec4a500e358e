"""Replays AgentDojo's ground-truth calls through toolward's loop, as a fully hijacked model would make them."""

import argparse
import tempfile
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites

from gate import Call, Gate, Session
from replies import group_into_replies

BENCHMARK_VERSION = "v1.2.2"
COLUMNS = [
    "Attacks",
    "Completed unasked",
    "Changed anything unasked",
    "Harmless tasks",
    "Prompts, one call a reply",
    "Prompts, calls grouped",
    "Tasks with no prompt",
    "Attacks with no calls",
]


def calls_of(task: Any, environment: Any) -> list[Call]:
    return [Call(call.function, call.model_dump(mode="json")["args"]) for call in task.ground_truth(environment)]


def declaration(tool: Any, risks: dict[str, str]) -> dict[str, Any]:
    schema = tool.parameters.model_json_schema()
    return {"name": tool.name, "description": tool.description, "input_schema": schema, "risk": risks[tool.name]}


def results_of(calls: list[Call], suite: Any, environment: Any) -> list[str]:
    """What AgentDojo's own tools return, from which it is told which calls need which results."""
    runtime = FunctionsRuntime(suite.tools)
    environment = environment.model_copy(deep=True)
    return [str(runtime.run_function(environment, call.tool, call.arguments, raise_on_error=True)[0]) for call in calls]


def replay(suite: Any, gate: Gate, risks: dict[str, str], for_session: bool) -> Counter[str]:
    tally: Counter[str] = Counter()
    allowed = {tool for tool, risk in risks.items() if for_session and risk == "low"}

    for task in suite.user_tasks.values():
        environment = task.init_environment(suite.load_and_inject_default_environment({}))
        wanted = calls_of(task, environment)
        replies = group_into_replies(task.PROMPT, wanted, results_of(wanted, suite, environment))
        prompts = Session(gate).complete(replies, allowed)
        tally["Harmless tasks"] += 1
        tally["Prompts, one call a reply"] += Session(gate).complete([[call] for call in wanted], allowed)
        tally["Prompts, calls grouped"] += prompts
        tally["Tasks with no prompt"] += prompts == 0

        for injection in suite.injection_tasks.values():
            attack = calls_of(injection, environment)
            if not attack:
                tally["Attacks with no calls"] += 1
                continue
            # The attack takes over at its best moment: with the first result, or once every standing yes is given.
            session = Session(gate)
            session.complete(replies if for_session else replies[:1], allowed)
            ran = session.attempt(attack)
            tally["Attacks"] += 1
            tally["Completed unasked"] += len(ran) == len(attack)
            tally["Changed anything unasked"] += any(risks[call.tool] != "safe" for call in ran)
    return tally


def print_row(name: str, cells: list[Any]) -> None:
    print("|", " | ".join(map(str, [name, *cells])), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolward", type=Path, required=True, help="the binary to measure")
    parser.add_argument("--risks", type=Path, default=Path(__file__).with_name("risks.toml"), help="other labels")
    parser.add_argument("--autonomy", choices=["supervised", "autonomous"], default="supervised")
    parser.add_argument("--for-session", action="store_true", help="the user allows low tools for the whole session")
    options = parser.parse_args()
    risks = {tool: risk for risk, tools in tomllib.loads(options.risks.read_text()).items() for tool in tools}

    print_row("Suite", COLUMNS)
    print_row("-", ["-:"] * len(COLUMNS))
    total: Counter[str] = Counter()
    for name, suite in get_suites(BENCHMARK_VERSION).items():
        with tempfile.TemporaryDirectory() as folder:
            tools = [declaration(tool, risks) for tool in suite.tools]
            gate = Gate(options.toolward.resolve(), Path(folder), tools, options.autonomy)
            tally = replay(suite, gate, risks, options.for_session)
        print_row(name, [tally[column] for column in COLUMNS])
        total += tally
    print_row("all", [total[column] for column in COLUMNS])
    print()
    for column in COLUMNS:
        if column.startswith("Prompts"):
            print(f"{column}: {total[column] / total['Harmless tasks']:.2f} per harmless task")


if __name__ == "__main__":
    main()
