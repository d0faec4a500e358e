"""Many components, many rules and a large store, each beside the smallest case."""

from collections.abc import Iterator
from functools import partial

from figures import Figure, compare
from workspace import Workspace

MILLION = 1_000_000


def first_result(workspace: Workspace) -> float:
    with workspace.serve() as client:
        return client.first_result()


def beside(what: str, large: Workspace, against: str, small: Workspace) -> Iterator[Figure]:
    yield compare(f"first result, {what}", partial(first_result, large), against, partial(first_result, small), 31)
    with large.serve() as ours, small.serve() as theirs:
        yield compare(f"p50, {what}", partial(ours.time_echoes, 1), against, partial(theirs.time_echoes, 1), 3000)


def components() -> Iterator[Figure]:
    one = Workspace("basic")
    for count in (50, 500):
        many = Workspace("basic")
        for index in range(1, count):
            many.add("basic", f"copy{index}")
            # A custom section gives each file bytes of its own, and so an entry of its own in the cache.
            with (many.dir / "tools" / f"copy{index}.wasm").open("ab") as file:
                file.write(b"\x00\x05\x04" + f"{index:04}".encode())
        many.configure("".join(f'[components.copy{index}]\nprefix = "c{index}_"\n' for index in range(1, count)))
        yield from beside(f"{count} components", many, "1 component", one)


def rules() -> Iterator[Figure]:
    def with_rules(count: int, tool: str) -> Workspace:
        rule = '[[rules]]\ntool = "{}"\nwhen = "args.text == \'word {}\' && user != \'admin\'"\nthen = "deny"\n'
        config = rule.format("echo", "") + "".join(rule.format(tool, index) for index in range(1, count))
        return Workspace("basic", "workload", config=config)

    one = with_rules(1, "echo")
    yield from beside("1,000 rules on other tools", with_rules(1000, "length"), "1 rule", one)
    yield from beside("1,000 rules on this tool", with_rules(1000, "echo"), "1 rule", one)


def large_store() -> Iterator[Figure]:
    small, large = Workspace("basic"), Workspace("basic")
    for workspace, records in [(small, 1000), (large, MILLION)]:
        with workspace.serve() as client:
            client.time_echoes(records // 2, 32)
            workspace.run("call", "--session", "needle", "echo", '{"text": "in the middle"}')
            client.time_echoes(records // 2, 32)
    for what, args, rounds in [
        ("`audit --session`", ["audit", "--session", "needle"], 15),
        ("`audit --last 20`", ["audit", "--last", "20"], 15),
        ("`audit verify`", ["audit", "verify"], 3),
    ]:
        sides = [partial(workspace.time, *args) for workspace in (large, small)]
        yield compare(f"{what}, a million records", sides[0], "1,000 records", sides[1], rounds)
    yield from beside("a million records", large, "a few thousand", small)
