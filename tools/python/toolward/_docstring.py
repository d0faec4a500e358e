"""Splits a docstring into a description and the descriptions of its parameters."""

import inspect
import re

_PARAMETER_SECTIONS = {"args", "arguments", "parameters", "params", "attributes", "keyword args"}
_ENTRY = re.compile(r"(\w+)\s*(?:\(.*?\))?\s*:\s*(.*)")
_SPHINX_FIELD = re.compile(r":(param|type)\s+(?:[^:]*\s)?(\w+)\s*:\s*(.*)")


def parse(docstring: str | None) -> tuple[str, dict[str, str]]:
    """Understands the Google, Sphinx and NumPy styles."""
    prose: list[str] = []
    parameters: dict[str, str] = {}
    blocks = _blocks(inspect.cleandoc(docstring or "").splitlines())
    in_numpy_section = False
    for index, (head, body) in enumerate(blocks):
        title = head.strip().lower()
        is_underlined = index + 1 < len(blocks) and _is_rule(blocks[index + 1][0])
        if is_underlined:
            in_numpy_section = title in _PARAMETER_SECTIONS
        if in_numpy_section:
            if body:
                parameters[head.partition(":")[0].strip()] = _joined(body)
        elif title.endswith(":") and title[:-1] in _PARAMETER_SECTIONS:
            for line, rest in _blocks(body):
                if entry := _ENTRY.fullmatch(line.strip()):
                    parameters[entry[1]] = _joined([entry[2], *rest])
        elif field := _SPHINX_FIELD.fullmatch(head.strip()):
            if field[1] == "param":
                parameters[field[2]] = _joined([field[3], *body])
        else:
            prose += [head, *body]
    return "\n".join(prose).strip(), parameters


def _blocks(lines: list[str]) -> list[tuple[str, list[str]]]:
    """Each line, with the more deeply indented lines that follow it."""
    blocks: list[tuple[str, list[str]]] = []
    for line in lines:
        if blocks and blocks[-1][0].strip() and (not line.strip() or _indent(line) > _indent(blocks[-1][0])):
            blocks[-1][1].append(line)
        else:
            blocks.append((line, []))
    return blocks


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_rule(line: str) -> bool:
    return set(line.strip()) == {"-"}


def _joined(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())
