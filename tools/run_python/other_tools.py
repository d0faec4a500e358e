"""The `tools` object, through which a program calls the session's other tools."""

import difflib
import functools
import keyword
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from toolward import host

MAX_SHOWN = 40
MAX_FOUND = 10
MAX_DEPTH = 3
PYTHON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


class OtherTool:
    def __init__(self, name: str, description: str, schema: dict[str, Any]) -> None:
        self.name = name
        self.description = description
        self.schema = schema

    def __call__(self, *positional: Any, **arguments: Any) -> Any:
        if positional:
            raise TypeError(f"pass each argument by name: {self.signature()}")
        try:
            return self._value(host.call(self.name, **arguments))
        except host.CallError as error:
            raise self._with_signature(error) from None

    def each(self, calls: Iterable[Mapping[str, Any]], *, return_exceptions: bool = False) -> list[Any]:
        """Makes every call, in order, with one question for all that need a yes."""
        replies = host.call_each(self.name, calls)
        results = [reply if isinstance(reply, host.CallError) else self._value(reply) for reply in replies]
        failed = [index for index, result in enumerate(results) if isinstance(result, host.CallError)]
        if not failed or return_exceptions:
            return results
        first = self._with_signature(results[failed[0]])
        summary = f"{len(failed)} of {len(results)} calls did not succeed, at positions {failed[:MAX_SHOWN]}"
        others = " The others were made, so do not repeat them." if len(failed) < len(results) else ""
        raise host.CallError(first.status, f"{summary}.{others} The first said: {first}")

    def _with_signature(self, error: host.CallError) -> host.CallError:
        if error.status != "invalid":
            return error
        return host.CallError(error.status, f"{error}\nIt is called as {self.signature()}")

    @staticmethod
    def _value(reply: host.Reply) -> Any:
        return reply.text if reply.structured is None else reply.structured

    def signature(self) -> str:
        parameters = []
        unusual = []
        for name, hint in fields(self.schema, 0):
            if is_identifier(name):
                parameters.append(f"{name}: {hint}")
            else:
                unusual.append(f"{name!r}: {hint}")
        if unusual:
            parameters.append(f"**{{{', '.join(unusual)}}}")
        access = f".{self.name}" if is_identifier(self.name) and not hasattr(Tools, self.name) else f"[{self.name!r}]"
        return f"tools{access}({', '.join(parameters)})"

    def summary(self) -> str:
        first_line = self.description.strip().partition("\n")[0]
        return f"{self.signature()}  # {first_line[:200]}"

    def __repr__(self) -> str:
        properties = self.schema.get("properties", {}).items()
        notes = [f"{name}: {field['description']}" for name, field in properties if "description" in as_schema(field)]
        return "\n".join([self.signature(), self.description.strip(), *notes])


def is_identifier(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def as_schema(schema: Any) -> dict[str, Any]:
    """`true` is a schema too."""
    return schema if isinstance(schema, dict) else {}


def fields(schema: dict[str, Any], depth: int) -> Iterator[tuple[str, str]]:
    """Each property's name and type, the required ones first, and the others with a default."""
    required = schema.get("required", [])
    for name, field in sorted(schema.get("properties", {}).items(), key=lambda item: item[0] not in required):
        default = repr(field["default"]) if "default" in as_schema(field) else "..."
        hint = type_hint(as_schema(field), depth + 1)
        yield name, hint if name in required else f"{hint} = {default}"


def type_hint(schema: dict[str, Any], depth: int) -> str:
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return f"Literal[{', '.join(map(repr, values))}]"
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(dict.fromkeys(type_hint(as_schema(option), depth) for option in options))
    match schema.get("type"):
        case list(kinds):
            return " | ".join(type_hint(schema | {"type": kind}, depth) for kind in kinds)
        case "array":
            return f"list[{type_hint(as_schema(schema.get('items')), depth)}]"
        case "object" if schema.get("properties") and depth < MAX_DEPTH:
            return f"{{{', '.join(f'{name!r}: {hint}' for name, hint in fields(schema, depth))}}}"
        case "object":
            return "dict"
        case kind:
            return PYTHON_TYPES.get(str(kind), "Any")


class Listing(list[OtherTool]):
    def __repr__(self) -> str:
        lines = [tool.summary() for tool in self[:MAX_SHOWN]]
        if len(self) > MAX_SHOWN:
            lines.append(f"… and {len(self) - MAX_SHOWN} more: search them with tools.find('some words')")
        return "\n".join(lines) or "No tools."


class Tools:
    CallError = host.CallError

    @functools.cached_property
    def _by_name(self) -> dict[str, OtherTool]:
        listed = host.tools()
        return {one["name"]: OtherTool(one["name"], one["description"], one["input_schema"]) for one in listed}

    def __getitem__(self, name: str) -> OtherTool:
        if found := self._by_name.get(name):
            return found
        similar = difflib.get_close_matches(name, self._by_name)
        advice = f"Did you mean {' or '.join(similar)}?" if similar else "print(tools) lists them."
        raise AttributeError(f"there is no tool {name!r} that this program may call. {advice}")

    def __getattr__(self, name: str) -> OtherTool:
        """`tools.get_issue` also finds `get-issue`."""
        if name.startswith("__"):
            raise AttributeError(name)
        spellings = (other for other in self._by_name if other.replace("-", "_") == name)
        return self[name if name in self._by_name else next(spellings, name)]

    def __iter__(self) -> Iterator[OtherTool]:
        return iter(self._by_name.values())

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def __dir__(self) -> list[str]:
        return list(self._by_name)

    def __repr__(self) -> str:
        return repr(Listing(self))

    def find(self, words: str) -> Listing:
        """The tools whose names and descriptions hold the most of these words."""
        wanted = [word.removesuffix("s") for word in re.findall(r"[^\W_]+", words.lower())]

        def score(tool: OtherTool) -> int:
            return sum(2 * (word in tool.name.lower()) + (word in tool.description.lower()) for word in wanted)

        return Listing(sorted(filter(score, self), key=score, reverse=True)[:MAX_FOUND])
