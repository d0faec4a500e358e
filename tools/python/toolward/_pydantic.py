"""Type hints that belong to pydantic, which itself describes and checks them. Nothing here imports it unasked."""

import json
import sys
import typing
import warnings
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
_DEFINITIONS = "$defs"


def is_used_in(hint: Any) -> bool:
    if "pydantic" not in sys.modules:
        return False
    is_constraint = type(hint).__module__.partition(".")[0] in ("pydantic", "annotated_types")
    is_type = hasattr(hint, "__get_pydantic_core_schema__") or hasattr(hint, "__pydantic_core_schema__")
    return is_constraint or is_type or any(map(is_used_in, typing.get_args(hint)))


def is_model(hint: Any) -> bool:
    return isinstance(hint, type) and hasattr(hint, "model_json_schema")


def is_field(default: Any) -> bool:
    fields = sys.modules.get("pydantic.fields")
    return fields is not None and isinstance(default, fields.FieldInfo)


def _adapter(hint: Any) -> Any:
    # It warns that a `Field`'s default means nothing to a bare type. The signature applies that default.
    with warnings.catch_warnings(action="ignore"):
        return sys.modules["pydantic"].TypeAdapter(hint)


def schema_and_loader(hint: Any) -> tuple[Json, Callable[[Any], Any]]:
    adapter = _adapter(hint)

    def load(value: Any) -> Any:
        try:
            # As JSON, since a strict model takes a date from a JSON string but not from a Python one.
            return adapter.validate_json(json.dumps(value))
        except sys.modules["pydantic"].ValidationError as error:
            problems = [f"{'.'.join(map(str, found['loc']))}: {found['msg']}".lstrip(": ") for found in error.errors()]
            raise ValueError("; ".join(problems)) from None

    return _inlined(adapter.json_schema()), load


def result_schema(model: Any) -> Json | None:
    schema = _inlined(model.model_json_schema(mode="serialization"))
    return schema if schema.get("type") == "object" else None


def to_json(value: Any) -> Any:
    return _adapter(type(value)).dump_python(value, mode="json", by_alias=True)


def _inlined(schema: Json) -> Json:
    """Writes each definition where it is used, as models follow that best. One that contains itself also stays."""
    definitions = schema.pop(_DEFINITIONS, {})
    recursive: set[str] = set()

    def expand(node: Any, parents: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [expand(item, parents) for item in node]
        if not isinstance(node, dict):
            return node
        # A discriminator's mapping points at definitions. The `const` of each option says the same.
        left_out = ("discriminator",) if isinstance(node.get("oneOf"), list) else ()
        expanded = {key: expand(value, parents) for key, value in node.items() if key not in left_out}
        name = str(node.get("$ref")).removeprefix(f"#/{_DEFINITIONS}/")
        if name in parents:
            recursive.add(name)
        elif name in definitions:
            del expanded["$ref"]
            return expand(definitions[name], (*parents, name)) | expanded
        return expanded

    inlined: Json = expand(schema, ())
    return inlined | {_DEFINITIONS: definitions} if recursive else inlined


def with_definitions_at_root(schema: Json) -> Json:
    """A `$ref` starts at the root, wherever the model that holds it has been placed."""
    definitions: Json = {}

    def without_definitions(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(without_definitions, node))
        if not isinstance(node, dict):
            return node
        for name, definition in node.get(_DEFINITIONS, {}).items():
            if definitions.setdefault(name, definition) != definition:
                raise TypeError(f"two different models are named {name}: rename one")
        return {key: without_definitions(value) for key, value in node.items() if key != _DEFINITIONS}

    bare: Json = without_definitions(schema)
    return bare | {_DEFINITIONS: definitions} if definitions else bare
