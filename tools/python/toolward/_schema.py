"""Turns type hints into JSON Schemas, and JSON values into the hinted types and back."""

import base64
import dataclasses
import datetime
import decimal
import enum
import pathlib
import types
import typing
import uuid
from collections import abc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from . import _docstring, _pydantic

Json = dict[str, Any]
REQUIRED: Any = object()


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Shape:
    schema: Json
    load: Callable[[Any], Any] = _same
    """Makes the hinted type from a value that the host has checked against the schema."""


_SIMPLE: dict[Any, Shape] = {
    Any: Shape({}),
    object: Shape({}),
    None: Shape({"type": "null"}),
    type(None): Shape({"type": "null"}),
    str: Shape({"type": "string"}),
    bool: Shape({"type": "boolean"}),
    int: Shape({"type": "integer"}, int),
    float: Shape({"type": "number"}, float),
    bytes: Shape({"type": "string", "contentEncoding": "base64"}, lambda text: base64.b64decode(text, validate=True)),
    decimal.Decimal: Shape({"type": "string", "pattern": r"^[+-]?[0-9]+(\.[0-9]+)?$"}, decimal.Decimal),
    datetime.datetime: Shape({"type": "string", "format": "date-time"}, datetime.datetime.fromisoformat),
    datetime.date: Shape({"type": "string", "format": "date"}, datetime.date.fromisoformat),
    uuid.UUID: Shape({"type": "string", "format": "uuid"}, uuid.UUID),
    pathlib.Path: Shape({"type": "string"}, pathlib.Path),
}
_COLLECTIONS: dict[Any, Callable[[Any], Any]] = {
    list: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    abc.Sequence: list,
    abc.Iterable: list,
}
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "array": (list,),
    "object": (dict,),
}


def shape_of(hint: Any, parents: tuple[Any, ...] = ()) -> Shape:
    """`parents` are the records that enclose this hint."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if _pydantic.is_used_in(hint):
        return _annotated(Shape(*_pydantic.schema_and_loader(hint)), arguments[1:] if origin is Annotated else ())
    if origin is Annotated:
        return _annotated(shape_of(arguments[0], parents), arguments[1:])
    if origin in (typing.Required, typing.NotRequired):
        return shape_of(arguments[0], parents)
    if origin in _SIMPLE:
        return _SIMPLE[origin]
    if origin is Literal:
        return _choice(arguments, _same)
    if origin in (typing.Union, types.UnionType):
        return _union([shape_of(argument, parents) for argument in arguments])
    if origin is tuple and arguments and arguments[-1] is not Ellipsis:
        return _tuple([shape_of(argument, parents) for argument in arguments])
    if origin in _COLLECTIONS:
        item, collect = shape_of(arguments[0] if arguments else Any, parents), _COLLECTIONS[origin]
        return Shape({"type": "array", "items": item.schema}, lambda items: collect(map(item.load, items)))
    if origin in (dict, abc.Mapping) and (not arguments or arguments[0] is str):
        item = shape_of(arguments[1] if arguments else Any, parents)
        schema = {"type": "object", "additionalProperties": item.schema}
        return Shape(schema, lambda items: {key: item.load(value) for key, value in items.items()})
    if isinstance(hint, enum.EnumType):
        return _choice(tuple(member.value for member in typing.cast(type[enum.Enum], hint)), hint)
    if is_record(hint):
        return _record(hint, parents)
    # A `NewType`, or the `type` statement.
    if (meaning := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None)) and hint not in parents:
        return shape_of(meaning, (*parents, hint))
    raise TypeError(f"{hint!r} has no JSON form: use str, int, float, bool, list, dict[str, ...] or a dataclass")


def is_record(hint: Any) -> bool:
    return dataclasses.is_dataclass(hint) or typing.is_typeddict(hint)


def object_shape(
    fields: dict[str, tuple[Any, Any]], descriptions: dict[str, str], parents: tuple[Any, ...] = ()
) -> Shape:
    """`fields` holds each name's hint, and its default or `REQUIRED`."""
    properties, loaders = {}, {}
    for name, (hint, default) in fields.items():
        try:
            shape = shape_of(hint, parents)
        except TypeError as error:
            raise TypeError(f"{name}: {error}") from None
        described = {"description": descriptions[name]} if name in descriptions else {}
        shown_default = {"default": default} if isinstance(default, str | int | float | enum.Enum) else {}
        properties[name] = shape.schema | described | shown_default
        if shape.load is not _same:
            loaders[name] = shape.load

    def load(values: Json) -> Json:
        for name, loader in loaders.items():
            if name in values:
                try:
                    values[name] = loader(values[name])
                except ValueError as error:
                    raise ValueError(f"{name}: {error}") from None
        return values

    required = [name for name, (_, default) in fields.items() if default is REQUIRED]
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return Shape(schema, load)


def _record(record: Any, parents: tuple[Any, ...]) -> Shape:
    if record in parents:
        raise TypeError(f"{record.__name__} contains itself, which many models cannot follow: use dict[str, Any]")
    hints = typing.get_type_hints(record, include_extras=True)
    if typing.is_typeddict(record):
        defaults = {name: REQUIRED if name in record.__required_keys__ else None for name in hints}
    else:
        missing = dataclasses.MISSING
        defaults = {
            field.name: REQUIRED if field.default is missing and field.default_factory is missing else field.default
            for field in dataclasses.fields(record)
        }
    fields = {name: (hints[name], default) for name, default in defaults.items()}
    shape = object_shape(fields, _docstring.parse(record.__doc__)[1], (*parents, record))
    return Shape(shape.schema, lambda values: record(**shape.load(values)))


def _annotated(shape: Shape, notes: tuple[Any, ...]) -> Shape:
    schema = dict(shape.schema)
    for note in notes:
        schema |= {"description": note} if isinstance(note, str) else note if isinstance(note, dict) else {}
    return Shape(schema, shape.load)


def _choice(values: tuple[Any, ...], load: Callable[[Any], Any]) -> Shape:
    kinds = set(map(type, values))
    common = _SIMPLE.get(kinds.pop(), Shape({})).schema if len(kinds) == 1 else {}
    return Shape(common | {"enum": list(values)}, load)


def _tuple(items: list[Shape]) -> Shape:
    count = len(items)
    schema = {"type": "array", "prefixItems": [item.schema for item in items], "minItems": count, "maxItems": count}
    return Shape(schema, lambda values: tuple(item.load(value) for item, value in zip(items, values, strict=True)))


def _union(options: list[Shape]) -> Shape:
    def load(value: Any) -> Any:
        # `2.0` is an integer to JSON Schema, so it may have passed as one.
        forms = [value, int(value)] if isinstance(value, float) and value.is_integer() else [value]
        for form, option in ((form, option) for form in forms for option in options):
            if _fits(option.schema, form):
                try:
                    return option.load(dict(form) if isinstance(form, dict) else form)
                except (TypeError, ValueError):
                    continue
        raise ValueError(f"{value!r} fits none of its types")

    is_plain = all(option.load is _same for option in options)
    return Shape({"anyOf": [option.schema for option in options]}, _same if is_plain else load)


def _fits(schema: Json, value: Any) -> bool:
    """Whether a value belongs to this option of a union. The host has checked that it belongs to one."""
    if "anyOf" in schema:
        return any(_fits(option, value) for option in schema["anyOf"])
    if "type" in schema and type(value) not in _JSON_TYPES[schema["type"]]:
        return False
    if "properties" in schema:
        fields = schema["properties"]
        has_required = all(name in value for name in schema.get("required", ()))
        return has_required and all(name in fields and _fits(fields[name], item) for name, item in value.items())
    if "items" in schema:
        return all(_fits(schema["items"], item) for item in value)
    return "enum" not in schema or value in schema["enum"]


def to_json(value: Any) -> Any:
    """The `default` of a JSON encoder: the reverse of `Shape.load`."""
    if _pydantic.is_used_in(type(value)):
        return _pydantic.to_json(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, uuid.UUID | pathlib.PurePath):
        return str(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, abc.Mapping):
        return dict(value)
    if isinstance(value, abc.Iterable):
        return list(value)
    raise TypeError(f"a result of type {type(value).__name__} has no JSON form")
